"""Every exported rule over a very long, hostile signal: `python -m benchmarks.quality.soak [--samples N]`.

The reference is speech, silence, tones and noise in random stretches, whose level jumps by up to 120 dB. `d` is
that through a fixed path, with noise 60 dB below it. For a last stretch of white noise the path changes, so a
rule passes only if every output was finite and it can still learn. Without the public speech, a stand-in is made.
"""

import argparse
import dataclasses
from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from benchmarks.data import DATA
from sigkit import adaptive, read

TAPS = 32
NOISE = 1e-3
CONVERGED = -40  # dB from the path
LAST = 100_000  # samples


def rules() -> list[adaptive.AdaptiveFilter]:
    """Each update rule that the package exports, with its defaults, and the forms that a parameter selects."""
    found = []
    for item in (getattr(adaptive, name) for name in adaptive.__all__):
        is_filter = isinstance(item, type) and issubclass(item, adaptive.AdaptiveFilter)
        if is_filter and item is not adaptive.AdaptiveFilter and not item.__name__.endswith("Canceller"):
            found.append(item(TAPS))
    # Plain LMS does not scale its step, which must suit the loudest stretch.
    found = [dataclasses.replace(rule, mu=0.002) if isinstance(rule, adaptive.LMS) else rule for rule in found]
    signs = [adaptive.SignLMS(TAPS, sign=sign) for sign in ("data", "both")]
    return [*found, *signs, adaptive.TransformLMS(TAPS, transform="db2")]


def speech(rng: np.random.Generator) -> np.ndarray:
    files = sorted((DATA / "signals" / "speech").glob("a*.flac"))
    if files:
        signal = np.concatenate([read(file).samples[:, 0] for file in files])
    else:
        syllables = np.maximum(np.sin(np.arange(200_000) / 700), 0) ** 2
        signal = syllables * lfilter([1], [1, -1.8, 0.9], rng.standard_normal(len(syllables)))
    return 3 * signal / np.abs(signal).max()


def stretches(samples: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, float]]:
    """Pieces of the reference, each with its level."""
    voice, turn = speech(rng), 0
    while samples > 0:
        n = np.arange(min(samples, int(10 ** rng.uniform(3, 5.5))))
        if turn % 4 == 0:
            piece = voice.take(n + rng.integers(len(voice)), mode="wrap")
        elif turn % 4 == 1:
            piece = np.zeros(len(n))
        elif turn % 4 == 2:
            piece = np.sin(rng.uniform(0, np.pi) * n)
        else:
            piece = rng.standard_normal(len(n))
        level = rng.choice([1, 1e-3, 1e-6])
        yield level * piece, level
        samples, turn = samples - len(n), turn + rng.integers(1, 4)


def soak(rule: adaptive.AdaptiveFilter, samples: int, dtype: str) -> tuple[bool, float, float]:
    """Whether all was finite, the error's peak over that of `d`, and the final distance from the path in dB."""
    rng = np.random.default_rng(0)
    path, last_path = rng.standard_normal((2, TAPS)) / np.sqrt(TAPS)
    stream, past, errors, peak = rule.stream(dtype=dtype), np.zeros(TAPS - 1), 0.0, 0.0
    for x, level in stretches(samples, rng):
        d, past = lfilter(path, [1, *np.zeros(TAPS - 1)], x, zi=past)
        e = stream.process(x, d + NOISE * level * rng.standard_normal(len(x)))[1]
        errors, peak = np.maximum(errors, np.abs(e).max()), max(peak, np.abs(d).max())
    x = rng.standard_normal(LAST)
    e = stream.process(x, np.convolve(x, last_path)[:LAST] + NOISE * rng.standard_normal(LAST))[1]
    distance = np.linalg.norm(stream.weights[:TAPS] - last_path) / np.linalg.norm(last_path)
    return bool(np.isfinite(errors) and np.isfinite(e).all()), errors / peak, 20 * np.log10(distance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=lambda text: int(float(text)), default=10**8)
    parser.add_argument("--dtype", default="float64", choices=("float32", "float64"))
    parser.add_argument("--match", default="", help="only the rules whose name holds this text")
    arguments = parser.parse_args()
    print(f"{arguments.samples:,} samples of {arguments.dtype}\n")
    print("| Rule | Finite | Peak error over peak of d | Weights at the end | |\n|---|---|--:|--:|---|")
    failures = 0
    for rule in rules():
        name = f"{type(rule).__name__} {getattr(rule, 'sign', '')}{getattr(rule, 'transform', '')}".strip()
        if arguments.match in name:
            finite, burst, distance = soak(rule, arguments.samples, arguments.dtype)
            failed = not (finite and distance < CONVERGED)
            failures += failed
            print(f"| {name} | {finite} | {burst:.2f} | {distance:.0f} dB | {'FAILED' * failed} |", flush=True)
    if failures:
        raise SystemExit(f"{failures} failed")


if __name__ == "__main__":
    main()
