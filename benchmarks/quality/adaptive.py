"""Adaptive filters against theory and on hard signals: `python -m benchmarks.quality.adaptive`."""

import numpy as np

from sigkit.adaptive import LMS, NLMS, RLS

TAPS = 32
NOISE = 0.01


def main() -> None:
    rng = np.random.default_rng(0)
    white = rng.standard_normal
    path = white(TAPS)
    path /= np.linalg.norm(path)

    def identify(rule, x, noise=NOISE):
        """The error, and how far the final weights are from the path in dB."""
        stream = rule.stream()
        e = stream.process(x, np.convolve(x, path)[: len(x)] + noise * white(len(x)))[1]
        return e, 20 * np.log10(np.linalg.norm(stream.weights - path))

    for rule, theory in [
        (LMS(TAPS, mu=0.005), 0.005 * TAPS / (2 - 0.005 * (TAPS + 2))),
        (NLMS(TAPS, mu=0.2), 0.2 / (2 - 0.2) * TAPS / (TAPS - 2)),
        (RLS(TAPS, forgetting=0.995), TAPS * 0.005 / 1.995),
    ]:
        excess = identify(rule, white(2 * 10**6))[0][10_000:].var() / NOISE**2 - 1
        print(f"{type(rule).__name__} misadjustment: {excess:.3f}, theory {theory:.3f}")

    lengths = [20_000, 100_000]
    x = white(sum(lengths)) * np.repeat([1, 1e-3], lengths)
    noise = np.repeat([NOISE, 1], [lengths[0] + TAPS, lengths[1] - TAPS])
    for rule in (NLMS(TAPS), NLMS(TAPS, regularization=1e-3)):
        distance = identify(rule, x, noise)[1]
        print(f"Reference 60 dB down in loud noise, regularization={rule.regularization}: weights {distance:+.0f} dB")

    for name, idle in [("zeros", np.zeros(10**6)), ("a tone", np.sin(0.3 * np.arange(10**6)))]:
        runs = [identify(RLS(TAPS, 0.99), np.concatenate([white(1000), idle, white(1000)])) for _ in range(5)]
        peak = max(np.abs(e[-1000:]).max() for e, _ in runs) / NOISE
        distance = max(distance for _, distance in runs)
        print(f"RLS after 10^6 samples of {name}, worst of 5: peak error {peak:.0f} σ, weights {distance:+.0f} dB")


if __name__ == "__main__":
    main()
