"""ICA beside FastICA and Picard, each at its default tolerance; AuxIVA beside pyroomacoustics, at equal iterations."""

from functools import partial

import numpy as np

import sigkit
from benchmarks.floors import copy, ffts, operations
from benchmarks.timing import Case, Subject

ITERATIONS, LAGS = 20, 100


def _mixed(sources, dtype):
    return (sources @ np.random.default_rng(1).standard_normal((sources.shape[1],) * 2)).astype(dtype)


def _ica_fit(name, x):
    from picard import picard
    from sklearn.decomposition import FastICA

    peers = {
        "FastICA": partial(FastICA(random_state=0).fit_transform, x),
        "Picard": partial(picard, x.T.copy(), random_state=0),
    }
    return Case(name, partial(sigkit.separation.ICA(random_state=0).fit_transform, x), peers, target=2, units=len(x))


def _ica(load):
    from sklearn.decomposition import FastICA

    rng, shape = np.random.default_rng(0), (load.rows, load.channels)
    x = _mixed(np.where(np.arange(load.channels) % 2, rng.laplace(size=shape), rng.uniform(-1, 1, shape)), load.dtype)
    yield _ica_fit("fit", x)
    ours, peer = (
        partial(kind(random_state=0).fit(x[:20_000]).transform, x) for kind in (sigkit.separation.ICA, FastICA)
    )
    yield Case(
        "transform", ours, {"FastICA": peer}, 2, len(x), copy(x, x) | operations(x.size * load.channels, x.dtype)
    )


def _sobi(load):
    from scipy.signal import lfilter

    noises = np.random.default_rng(0).standard_normal((load.channels, load.rows))
    angles = np.linspace(0.2, 2.9, load.channels)
    ringing = [
        lfilter([1], [1, -1.8 * np.cos(angle), 0.81], noise) for angle, noise in zip(angles, noises, strict=True)
    ]
    x, model = _mixed(np.column_stack(ringing), load.dtype), sigkit.separation.SOBI(lags=LAGS)
    floor = operations(LAGS * x.size * load.channels, np.dtype(float))
    yield Case("fit", partial(model.fit, x), {}, units=len(x), floors=floor)
    yield Case("transform", partial(model.fit(x).transform, x), {}, units=len(x), floors=copy(x, x))


def _peer_auxiva(x, stft):
    """The peer takes spectra. It is lent sigkit's transform, so that only the separation differs."""
    from pyroomacoustics.bss import auxiva

    return stft.inverse(len(x)).run(auxiva(stft.run(x).swapaxes(1, 2), n_iter=ITERATIONS).swapaxes(1, 2))


def _auxiva(load):
    from benchmarks.quality.separation import echoing, swelling

    x = echoing(swelling(load.rows, load.channels)).sum(axis=2).astype(load.dtype)
    model = sigkit.separation.AuxIVA(max_iter=ITERATIONS).fit(x)
    peers, frames = {"pyroomacoustics": partial(_peer_auxiva, x, model.stft_)}, x.size // model.stft_.hop
    yield Case("fit", partial(model.fit_transform, x), peers, target=2, units=len(x))
    floor = ffts(frames, model.stft_.size, x.dtype, back=frames)
    yield Case("transform", partial(model.transform, x), {}, units=len(x), floors=floor)


SUBJECTS = [
    Subject("ICA", _ica, usual=100_000, tiny=1000, few=4, many=32),
    Subject("SOBI", _sobi, usual=100_000, tiny=1000, few=4, many=32),
    Subject("AuxIVA", _auxiva, usual=160_000, tiny=4096, few=2, many=8),
]


def cases():
    from benchmarks.quality.separation import machine

    yield _ica_fit("ICA, 8 × 200,000", machine(200_000)[0])
