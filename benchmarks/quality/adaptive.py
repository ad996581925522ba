"""Adaptive filters against theory and on hard signals: `python -m benchmarks.quality.adaptive`."""

import numpy as np
from scipy.signal import correlate, lfilter, periodogram

from benchmarks.data import DATA
from sigkit import adaptive
from sigkit.adaptive import LMS, NLMS, RLS, FastRLS, NoiseCanceller, Notch, misadjustment

TAPS = 32
NOISE = 0.01


def hum_scores(ecg: np.ndarray, start: float) -> tuple[float, float]:
    """The drop from 49.4 to 50.6 Hz and the greatest change of any bin from 1 to 40 Hz, in dB, over 2 to 8 s."""
    both = np.stack([ecg, Notch(start).run(ecg, fs=1000)])
    hertz, (before, after) = periodogram(both[:, 2000:8000], 1000, "hann")
    hum, kept = (hertz >= 49.4) & (hertz <= 50.6), (hertz >= 1) & (hertz <= 40)
    return 10 * np.log10(before[hum].sum() / after[hum].sum()), np.abs(10 * np.log10(before / after))[kept].max()


def beats_a_minute(signal: np.ndarray, fs: float = 250) -> float:
    """From the highest peak in the autocorrelation of the signal's power, between 50 and 200 a minute."""
    power = signal**2 - np.mean(signal**2)
    lags = np.arange(int(0.3 * fs), int(1.2 * fs))
    return 60 * fs / lags[correlate(power, power)[len(power) - 1 + lags].argmax()]


def g168_distances(file, kind) -> list[float]:
    """dB from each line echo path after 1 s of white noise, with noise 50 dB below the echo."""
    table, rng, distances = np.genfromtxt(file, None, delimiter=",", names=True), np.random.default_rng(0), []
    for model in np.unique(table["model"]):
        rows = table[table["model"] == model]
        path = np.pad(rows["coefficient"] * rows["gain"] / 2, (0, 128 - len(rows)))
        x, noise = rng.standard_normal((2, 8000))
        echo, stream = lfilter(path, 1, x), kind(128).stream()
        stream.process(x, echo + 10**-2.5 * echo.std() * noise)
        distances.append(20 * np.log10(np.linalg.norm(stream.weights - path) / np.linalg.norm(path)))
    return distances


def recordings() -> None:
    folder = DATA / "signals"
    ecg = np.loadtxt(folder / "ecg_hum" / "ecg_50hz.csv", skiprows=1)
    for start in (49, 50, 51):
        drop, change = hum_scores(ecg, start)
        print(f"Notch from {start} Hz on the ECG: hum down {drop:.1f} dB, 1 to 40 Hz within {change:.3f} dB")
    leads = np.loadtxt(folder / "foetal_ecg" / "foetal_ecg.csv", skiprows=1, delimiter=",")
    before, after = beats_a_minute(leads[:, 0]), beats_a_minute(NoiseCanceller().run(leads[:, 5:], leads[:, 0])[1])
    print(f"NoiseCanceller on the foetal ECG: abd1 beats at {before:.1f} a minute, and the residual at {after:.1f}")
    for kind in (NLMS, adaptive.ProportionateNLMS, adaptive.AffineProjection, RLS, FastRLS):
        distances = g168_distances(folder / "echo_paths" / "g168.csv", kind)
        print(f"G.168, {kind.__name__}: {len(distances)} paths, from {min(distances):.0f} to {max(distances):.0f} dB")


def comparison(taps: int = 128) -> None:
    """Every rule with its defaults: samples until the error is 30 dB below `d`, and the noise that it adds."""
    rng = np.random.default_rng(0)
    dense, sparse = rng.standard_normal(taps), np.bincount([20, 21, 50, 90], [3, -2, 1, 0.5], taps)

    def curve(rule, path, pole, noise):
        def trial(rng):
            x = lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.standard_normal(40_000))
            d = lfilter(path, 1, x)
            return x, d / d.std() + noise * rng.standard_normal(len(x))

        return adaptive.learning_curve(rule, trial, runs=10)

    def settled(power):
        return 50 * (1 + np.flatnonzero(power.reshape(-1, 50).mean(axis=1) > 1e-3)[-1])

    kinds = NLMS, adaptive.LeakyLMS, adaptive.SignLMS, adaptive.VariableStepLMS, adaptive.ProportionateNLMS
    kinds += adaptive.AffineProjection, adaptive.TransformLMS, FastRLS, RLS
    print("\n| Rule | White | Sparse path | Coloured | Misadjustment |\n|---|--:|--:|--:|--:|")
    for rule in [kind(taps) for kind in kinds] + [adaptive.TransformLMS(taps, transform="db4")]:
        times = [settled(curve(rule, *trial, 1e-3)) for trial in ((dense, 0), (sparse, 0), (dense, 0.95))]
        excess = curve(rule, dense, 0, 0.1)[10_000:].mean() / 0.01 - 1
        name = f"{type(rule).__name__} {getattr(rule, 'transform', '')}".strip()
        print(f"| {name} | {' | '.join(f'{time:,}' for time in times)} | {excess:.2f} |")


def simulations() -> None:
    rng = np.random.default_rng(0)
    white = rng.standard_normal
    path = white(TAPS)
    path /= np.linalg.norm(path)

    def identify(rule, x, noise=NOISE):
        """The error, and how far the final weights are from the path in dB."""
        stream = rule.stream()
        e = stream.process(x, np.convolve(x, path)[: len(x)] + noise * white(len(x)))[1]
        return e, 20 * np.log10(np.linalg.norm(stream.weights - path))

    for rule in (LMS(TAPS, mu=0.005), NLMS(TAPS, mu=0.2), RLS(TAPS, 0.995), FastRLS(TAPS, 0.995)):
        theory = misadjustment(rule, white(10**6))
        excess = identify(rule, white(2 * 10**6))[0][10_000:].var() / NOISE**2 - 1
        print(f"{type(rule).__name__} misadjustment: {excess:.3f}, theory {theory:.3f}")

    lengths = [20_000, 100_000]
    x = white(sum(lengths)) * np.repeat([1, 1e-3], lengths)
    noise = np.repeat([NOISE, 1], lengths)
    textbook = {"textbook NLMS": NLMS(TAPS, regularization=1e-3), "textbook RLS": RLS(TAPS, delta=0.01)}
    for name, rule in ({"NLMS": NLMS(TAPS), "RLS": RLS(TAPS)} | textbook).items():
        distance = identify(rule, x, noise)[1]
        print(f"Reference 60 dB down in loud noise, {name}: weights {distance:+.0f} dB")

    for name, idle in [("zeros", np.zeros(10**6)), ("a tone", np.sin(0.3 * np.arange(10**6)))]:
        runs = [identify(RLS(TAPS, 0.99), np.concatenate([white(1000), idle, white(1000)])) for _ in range(5)]
        peak = max(np.abs(e[-1000:]).max() for e, _ in runs) / NOISE
        distance = max(distance for _, distance in runs)
        print(f"RLS after 10^6 samples of {name}, worst of 5: peak error {peak:.0f} σ, weights {distance:+.0f} dB")


def main() -> None:
    simulations()
    if DATA.is_dir():
        recordings()
    comparison()


if __name__ == "__main__":
    main()
