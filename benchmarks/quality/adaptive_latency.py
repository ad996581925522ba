"""How long one `process` call takes on 64 samples, call by call: `python -m benchmarks.quality.adaptive_latency`.

A callback must meet its deadline every time, so the tail matters. Run it on an idle machine.
"""

import argparse
from time import perf_counter_ns

import numpy as np

from sigkit.adaptive import NLMS, RLS, AffineProjection, FastRLS

CHUNK = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    calls = parser.parse_args().calls
    x, noise = np.random.default_rng(0).standard_normal((2, 1000 * CHUNK), np.float32)
    d = 0.5 * np.roll(x, 3) + 0.01 * noise
    chunks = list(zip(x.reshape(-1, CHUNK), d.reshape(-1, CHUNK), strict=True))
    out = np.empty(CHUNK, np.float32), np.empty(CHUNK, np.float32)
    print(f"{calls:,} calls on {CHUNK} float32 samples, which last {1e6 * CHUNK / 48_000:.0f} µs at 48 kHz\n")
    print("| Rule | Median, µs | 99.9th percentile | Longest |\n|---|--:|--:|--:|")
    for rule in (NLMS(32), NLMS(512), NLMS(2048), AffineProjection(512), FastRLS(512), RLS(32)):
        process, times = rule.stream(dtype="float32").warm_up().process, np.empty(calls)
        for call in range(calls):
            reference, desired = chunks[call % len(chunks)]
            start = perf_counter_ns()
            process(reference, desired, out=out)
            times[call] = perf_counter_ns() - start
        figures = " | ".join(f"{value / 1000:.1f}" for value in np.percentile(times, [50, 99.9, 100]))
        print(f"| {type(rule).__name__}, {rule.taps} taps | {figures} |")


if __name__ == "__main__":
    main()
