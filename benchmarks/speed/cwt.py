"""The continuous wavelet transform and its synchrosqueezing, beside ssqueezepy and fCWT.

All use Morlet's wavelet at 96 frequencies over eight octaves, and as many threads as Numba has. fCWT works
in float32 only and wraps the signal round; the others pad it with zeros.
"""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Case
from sigkit.core.threads import worker_count
from sigkit.transforms import CWT, Morlet, SynchrosqueezedCWT

FS = 12_000
FREQUENCIES = 4800 * 2 ** (-np.arange(96) / 12)
OMEGA = Morlet().omega


def cases() -> Iterator[Case]:
    os.environ["SSQ_PARALLEL"] = str(int(worker_count() > 1))
    for samples in (4096, 65_536):
        for channels, dtype in ((1, "float32"), (8, "float32"), (1, "float64")):
            yield from _cases(samples, channels, dtype)


def _cases(samples: int, channels: int, dtype: str) -> Iterator[Case]:
    import ssqueezepy

    lines = np.random.default_rng(0).standard_normal((channels, samples)).astype(dtype)  # the peers' layout
    x, label = np.ascontiguousarray(lines.T.squeeze()), f"{samples:,} x {channels}, {dtype}"
    wavelet = ssqueezepy.Wavelet(("morlet", {"mu": OMEGA, "dtype": dtype}))
    scales = OMEGA * FS / (2 * np.pi * FREQUENCIES)

    def peer(transform):
        # A channel at a time, since a batch of eight long ones takes gigabytes.
        return lambda: [transform(line, wavelet, scales, padtype="zero", cache_wavelet=True)[0] for line in lines]

    ours, squeezed = (partial(kind(FREQUENCIES).run, x, fs=FS) for kind in (CWT, SynchrosqueezedCWT))
    yield Case(f"CWT, {label}", ours, {"ssqueezepy": peer(ssqueezepy.cwt)}, 6, x.size)
    if dtype == "float32":
        yield Case(f"CWT, {label}", ours, {"fCWT": partial(_fcwt, lines)}, 1.2, x.size)
    yield Case(f"Synchrosqueezed CWT, {label}", squeezed, {"ssqueezepy": peer(ssqueezepy.ssq_cwt)}, 2, x.size)


def _fcwt(lines: np.ndarray) -> np.ndarray:
    import fcwt

    wavelet = fcwt.Morlet(OMEGA / (2 * np.pi))
    scales = fcwt.Scales(wavelet, fcwt.FCWT_LOGSCALES, FS, FREQUENCIES[-1], FREQUENCIES[0], len(FREQUENCIES))
    transform = fcwt.FCWT(wavelet, worker_count(), False, True)
    out = np.empty((len(lines), len(FREQUENCIES), lines.shape[1]), np.complex64)
    for line, rows in zip(lines, out, strict=True):
        transform.cwt(line, scales, rows)
    return out
