"""Wavelet denoising beside scikit-image's on Donoho and Johnstone's four signals, in dB of signal to error."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pywt

from sigkit.transforms import WaveletDenoiser

SIGNALS = ("Blocks", "Bumps", "HeaviSine", "Doppler")

Denoiser = Callable[[np.ndarray], np.ndarray]


def quality(denoise: Denoiser, name: str, size: int = 2048, ratio: float = 7, seeds: int = 10) -> float:
    """Signal to error in dB, for a signal whose standard deviation is `ratio` times the noise's."""
    clean = pywt.data.demo_signal(name, size)
    clean *= ratio / clean.std()
    noisy = clean + np.random.default_rng(0).standard_normal((seeds, size))
    return 10 * np.log10(ratio**2 / np.mean([(denoise(x) - clean) ** 2 for x in noisy]))


def peer(wavelet: str = "db1", method: str = "BayesShrink", mode: str = "soft") -> Denoiser:
    from skimage.restoration import denoise_wavelet

    return partial(denoise_wavelet, wavelet=wavelet, method=method, mode=mode)


def main() -> None:
    settings = list(product(("db1", "sym8"), ("BayesShrink", "VisuShrink"), ("soft", "hard")))
    rows: dict[str, list[Denoiser]] = {
        "`WaveletDenoiser()`": [WaveletDenoiser().run],
        '`threshold="bayes"`': [WaveletDenoiser(threshold="bayes").run],
        '`threshold="universal"`': [WaveletDenoiser(threshold="universal").run],
        "`refine=False`": [WaveletDenoiser(refine=False).run],
        "`invariant=False`": [WaveletDenoiser(invariant=False).run],
        '`wavelet="sym8"`': [WaveletDenoiser("sym8").run],
        "scikit-image, defaults": [peer()],
        "scikit-image, sym8": [peer("sym8")],
        "scikit-image, best of 8 settings for each signal": [peer(*setting) for setting in settings],
    }
    for size, ratio in ((2048, 7), (512, 3), (16_384, 3)):
        print(f"\n{size:,} samples at {20 * np.log10(ratio):.1f} dB\n\n| Denoiser | {' | '.join(SIGNALS)} |")
        print("|---|" + "--:|" * len(SIGNALS))
        for label, denoisers in rows.items():
            best = (max(quality(denoise, name, size, ratio) for denoise in denoisers) for name in SIGNALS)
            print(f"| {label} | {' | '.join(f'{figure:.1f}' for figure in best)} |")


if __name__ == "__main__":
    main()
