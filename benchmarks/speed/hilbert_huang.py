"""EMD beside emd-signal and emd, at equal sifts."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Case
from sigkit.transforms import EMD


def cases() -> Iterator[Case]:
    import emd
    import PyEMD

    ours, fixed = EMD(max_imfs=8, sifts=10), {"stop_method": "fixed", "max_iters": 10}
    for size in (4096, 16_384):
        x = np.random.default_rng(0).standard_normal(size)
        yield Case(
            f"EMD, 8 IMFs of 10 sifts, {size:,} samples",
            lambda x=x: ours.run(x),
            {
                "emd-signal": lambda x=x: PyEMD.EMD(FIXE=10).emd(x, max_imf=8),
                "emd": lambda x=x: emd.sift.sift(x, max_imfs=8, imf_opts=fixed),
            },
            target=15,
            units=size,
        )
