"""EMD and its ensembles beside emd-signal and emd, at equal sifts, trials and threads; VMD beside vmdpy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import Case, Work
from sigkit import Block
from sigkit.transforms import CEEMDAN, EEMD, EMD, VMD

IMFS, SIFTS, NOISE = 8, 10, 0.2
SHAPES = ((4096, 1), (16_384, 1), (4096, 8))
Peer = Callable[[np.ndarray], Any]


def _case(name: str, ours: Block, x: np.ndarray, peers: dict[str, Peer], target: float) -> Case:
    """The peers take one channel at a time."""

    def on_each(peer: Peer) -> Work:
        channels = x.T.copy()
        return lambda: [peer(channel) for channel in channels]

    title = f"{name}, {x.shape[1]} x {len(x):,}"
    return Case(title, partial(ours.run, x, fs=1), {key: on_each(peer) for key, peer in peers.items()}, target, x.size)


def cases() -> Iterator[Case]:
    import emd
    import PyEMD
    import vmdpy

    rng = np.random.default_rng(0)
    fixed = {"max_imfs": IMFS, "imf_opts": {"stop_method": "fixed", "max_iters": SIFTS}}
    for shape in SHAPES:
        x = rng.standard_normal(shape)
        peers: dict[str, Peer] = {
            "emd-signal": partial(PyEMD.EMD(FIXE=SIFTS).emd, max_imf=IMFS),
            "emd": partial(emd.sift.sift, **fixed),
        }
        yield _case(f"EMD, {IMFS} IMFs of {SIFTS} sifts", EMD(IMFS, SIFTS, workers=1), x, peers, 15)

        trials = 2**16 // x.size  # which keeps the peers to a few seconds
        theirs = {"trials": trials, "parallel": False, "FIXE": SIFTS}
        ensemble = {"nensembles": trials, "ensemble_noise": NOISE, "nprocesses": 1, **fixed}
        ours: dict[str, Any] = {"trials": trials, "noise": NOISE, "workers": 1}
        peers = {
            "emd-signal": partial(PyEMD.EEMD(noise_width=NOISE * x.std() / np.ptp(x), **theirs).eemd, max_imf=IMFS),
            "emd": partial(emd.sift.ensemble_sift, **ensemble),
        }
        yield _case(f"EEMD, {trials} trials", EEMD(IMFS, SIFTS, **ours), x, peers, 15)
        peers = {
            "emd-signal": partial(PyEMD.CEEMDAN(epsilon=NOISE, **theirs).ceemdan, max_imf=IMFS),
            "emd": partial(emd.sift.complete_ensemble_sift, **ensemble),
        }
        if x.shape[1] > 1:
            del peers["emd"]  # it raises when the noise of one trial has fewer modes than the signal
        yield _case(f"CEEMDAN, {trials} trials", CEEMDAN(IMFS, SIFTS, **ours), x, peers, 15)

        tones = np.cos(2 * np.pi * np.outer(np.arange(len(x)), [0.02, 0.08, 0.17, 0.29, 0.41])).sum(axis=1)
        signals = {"tones in noise": tones[:, None] + 0.3 * x}
        if shape == SHAPES[0]:  # the peer keeps every iteration, and noise takes hundreds
            signals["noise"] = x
        peer = partial(vmdpy.VMD, alpha=2000, tau=0, K=5, DC=False, init=1, tol=1e-7)
        for kind, x in signals.items():
            iterations = max(len(peer(channel)[2]) for channel in x.T)
            same = VMD(5, 2000, start=tuple(np.arange(5) / 10), tol=0, max_iter=iterations, workers=1)
            yield _case(f"VMD, 5 modes of {kind}, {iterations} iterations", same, x, {"vmdpy": peer}, 20)
