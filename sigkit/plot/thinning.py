"""Cutting a stream of any length down to what a picture can hold, without losing its peaks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core import InputError, Spec
from ..core.compiled import kernel

_MOST_VALUES = 2**22


@kernel
def _widen(rows: np.ndarray, low: np.ndarray, high: np.ndarray, filled: int, group: int) -> None:
    """Let each row of `low` and `high` span `group` of `rows`. The first already has `filled`. NaN is passed over."""
    point = 0
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            low[point, j] = value if value < low[point, j] else low[point, j]
            high[point, j] = value if value > high[point, j] else high[point, j]
        filled += 1
        if filled == group:
            point, filled = point + 1, 0


@dataclass(frozen=True)
class Thinned:
    """The least and greatest of each `group` rows, `(points, values)`, out of `count` rows in all."""

    spec: Spec
    low: np.ndarray
    high: np.ndarray
    group: int
    count: int

    @property
    def edges(self) -> np.ndarray:
        """The times between which each point's rows lie."""
        rows = np.minimum(np.arange(len(self.low) + 1) * self.group, self.count) - 0.5
        return (float(self.spec.offset) + rows * float(self.spec.step)) / (self.spec.fs or 1.0)

    def line(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Times and values of a line through one column: the rows themselves, or a zigzag between their extremes."""
        times = (self.edges[1:] + self.edges[:-1]) / 2
        if self.group == 1:
            return times, self.high[:, column]
        return np.repeat(times, 2), np.column_stack([self.low[:, column], self.high[:, column]]).ravel()


def group_size(spec: Spec, samples: int, points: int) -> int:
    """Rows to a point, if `samples` of input are to give at most about so many `points`."""
    return max(1, math.ceil(samples / spec.step / max(2, min(points, _MOST_VALUES // spec.width))))


def thin(chunks: Iterable[np.ndarray], spec: Spec, group: int) -> Thinned:
    """The extremes of each `group` rows of `chunks`; of complex rows, those of the magnitude."""
    bounds, count = np.empty((2, 0, spec.width)), 0
    for chunk in chunks:
        rows = np.require(np.abs(chunk) if chunk.dtype.kind == "c" else chunk, float, ["C", "W"]).reshape(
            len(chunk), -1
        )
        missing = math.ceil((count + len(rows)) / group) - bounds.shape[1]
        if missing > 0:
            fresh = np.empty((2, max(missing, bounds.shape[1] // 2), spec.width))
            fresh[0], fresh[1] = np.inf, -np.inf
            bounds = np.concatenate([bounds, fresh], axis=1)
        point, filled = divmod(count, group)
        _widen(rows, bounds[0, point:], bounds[1, point:], filled, group)
        count += len(rows)
    require_rows(count)
    bounds = bounds[:, : math.ceil(count / group)]
    bounds[np.isinf(bounds)] = np.nan
    return Thinned(spec, bounds[0], bounds[1], group, count)


def thin_labels(chunks: Iterable[np.ndarray], spec: Spec, group: int) -> list[dict[str, np.ndarray]]:
    """For each column, the times at which each label occurs; once in `group` rows at most."""
    seen: list[dict[str, set[int]]] = [{} for _ in range(spec.width)]
    count = 0
    for chunk in chunks:
        for points, labels in zip(seen, chunk.reshape(len(chunk), -1).T, strict=True):
            for name in np.unique(labels):
                points.setdefault(str(name), set()).update(((count + np.flatnonzero(labels == name)) // group).tolist())
        count += len(chunk)
    require_rows(count)
    times = spec.but(step=spec.step * group).times(count // group + 1)
    return [{name: times[sorted(points[name])] for name in sorted(points)} for points in seen]


def require_rows(count: int) -> None:
    """Refuse to draw nothing."""
    if not count:
        raise InputError("the signal is too short for this block to give a row; use shorter frames or more signal")
