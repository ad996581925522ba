"""EMD and its ensembles beside emd-signal and emd, at equal sifts, trials and threads; VMD beside vmdpy."""

from functools import partial

import numpy as np

from benchmarks.blocks import FS, noise, swept
from sigkit import Overlapped
from sigkit.transforms import CEEMDAN, EEMD, EMD, VMD, HilbertSpectrum, MarginalSpectrum, MaskedEMD, SelectModes

IMFS, SIFTS, NOISE, TRIALS = 8, 10, 0.2, 4
_FIXED = {"max_imfs": IMFS, "imf_opts": {"stop_method": "fixed", "max_iters": SIFTS}}
_ENSEMBLE = {"nensembles": TRIALS, "ensemble_noise": NOISE, "nprocesses": 1, **_FIXED}
_TRIALS = {"trials": TRIALS, "parallel": False, "FIXE": SIFTS}
_EMD = EMD(IMFS, SIFTS, workers=1)


def _on_each(lines, peers):
    """The peers take one channel at a time."""
    return {name: lambda peer=peer: [peer(line) for line in np.atleast_2d(lines)] for name, peer in peers.items()}


def _emd(lines):
    import emd
    import PyEMD

    theirs = partial(PyEMD.EMD(FIXE=SIFTS).emd, max_imf=IMFS)
    return _on_each(lines, {"emd-signal": theirs, "emd": partial(emd.sift.sift, **_FIXED)})


def _eemd(lines):
    import emd
    import PyEMD

    theirs = partial(PyEMD.EEMD(noise_width=NOISE * lines.std() / np.ptp(lines), **_TRIALS).eemd, max_imf=IMFS)
    return _on_each(lines, {"emd-signal": theirs, "emd": partial(emd.sift.ensemble_sift, **_ENSEMBLE)})


def _ceemdan(lines):
    import PyEMD

    # `emd` is slower, and raises when the noise of one trial has fewer modes than the signal.
    return _on_each(lines, {"emd-signal": partial(PyEMD.CEEMDAN(epsilon=NOISE, **_TRIALS).ceemdan, max_imf=IMFS)})


def _masked(lines):
    import emd

    return _on_each(lines, {"emd": partial(emd.sift.mask_sift, nphases=4, nprocesses=1, **_FIXED)})


def _spectrum(lines, over_time=True):
    import emd

    def peer(line):
        _, frequency, amplitude = emd.spectra.frequency_transform(emd.sift.sift(line, **_FIXED), FS, "hilbert")
        return emd.spectra.hilberthuang(frequency, amplitude, np.linspace(0, FS / 2, 130), sum_time=not over_time)

    return _on_each(lines, {"emd": peer})


def _tones(load):
    turns = np.outer(np.arange(load.rows), [0.02, 0.08, 0.17, 0.29, 0.41])
    return (np.cos(2 * np.pi * turns).sum(axis=1) + 0.3 * noise(load)).astype(load.dtype)


def _vmdpy(line):
    import vmdpy

    return vmdpy.VMD(line, alpha=2000, tau=0, K=5, DC=False, init=1, tol=1e-7)


def _vmd(load):
    """With as many iterations as the peer takes."""
    iterations = max(len(_vmdpy(line)[2]) for line in np.atleast_2d(_tones(load)))
    return VMD(5, 2000, start=tuple(FS * np.arange(5) / 10), tol=0, max_iter=iterations, workers=1)


_SIZES = {"usual": 2**14, "tiny": 1024}
_NOISY = {"trials": TRIALS, "noise": NOISE, "workers": 1}
SUBJECTS = [
    swept(_EMD, _emd, target=15, **_SIZES),
    swept(EEMD(IMFS, SIFTS, **_NOISY), _eemd, target=15, **_SIZES),
    swept(CEEMDAN(IMFS, SIFTS, **_NOISY), _ceemdan, target=15, **_SIZES),
    swept(MaskedEMD(IMFS, SIFTS, workers=1), _masked, **_SIZES),
    swept(HilbertSpectrum(emd=_EMD), _spectrum, **_SIZES),
    swept(MarginalSpectrum(emd=_EMD), partial(_spectrum, over_time=False), **_SIZES),
    swept(SelectModes(emd=_EMD), _emd, **_SIZES),
    swept(Overlapped(_EMD, 4096, 256), _emd, **_SIZES),
    swept(_vmd, lambda lines: _on_each(lines, {"vmdpy": _vmdpy}), name="VMD", target=20, signal=_tones, **_SIZES),
]
