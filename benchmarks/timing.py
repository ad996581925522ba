"""Side-by-side timing. A benchmark module yields `Case`s from a function named `cases`."""

import time
from collections.abc import Callable
from dataclasses import dataclass

Work = Callable[[], object]


@dataclass(frozen=True)
class Case:
    """One job, done by sigkit and by each peer at equal accuracy.

    `target` is the least ratio of the fastest peer's time to ours. `units` is how many
    samples or calls one run handles, for the time per unit.
    """

    name: str
    ours: Work
    peers: dict[str, Work]
    target: float | None = None
    units: int = 1


def best_times(works: list[Work], budget: float = 1.0) -> list[float]:
    """The shortest time of each in seconds, taking turns so that a busy spell hits all alike."""
    works[0]()  # loads or compiles the kernels
    best, spent = [float("inf")] * len(works), [0.0] * len(works)
    for turn in range(500):
        for i, work in enumerate(works):
            if turn < 2 or spent[i] < budget / len(works):
                start = time.perf_counter()
                work()
                elapsed = time.perf_counter() - start
                best[i], spent[i] = min(best[i], elapsed), spent[i] + (elapsed if turn else 0)
    return best
