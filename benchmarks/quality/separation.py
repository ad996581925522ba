"""How well ICA separates speech, machine-like sources and a foetal ECG."""

from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.data import DATA
from sigkit.separation import ICA, sir
from sigkit.separation.solvers import SOLVERS

SPEECH_MIXING = np.array([[1, 0.6, 0.4], [0.5, 1, 0.7], [0.3, 0.8, 1]])
SPEAKERS = ("aew_a0001", "axb_a0006", "unknown_a0010")
SENTENCES = ("aew_a0001", "aew_a0002", "aew_a0003", "axb_a0004", "axb_a0006", "unknown_a0010")
ECG_RATE = 250


def speech(data: Path, names: tuple[str, ...] = SPEAKERS, count: int = 56_000) -> np.ndarray:
    """Three sentences at unit variance, mixed by `SPEECH_MIXING`."""
    sources = np.column_stack([soundfile.read(data / f"signals/speech/{name}.flac", count)[0] for name in names])
    return sources / sources.std(axis=0) @ SPEECH_MIXING.T


def machine(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A mixture of four flat and four peaky sources of unit variance, and its mixing matrix."""
    rng = np.random.default_rng(seed)
    tones = np.sin(np.outer(np.arange(count), rng.uniform(0.1, 2, 2)))
    impacts = rng.standard_normal(count) * np.where(rng.random(count) < 0.02, 1, 0.05)
    sources = np.column_stack([tones, rng.uniform(-1, 1, (count, 2)), rng.laplace(size=(count, 3)), impacts])
    mixing = rng.standard_normal((8, 8))
    return sources / sources.std(axis=0) @ mixing.T, mixing


def heart_rates(data: Path) -> list[float]:
    """Beats a minute of each source in the foetal ECG that beats regularly."""
    from scipy.signal import find_peaks

    leads = np.loadtxt(data / "signals/foetal_ecg/foetal_ecg.csv", delimiter=",", skiprows=1)
    rates = []
    for source in np.abs(ICA(random_state=0).fit_transform(leads)).T:
        gaps = np.diff(find_peaks(source, height=source.max() / 2, distance=ECG_RATE // 4)[0])
        if len(gaps) > 5 and gaps.std() < 0.1 * gaps.mean():
            rates.append(float(60 * ECG_RATE / gaps.mean()))
    return rates


def main() -> None:
    from picard import picard
    from sklearn.decomposition import FastICA

    def by_picard(x: np.ndarray, seed: int) -> np.ndarray:
        whitening, rotation, _ = picard(x.T, random_state=seed)
        return rotation @ whitening

    methods = {
        name: lambda x, seed, name=name: ICA(solver=name, random_state=seed).fit(x).components_ for name in SOLVERS
    } | {"FastICA": lambda x, seed: FastICA(random_state=seed).fit(x).components_, "Picard": by_picard}
    trials = {"machine": [machine(10_000, seed) for seed in range(10)]}
    if DATA.is_dir():
        trials["speech"] = [(speech(DATA), SPEECH_MIXING)] * 10
        trials["all triples"] = [(speech(DATA, names, 44_000), SPEECH_MIXING) for names in combinations(SENTENCES, 3)]
        print("Heart rates in the foetal ECG:", np.round(heart_rates(DATA), 1))
    print(f"{'Median SIR, dB':16}", *(f"{name:>12}" for name in trials))
    for name, unmix in methods.items():
        scores = [[sir(unmix(x, seed), a) for seed, (x, a) in enumerate(mixtures)] for mixtures in trials.values()]
        print(f"{name:16}", *(f"{np.median(values):12.1f}" for values in scores))


if __name__ == "__main__":
    main()
