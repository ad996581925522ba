"""Side-by-side timing.

A module of `benchmarks.speed` lists `SUBJECTS`, which are swept over sizes, and may yield single `cases()` as well.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

Work = Callable[[], object]
_SLOW = 0.5  # seconds; one more run of such work is enough


@dataclass(frozen=True)
class Case:
    """One job, done by sigkit and by each peer at equal accuracy.

    `target` is the least ratio of the fastest peer's time to ours. `units` is how many
    samples or calls one run handles, for the time per unit. `floors` are parts of the job
    that nobody can avoid, such as its bare FFTs. `memory` does the job and returns its peak
    in bytes, for work in another process.
    """

    name: str
    ours: Work
    peers: dict[str, Work]
    target: float | None = None
    units: int = 1
    floors: dict[str, Work] = field(default_factory=dict)
    memory: Callable[[], int] | None = None


@dataclass(frozen=True)
class Load:
    """One point of the sweep: an input of `rows` samples or table rows, by `channels` channels or columns."""

    label: str
    rows: int
    channels: int
    dtype: str


@dataclass(frozen=True)
class Subject:
    """A public block, estimator or command, named as it is exported, and its cases for any load.

    The sweep tries `tiny` rows, an odd number, `usual` rows in both precisions, `many` channels
    instead of `few`, and ten times `usual`. `dtypes` leaves out a precision that means nothing to it.
    """

    name: str
    cases: Callable[[Load], Iterator[Case]]
    usual: int = 2**17
    tiny: int = 256
    few: int = 1
    many: int = 8
    dtypes: tuple[str, ...] = ("float64", "float32")


def best_times(works: list[Work], budget: float = 1.0) -> list[float]:
    """The shortest time of each in seconds, taking turns so that a busy spell hits all alike."""
    start = time.perf_counter()
    works[0]()  # loads or compiles the kernels
    fewest = [1 if time.perf_counter() - start > _SLOW else 2] + [2] * (len(works) - 1)  # a peer's first turn warms it
    best, spent = [float("inf")] * len(works), [0.0] * len(works)
    for turn in range(500):
        for i, work in enumerate(works):
            if turn < fewest[i] or spent[i] < budget / len(works):
                start = time.perf_counter()
                work()
                elapsed = time.perf_counter() - start
                best[i], spent[i] = min(best[i], elapsed), spent[i] + (elapsed if turn or not i else 0)
    return best
