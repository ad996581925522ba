"""Equalisers and active noise control, beside the same loops in NumPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.blocks import swept
from benchmarks.quality.equalizers import CHANNELS, QAM16
from benchmarks.timing import Case
from sigkit.adaptive import NLMS, RLS, Equalizer, FilteredX
from sigkit.simulate import Duct, Fading, Multipath

SYMBOLS, TRAINING, TAPS = 20_000, 1000, 31


def _received(load):
    symbols = Multipath(CHANNELS["A"], snr=30).run(QAM16.random(load.rows))
    return symbols.astype(np.result_type(load.dtype, np.complex64))


def _echoes(lines):
    def noisy():
        return np.convolve(lines, [1, 0, 0.5], "same") + np.random.default_rng(0).normal(0, 0.1, len(lines))

    return {"NumPy": noisy}


def _noise(lines):
    return {"drawing the noise": partial(np.random.default_rng(0).normal, 0, 0.1, len(lines))}


_ONE = {"usual": 2**14, "many": 1}
SUBJECTS = [
    swept(Equalizer(QAM16, NLMS(TAPS), mode="cma"), signal=_received, **_ONE),
    swept(FilteredX(Duct().secondary, limit=2), **_ONE),
    swept(Duct(), **_ONE),
    swept(Multipath([1, 0, 0.5], snr=20), _echoes, _noise, **_ONE),
    swept(Fading(10, [1, 0.5, 0.2]), **_ONE),
]


def cases() -> Iterator[Case]:
    sent = QAM16.random(SYMBOLS)
    received = Multipath(CHANNELS["A"], snr=30).run(sent)

    def numpy_loop():
        weights, points = np.zeros(TAPS, complex), QAM16.array
        for n, window in enumerate(sliding_window_view(np.pad(received, TAPS // 2), TAPS)):
            y = weights @ window
            wanted = sent[n] if n < TRAINING else points[abs(points - y).argmin()]
            weights += 0.5 * (wanted - y) / np.vdot(window, window).real * window.conj()

    trained = partial(Equalizer, QAM16, training=sent[:TRAINING])
    for name, equalizer, peers in [
        ("NLMS, decision-directed", trained(NLMS(TAPS), tracking=0), {"NumPy loop": numpy_loop}),
        ("RLS with feedback and carrier", trained(RLS(TAPS - 4), feedback=4), {}),
        ("NLMS, CMA with carrier", Equalizer(QAM16, NLMS(TAPS), mode="cma"), {}),
    ]:
        yield Case(f"Equalizer, {TAPS} weights, {name}", partial(equalizer.run, received), peers, units=SYMBOLS)

    duct, noise = Duct(), np.random.default_rng(0).standard_normal(SYMBOLS)
    yield Case("FilteredX and duct", partial(FilteredX(duct.secondary).simulate, duct, noise), {}, units=SYMBOLS)
