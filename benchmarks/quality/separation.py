"""How well each method separates speech, machine-like sources and a foetal ECG."""

from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.data import DATA
from sigkit.separation import ICA, SOBI, AuxIVA, OnlineICA, sir
from sigkit.separation.solvers import SOLVERS
from sigkit.transforms import STFT

SPEECH_MIXING = np.array([[1, 0.6, 0.4], [0.5, 1, 0.7], [0.3, 0.8, 1]])
SPEAKERS = ("aew_a0001", "axb_a0006", "unknown_a0010")
SENTENCES = ("aew_a0001", "aew_a0002", "aew_a0003", "axb_a0004", "axb_a0006", "unknown_a0010")
ECG_RATE = 250


def speech(data: Path, names: tuple[str, ...] = SPEAKERS, count: int = 56_000) -> np.ndarray:
    """Three sentences at unit variance, mixed by `SPEECH_MIXING`."""
    sources = np.column_stack([soundfile.read(data / f"signals/speech/{name}.flac", count)[0] for name in names])
    return sources / sources.std(axis=0) @ SPEECH_MIXING.T


def voices(count: int) -> list[np.ndarray]:
    """Every triple of the sentences, unmixed."""
    return [speech(DATA, names, count) @ np.linalg.inv(SPEECH_MIXING).T for names in combinations(SENTENCES, 3)]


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


def turning(sources: np.ndarray, turns: float) -> np.ndarray:
    """Three sources, mixed by `SPEECH_MIXING` after a rotation that makes this many `turns` over their length."""
    from scipy.spatial.transform import Rotation

    angles = np.linspace(0, 2 * np.pi * turns, len(sources))
    return Rotation.from_rotvec(np.outer(angles, [0.6, 0.8, 0])).apply(sources) @ SPEECH_MIXING.T


def three_kinds(count: int, seed: int = 0) -> np.ndarray:
    """A tone, flat noise and peaky noise, each of unit variance."""
    rng = np.random.default_rng(seed)
    sources = np.column_stack([np.sin(0.3 * np.arange(count)), rng.uniform(-1, 1, count), rng.laplace(size=count)])
    return sources / sources.std(axis=0)


def echoing(sources: np.ndarray, seed: int = 0, channels: int | None = None, taps: int = 40) -> np.ndarray:
    """What each sensor hears of each source, `(n, channels, sources)`, by a direct path and fading echoes."""
    from scipy.signal import fftconvolve

    rng, shape = np.random.default_rng(seed), (channels or sources.shape[1], sources.shape[1])
    paths = rng.standard_normal((taps, *shape)) * np.exp(-5 * np.arange(taps) / taps)[:, None, None] * 1.5 / taps**0.5
    paths[(rng.integers(0, 8, shape), *np.indices(shape))] += 1
    return fftconvolve(sources[:, None], paths, axes=0)[: len(sources)]


def swelling(count: int, sources: int, seed: int = 0, span: int = 400) -> np.ndarray:
    """Noises whose loudness changes every `span` samples."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, sources)) * rng.random((count // span + 1, sources)).repeat(span, 0)[:count] ** 2


def image_sir(outputs: np.ndarray) -> float:
    """Mean SIR in dB, given what each output holds of each source, `(n, outputs, sources)`."""
    return sir(outputs.std(axis=0), np.eye(outputs.shape[2]))


def auxiva_sir(images: np.ndarray, model: AuxIVA) -> float:
    model.fit(images.sum(axis=2))
    return image_sir(np.stack([model.transform(image + model.mean_) for image in images.transpose(2, 0, 1)], axis=2))


def peer_auxiva_sir(images: np.ndarray, size: int, iterations: int, model: str = "laplace") -> float:
    from pyroomacoustics.bss import auxiva, projection_back

    stft = STFT(size)
    spectra = np.stack([stft.run(image).swapaxes(1, 2) for image in images.transpose(2, 0, 1)], axis=3)
    mixed = spectra.sum(axis=3)
    found, unmixing = auxiva(mixed, n_iter=iterations, proj_back=False, model=model, return_filters=True)
    outputs = projection_back(found, mixed[:, :, 0]).conj()[:, :, None] * unmixing @ spectra
    inverse = stft.inverse(len(images))
    return image_sir(np.stack([inverse.run(output) for output in outputs.transpose(3, 0, 2, 1)], axis=2))


def convolutive() -> None:
    trials = {
        f"{count} noises": (256, [echoing(swelling(32_000, count, seed), seed) for seed in range(5)])
        for count in (2, 4)
    }
    if DATA.is_dir():
        for count in (2, 3):
            rooms = [echoing(three[:, -count:], seed, taps=400) for seed, three in enumerate(voices(44_000)[::3])]
            trials[f"{count} voices"] = (1024, rooms)
    print(f"{'With echoes':32}", *(f"{name:>10}" for name in trials))
    for model in ("laplace", "gauss"):
        for iterations in (20, 50):
            for name, score in {
                "AuxIVA": lambda x, size, m=model, n=iterations: auxiva_sir(x, AuxIVA(size=size, model=m, max_iter=n)),
                "pyroomacoustics": lambda x, size, m=model, n=iterations: peer_auxiva_sir(x, size, n, m),
            }.items():
                medians = [np.median([score(x, size) for x in rooms]) for size, rooms in trials.values()]
                print(f"{f'{name}, {model}, {iterations}':32}", *(f"{value:10.1f}" for value in medians))


def changing() -> None:
    print("Turns of the mixture in 100,000 samples: median SIR of OnlineICA, and of ICA")
    for turns in (0, 0.25, 1, 2):
        scores = []
        for seed in range(5):
            sources = three_kinds(100_000, seed)
            x = turning(sources, turns)
            outputs = (OnlineICA().run(x), ICA(random_state=0).fit_transform(x))
            scores.append([matched_sir(found, sources) for found in outputs])
        print(f"{turns:5}", np.median(scores, axis=0).round(1))
    if DATA.is_dir():
        for window in (4096, 8192):
            scores = [matched_sir(OnlineICA(size=window).run(turning(s, 0.1)), s) for s in voices(40_000)]
            print(f"Speech, 0.1 turns, window {window}: median {np.median(scores):.1f}, worst {min(scores):.1f}")


def matched_sir(found: np.ndarray, sources: np.ndarray, span: int = 5000) -> float:
    """Mean SIR in dB against the source that each output starts with, so that a swap counts as interference."""
    pieces = zip(*(x.reshape(-1, span, x.shape[1]) for x in (found, sources)), strict=True)
    gains = np.array([np.linalg.lstsq(true, output)[0] for output, true in pieces])
    own = np.abs(gains[0]).argmax(axis=0)
    wanted = gains[:, own, np.arange(len(own))]
    explained = np.square(wanted).sum(axis=0)
    residual = [found[:, k] - wanted[:, k].repeat(span) * sources[:, i] for k, i in enumerate(own)]
    return float(np.mean(10 * np.log10(explained / len(gains) / np.var(residual, axis=1))))


def instantaneous() -> None:
    from picard import picard
    from sklearn.decomposition import FastICA

    def by_picard(x: np.ndarray, seed: int) -> np.ndarray:
        whitening, rotation, _ = picard(x.T, random_state=seed)
        return rotation @ whitening

    methods = {
        name: lambda x, seed, name=name: ICA(solver=name, random_state=seed).fit(x).components_ for name in SOLVERS
    } | {
        "SOBI": lambda x, seed: SOBI().fit(x).components_,
        "FastICA": lambda x, seed: FastICA(random_state=seed).fit(x).components_,
        "Picard": by_picard,
    }
    trials = {"machine": [machine(10_000, seed) for seed in range(10)]}
    if DATA.is_dir():
        trials["speech"] = [(speech(DATA), SPEECH_MIXING)] * 10
        trials["all triples"] = [(speech(DATA, names, 44_000), SPEECH_MIXING) for names in combinations(SENTENCES, 3)]
        print("Heart rates in the foetal ECG:", np.round(heart_rates(DATA), 1))
    print(f"{'Median SIR, dB':16}", *(f"{name:>12}" for name in trials))
    for name, unmix in methods.items():
        scores = [[sir(unmix(x, seed), a) for seed, (x, a) in enumerate(mixtures)] for mixtures in trials.values()]
        print(f"{name:16}", *(f"{np.median(values):12.1f}" for values in scores))


def main() -> None:
    instantaneous()
    changing()
    convolutive()


if __name__ == "__main__":
    main()
