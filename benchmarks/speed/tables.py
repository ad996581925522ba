"""ReliefF beside skrebate, at the same number of neighbours and so with the same scores."""

from functools import partial

from benchmarks.quality.relief import turbine
from benchmarks.timing import Case
from sigkit.features import ReliefF


def cases():
    import skrebate

    x, y = turbine(0, rows=2000)
    for neighbours in (10, 100):
        ours, peer = (partial(kind(50, n_neighbors=neighbours).fit, x, y) for kind in (ReliefF, skrebate.ReliefF))
        yield Case(f"ReliefF, 2,000 × 140, {neighbours} neighbours", ours, {"skrebate": peer}, target=10, units=len(x))
