"""ICA beside FastICA and Picard, each at its default tolerance."""

from collections.abc import Iterator

from benchmarks.quality.separation import machine
from benchmarks.timing import Case
from sigkit.separation import ICA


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
