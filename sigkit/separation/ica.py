"""Independent component analysis as a scikit-learn transformer."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.checks import fits_in_memory, number, one_of, whole_number
from ..core.errors import InputError, ShapeError
from ..core.signals import in_dtype, require_finite, require_time_first, working_dtype
from .infomax import Point
from .solvers import SOLVERS
from .whitening import centre, whitening

# A rough solution comes first. A long recording lends it only a random part, so that few passes cover it all.
_ROUGH_SHARE, _LEAST_ROUGH_SAMPLES, _ROUGH_TOLERANCE = 16, 4096, 1e-3


class ICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Separate an instantaneous mixture `(n, channels)` into independent sources, by extended infomax.

    Flat sources (gear tones) and peaky ones (impacts, speech) may share a mixture. Sources have zero
    mean and unit variance, come in order of the power they bring to the sensors, and are signed
    to reach their strongest sensor positively. `Predict(ica, "transform")` streams a fitted one.

    Args:
        n_components: Most sources to find; one a channel by default. Constant or dependent channels
            lower the number, with a warning.
        solver: `"newton"`, `"natural"` (natural gradient), `"gradient"` or `"stochastic"`.
            All minimise the same objective.
        max_iter: Most iterations.
        tol: Stop when no entry of the natural gradient is larger.
        random_state: Seed of the starting point and of the batches.

    Attributes:
        components_: `(sources, channels)`; the sources are `(x - mean_) @ components_.T`.
        mixing_: `(channels, sources)`; each source's amplitude at each sensor, in the sensor's unit.
        mean_: Mean of each channel.
        super_gaussian_: Whether each source was modelled as peaky.
        n_iter_: Iterations taken.

    Example:
        >>> tone, impacts = np.sin(0.3 * np.arange(5000)), np.random.default_rng(0).laplace(size=5000)
        >>> ica = ICA(random_state=0).fit(np.c_[tone + impacts, tone - 2 * impacts])
        >>> ica.super_gaussian_, (ica.mixing_[1] / ica.mixing_[0]).round()
        (array([ True, False]), array([-2.,  1.]))
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: str = "newton",
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn to unmix `X`, of shape `(n, channels)`."""
        one_of("solver", self.solver, SOLVERS)
        max_iter, tol = whole_number("max_iter", self.max_iter), number("tol", self.tol, above=0)
        with _as_input_error():
            x = validate_data(self, X, ensure_all_finite=False, ensure_min_samples=2)
            random = check_random_state(self.random_state)
        count, channels = x.shape
        require_time_first(count, channels)
        wanted = channels if self.n_components is None else self.n_components
        wanted = whole_number("n_components", wanted, 1, channels)
        fits_in_memory("ICA", 24 * x.size, "fit on a part of the recording, then transform the rest")

        centred, mean = centre(_finite(x))
        whiten, colour = whitening(centred, mean, x.dtype)
        if len(whiten) < wanted:
            warnings.warn(
                f"ICA finds {len(whiten)} sources, not {wanted}: some channels are constant, "
                "duplicated or a combination of others",
                stacklevel=2,
            )
        whiten, colour = whiten[:wanted], colour[:, :wanted]
        z = centred @ whiten.T

        start = np.linalg.qr(random.standard_normal((len(whiten), len(whiten))))[0]
        part = z
        if count >= _ROUGH_SHARE * _LEAST_ROUGH_SAMPLES:
            part = z.take(random.randint(count, size=count // _ROUGH_SHARE), axis=0)
        rough, first = self._solve(Point(part, start), random, _ROUGH_TOLERANCE, max_iter // 2)
        point, second = self._solve(rough.sharpened(z), random, tol, max_iter - first)
        self.n_iter_ = first + second
        if self.n_iter_ == max_iter:
            message = f"ICA had not settled after {max_iter} iterations; raise max_iter or lower n_components"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

        mixing = colour @ np.linalg.inv(point.unmixing)
        order = np.argsort(-np.square(mixing).sum(axis=0), kind="stable")
        polarity = np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(len(order))])
        self.mean_ = mean
        self.mixing_ = (mixing * polarity)[:, order]
        self.components_ = (polarity[:, None] * point.unmixing @ whiten)[order]
        self.super_gaussian_ = point.signs[order] > 0
        return self

    def _solve(self, point: Point, random: np.random.RandomState, tol: float, max_iter: int) -> tuple[Point, int]:
        steps, iterations = SOLVERS[self.solver](point, random), 0
        while iterations < max_iter and np.abs(point.gradient).max() > tol:
            better = next(steps, None)
            if better is None:
                break
            point, iterations = better, iterations + 1
        return point, iterations

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The sources in `X`, as `(n, sources)`."""
        check_is_fitted(self)
        with _as_input_error():
            x = validate_data(self, X, ensure_all_finite=False, reset=False)
        return self._unmix(_finite(x))

    def inverse_transform(self, X: ArrayLike, *, keep: Sequence[int] | None = None) -> np.ndarray:
        """What the sensors read, in their own units, from the sources `X`, or from those numbered in `keep` alone."""
        check_is_fitted(self)
        with _as_input_error():
            sources = _finite(check_array(X, ensure_all_finite=False))
        count = self._n_features_out
        if sources.shape[1] != count:
            raise ShapeError(f"this ICA has {count} sources, not {sources.shape[1]}; pass them all and use keep=")
        kept = slice(None) if keep is None else sorted({whole_number("keep", i, 0, count - 1) for i in keep})
        return (sources[:, kept] @ self.mixing_[:, kept].T + self.mean_).astype(sources.dtype, copy=False)

    def compiled(self, method: str) -> Callable[[np.ndarray], np.ndarray]:
        """`transform` without its checks, for `Predict`."""
        one_of("method", method, ("transform",))
        return self._unmix

    def _unmix(self, x: np.ndarray) -> np.ndarray:
        return ((x - self.mean_) @ self.components_.T).astype(x.dtype, copy=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _finite(x: np.ndarray) -> np.ndarray:
    name = "ICA takes no NaN or infinity, but the signal"
    rows = in_dtype(x, working_dtype(x.dtype))
    require_finite(rows, name)
    return rows


@contextmanager
def _as_input_error() -> Iterator[None]:
    """Give scikit-learn's refusals sigkit's class."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
