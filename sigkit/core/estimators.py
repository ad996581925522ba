"""Checking the tables that estimators are given, by scikit-learn's rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .errors import InputError

FLOATS = [np.dtype(np.float64), np.dtype(np.float32)]


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise scikit-learn's refusals as sigkit's own, on one line."""
    try:
        yield
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from error


def is_ready(model: Any, X: object, fitted: str) -> bool:
    """Whether scikit-learn's checks, which take as long as a thousand rows do, would find nothing but NaN in `X`."""
    return (
        type(X) is np.ndarray
        and X.dtype in FLOATS
        and hasattr(model, fitted)
        and X.shape[1:] == (model.n_features_in_,)
        and len(X) > 0
        and not hasattr(model, "feature_names_in_")
    )


def rows_for(model: Any, X: Any, fitted: str) -> np.ndarray:
    """`X` as floats with the columns of `model`, which has the attribute `fitted` once it is. NaN is let through."""
    if is_ready(model, X, fitted):
        return X
    from sklearn.utils.validation import check_is_fitted, validate_data

    check_is_fitted(model, fitted)
    with as_input_errors():
        return validate_data(model, X, dtype=FLOATS, reset=False, ensure_all_finite=False)
