"""ICA beside FastICA and Picard, each at its default tolerance; AuxIVA beside pyroomacoustics, at equal iterations."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.quality.separation import echoing, machine, swelling
from benchmarks.timing import Case
from sigkit.separation import ICA, AuxIVA
from sigkit.transforms import STFT


def _peer_auxiva(x: np.ndarray, stft: STFT) -> np.ndarray:
    """The peer takes spectra. It is lent sigkit's transform, so that only the separation differs."""
    from pyroomacoustics.bss import auxiva

    return stft.inverse(len(x)).run(auxiva(stft.run(x).swapaxes(1, 2), n_iter=20).swapaxes(1, 2))


def cases() -> Iterator[Case]:
    from picard import picard
    from sklearn.decomposition import FastICA

    x, _ = machine(200_000)
    channels_first = x.T.copy()
    yield Case(
        "ICA, 8 x 200,000",
        lambda: ICA(random_state=0).fit_transform(x),
        {
            "FastICA": lambda: FastICA(random_state=0).fit_transform(x),
            "Picard": lambda: picard(channels_first, random_state=0),
        },
        target=2,
        units=len(x),
    )
    for count, channels, size in ((4096, 2, 128), (160_000, 2, 2048), (4096, 8, 64), (64_000, 8, 1024)):
        mixed = echoing(swelling(count, channels)).sum(axis=2)
        yield Case(
            f"AuxIVA, 20 iterations, {channels} x {count:,}",
            partial(AuxIVA(size=size, n_iter=20).fit_transform, mixed),
            {"pyroomacoustics": partial(_peer_auxiva, mixed, STFT(size))},
            target=2,
            units=count,
        )
