"""ReliefF: ranking features by how they differ between near neighbours."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.checks import whole_number
from ..core.compiled import kernel
from ..core.errors import InputError
from ..core.estimators import as_input_errors, is_ready
from ..networks.network import require_finite

MAX_WORK = 10**12  # rows² × features
_TILE = 32  # rows that stay in the cache while the whole table passes them
_TIE = 1e-12  # distances closer than this, relatively, differ only by rounding


class ReliefF(SelectorMixin, BaseEstimator):
    """Keeps the features that differ between near rows of other classes, and agree between near rows of one class.

    It sees features that matter only together, which tests of one feature at a time miss. Each feature is scaled
    to its range, and distance is the sum of absolute differences. Neighbours at equal distance share their
    weight, so the rows' order does not matter.

    Args:
        n_features_to_select: How many to keep, at most; by default those that score above zero, and at least one.
        n_neighbors: Neighbours of each row that are taken from each class.

    Attributes:
        feature_importances_: From -1 to 1: the mean difference to other classes, less that within the class.
        top_features_: Column numbers, best first.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(300, 6))
        >>> ReliefF(2).fit(x, x[:, 1] * x[:, 4] > 0).get_support(indices=True)
        array([1, 4])
    """

    def __init__(self, n_features_to_select: int | None = None, *, n_neighbors: int = 10) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Score the columns of `X`, `(n, features)`, against the labels `y`, `(n,)`."""
        neighbours = whole_number("n_neighbors", self.n_neighbors)
        if self.n_features_to_select is not None:
            whole_number("n_features_to_select", self.n_features_to_select)
        with as_input_errors():
            x, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
            check_classification_targets(labels)
        require_finite(x)
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise InputError("the labels hold one class; ReliefF needs rows of at least two")
        if len(x) * x.size > MAX_WORK:
            most = int((MAX_WORK / x.shape[1]) ** 0.5)
            raise InputError(f"ReliefF compares every pair of rows; give it a sample of at most {most:,} of them")
        halves = x[np.argsort(codes, kind="stable")] / 2  # so that no range overflows
        span = np.ptp(halves, axis=0)
        varies = span > 4 * np.finfo(float).eps * np.abs(halves).max(axis=0)
        scaled = np.ascontiguousarray((halves - halves.min(axis=0)) / np.where(varies, span, np.inf))
        self.feature_importances_ = _scores(scaled, sizes, neighbours)
        # Noise can score below zero, and is still no worse than a constant.
        self.top_features_ = np.lexsort((-self.feature_importances_, ~varies))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The chosen columns of `X`, in their own order."""
        if not is_ready(self, X, "top_features_"):
            return super().transform(X)
        require_finite(X)
        return X.take(self._chosen(), axis=1)

    def _chosen(self) -> np.ndarray:
        count = self.n_features_to_select or max(1, np.count_nonzero(self.feature_importances_ > 0))
        return np.sort(self.top_features_[:count])

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "top_features_")
        return np.isin(np.arange(self.n_features_in_), self._chosen())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _scores(x: np.ndarray, sizes: np.ndarray, neighbours: int) -> np.ndarray:
    """The scores of rows that are sorted into classes of these `sizes`."""
    scores = np.zeros(x.shape[1])
    classes = np.split(x, np.cumsum(sizes)[:-1])
    for own, members in enumerate(classes):
        misses = int(np.minimum(np.delete(sizes, own), neighbours).sum())
        for start, stop in pairwise([*range(0, len(members), _TILE), len(members)]):
            rows = members[start:stop]
            for other, candidates in enumerate(classes):
                count = min(neighbours, len(candidates) - (other == own))
                if not count:
                    continue
                distances = np.empty((len(rows), len(candidates)))
                _measure(rows, candidates, distances)
                if other == own:
                    np.fill_diagonal(distances[:, start:], np.inf)
                reach = np.partition(distances, count - 1)[:, count - 1].copy()
                _add(rows, candidates, distances, reach, count, -1 / count if other == own else 1 / misses, scores)
    return scores / len(x)


@kernel
def _measure(rows: np.ndarray, candidates: np.ndarray, distances: np.ndarray) -> None:
    for j in range(len(candidates)):
        for i in range(len(rows)):
            total = 0.0
            for k in range(rows.shape[1]):
                total += abs(rows[i, k] - candidates[j, k])
            distances[i, j] = total


@kernel
def _add(
    rows: np.ndarray,
    candidates: np.ndarray,
    distances: np.ndarray,
    reach: np.ndarray,
    count: int,
    weight: float,
    scores: np.ndarray,
) -> None:
    """Add `weight` times each row's differences to its `count` neighbours, the farthest of which is at `reach`."""
    for i in range(len(rows)):
        inner, outer = reach[i] * (1 - _TIE), reach[i] * (1 + _TIE)
        nearer = within = 0
        for j in range(len(candidates)):
            nearer += distances[i, j] < inner
            within += distances[i, j] <= outer
        tied = weight * (count - nearer) / (within - nearer)
        for j in range(len(candidates)):
            if distances[i, j] <= outer:
                share = weight if distances[i, j] < inner else tied
                for k in range(len(scores)):
                    scores[k] += share * abs(rows[i, k] - candidates[j, k])
