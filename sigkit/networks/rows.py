"""Preparing training rows: merging repeats, weighting classes, and holding some out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.checks import number
from ..core.errors import InputError


def nonzero(weights: np.ndarray) -> np.ndarray:
    """`weights`, unless they are all zero."""
    if not weights.any():
        raise InputError("every training or held-out row's weight is zero; give some a weight above zero")
    return weights


def distinct(x: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows that have weight, sorted, each with the summed weight of its copies.

    So a weight of two is exactly a repeated row, the rows' order does not matter, and no copy of a
    training row is held out for validation.
    """
    present = np.flatnonzero(nonzero(weights))
    table = np.ascontiguousarray(np.hstack([x, targets])[present])
    keys = table.view(f"V{table.shape[1] * table.itemsize}")[:, 0]  # sorts much faster than `axis=0`
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    return x[present[first]], targets[present[first]], np.bincount(copies, weights[present])


def balance(
    class_weight: Mapping[Any, float] | str | None, classes: np.ndarray, members: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`weights` times the mean weight of each row's classes, given by the indicators `members`.

    Rows with no label are a class of their own.
    """
    if class_weight is None:
        return weights
    members = np.column_stack([members, ~members.any(axis=1)])
    shares = members / members.sum(axis=1, keepdims=True)
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        if unknown and any(label not in class_weight for label in labels):  # else a fold merely lacks a class
            raise InputError(f"class_weight names {unknown}, which are not among the classes {labels}")
        factors = np.array([number("a class weight", class_weight.get(label, 1), least=0) for label in labels] + [1])
    elif class_weight == "balanced":
        totals = weights @ shares
        factors = np.divide(totals.sum(), totals * np.count_nonzero(totals), out=0 * totals, where=totals > 0)
    else:
        raise InputError(f"class_weight must be 'balanced', a dict from label to weight or None, not {class_weight!r}")
    return weights * (shares @ factors)


def held_out(strata: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of about `fraction` of each set of equal rows in `strata`. Every set keeps a row for training."""
    _, codes, sizes = np.unique(strata, axis=0, return_inverse=True, return_counts=True)
    held = np.zeros(len(strata), bool)
    for stratum in np.split(np.argsort(codes, axis=None, kind="stable"), np.cumsum(sizes)[:-1]):
        members = rng.permutation(stratum)
        held[members[: min(max(1, round(fraction * len(members))), len(members) - 1)]] = True
    if not held.any():
        raise InputError("there are too few rows to hold any out; set early_stopping=False")
    return held
