"""The discrete wavelet transforms, their inverses and denoising, beside PyWavelets and scikit-image."""

from functools import partial

import numpy as np
import pywt

from benchmarks.blocks import swept
from sigkit.transforms import DWT, Multiresolution, PacketBasis, StationaryDWT, WaveletDenoiser, WaveletPackets

LEVELS = 5


def _whole_rows(lines):
    """PyWavelets' stationary transform takes only a multiple of `2**levels` samples."""
    return lines[..., : lines.shape[-1] >> LEVELS << LEVELS]


def _decompose(lines):
    return pywt.wavedec(lines, "db4", "zero", LEVELS)


def _stationary(lines):
    return pywt.swt(_whole_rows(lines), "db4", LEVELS, trim_approx=True, norm=True)


def _packets(lines):
    root = pywt.WaveletPacket(lines, "db4", "zero", 4)
    root.get_level(4, "freq")
    return root


def _basis(lines):
    root = pywt.WaveletPacket(lines, "db4", "zero", 3)
    return [root[path].data for path in ("aa", "add", "ada", "d")]


def _multiresolution(lines):
    return pywt.mra(_whole_rows(lines), "db4", LEVELS)


def _denoise(lines):
    from skimage.restoration import cycle_spin, denoise_wavelet

    # Averaging over 32 shifts is what the stationary transform of five levels does.
    options = {"wavelet": "sym8", "wavelet_levels": LEVELS, "method": "BayesShrink"}
    spin = partial(cycle_spin, func=denoise_wavelet, max_shifts=2**LEVELS - 1, func_kw=options, workers=1)
    return {"scikit-image": lambda: [spin(line) for line in np.atleast_2d(lines)]}


def _forward(block, peer):
    return swept(block, lambda lines: {"PyWavelets": partial(peer, lines)})


def _inverse(block, forward, back, name):
    return swept(
        lambda load: block.inverse(length=load.rows),
        lambda lines: {"PyWavelets": partial(back, forward(lines))},
        name=name,
    )


_DWT, _STATIONARY, _PACKETS = DWT("db4", LEVELS), StationaryDWT("db4", LEVELS), WaveletPackets("db4", 4)
SUBJECTS = [
    _forward(_DWT, _decompose),
    _forward(_STATIONARY, _stationary),
    _forward(_PACKETS, _packets),
    _forward(PacketBasis("db4", depths=(2, 3, 3, 1)), _basis),
    _forward(Multiresolution("db4", LEVELS), _multiresolution),
    _inverse(_DWT, _decompose, partial(pywt.waverec, wavelet="db4", mode="zero"), "InverseWavelets, DWT"),
    _inverse(_PACKETS, _packets, lambda root: root.reconstruct(update=False), "InverseWavelets, packets"),
    _inverse(_STATIONARY, _stationary, partial(pywt.iswt, wavelet="db4", norm=True), "InverseStationaryDWT"),
    swept(WaveletDenoiser("sym8", LEVELS, "bayes", refine=False), _denoise, usual=2**15, tiny=1024),
]
