"""NLMS, RLS and `step` beside padasip and pyroomacoustics, in float64, with sigkit's default safeguards on."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.timing import Case
from sigkit.adaptive import NLMS, RLS

SAMPLES = 20_000


def cases() -> Iterator[Case]:
    from padasip.filters import FilterNLMS, FilterRLS
    from pyroomacoustics import adaptive

    rng = np.random.default_rng(0)
    x = rng.standard_normal(SAMPLES)
    d = np.convolve(x, rng.standard_normal(16))[:SAMPLES] + 0.01 * rng.standard_normal(SAMPLES)
    xs, ds = x.tolist(), d.tolist()

    def windows(taps):  # padasip takes each sample's window ready made, which is left out of its time
        return sliding_window_view(np.pad(x, (taps - 1, 0)), taps)[:, ::-1].copy()

    def padasip_run(make, rows):
        return make(rows.shape[1], w="zeros").run(d, rows)

    def each_sample(update, first, second):
        for a, b in zip(first, second, strict=True):
            update(a, b)

    def pyroomacoustics_run(make, taps):
        each_sample(make(taps).update, xs, ds)

    nlms = partial(FilterNLMS, mu=0.5), partial(adaptive.NLMS, mu=0.5)
    rls = partial(FilterRLS, mu=0.999), partial(adaptive.RLS, lmbd=0.999, dtype=np.float64)
    for rule, (first, second), target in [(NLMS(32), nlms, 100), (NLMS(512), nlms, 25), (RLS(32), rls, 35)]:
        peers = {
            "padasip": partial(padasip_run, first, windows(rule.taps)),
            "pyroomacoustics": partial(pyroomacoustics_run, second, rule.taps),
        }
        yield Case(f"{type(rule).__name__}, {rule.taps} taps", partial(rule.run, x, d), peers, target, SAMPLES)

    ours = partial(each_sample, NLMS(32).stream().step, xs, ds)
    peer = partial(each_sample, FilterNLMS(32, mu=0.5, w="zeros").adapt, ds, list(windows(32)))
    yield Case("NLMS step, 32 taps", ours, {"padasip": peer}, 3, SAMPLES)
