"""The networks as scikit-learn estimators."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.checks import fits_in_memory, number, one_of, whole_number
from ..core.errors import InputError
from .defaults import default_epochs, default_hidden, default_penalty, default_trainer
from .layers import STOP, Dense, Layer, Morlet, make_plan
from .losses import BinaryCrossEntropy, CrossEntropy, Loss, SquaredError
from .network import Network, Scaling, require_finite
from .problem import Problem
from .rows import balance, distinct, held_out
from .trainers import Trainer
from .training import train

_FLOATS = [np.float64, np.float32]
RowFunction = Callable[[np.ndarray], np.ndarray]


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """Raise scikit-learn's refusals as sigkit's own, on one line."""
    try:
        yield
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from error


def _generator(seed: int | np.random.RandomState | None) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31))
    return np.random.default_rng(None if seed is None else whole_number("random_state", seed, least=0))


class NetworkEstimator(BaseEstimator):
    """What all the estimators share. A subclass chooses the hidden layers, the targets and the loss."""

    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        *,
        activation: str = "tanh",
        trainer: Trainer | None = None,
        alpha: float | None = None,
        max_epochs: int | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.15,
        patience: int = 20,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.trainer = trainer
        self.alpha = alpha
        self.max_epochs = max_epochs
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.random_state = random_state

    def _hidden_layers(self, sizes: list[int]) -> list[Layer]:
        return [Dense(units, self.activation) for units in sizes]

    def _check_parameters(self) -> None:
        if not isinstance(self.trainer, Trainer | None):
            raise InputError(f"trainer must be one such as Adam() or LevenbergMarquardt(), not {self.trainer!r}")
        if self.alpha is not None:
            number("alpha", self.alpha, least=0)
        if self.max_epochs is not None:
            whole_number("max_epochs", self.max_epochs)
        one_of("early_stopping", self.early_stopping, (False, True))
        number("validation_fraction", self.validation_fraction, above=0, below=1)
        whole_number("patience", self.patience)

    def _layers(self, inputs: int, outputs: int, loss: Loss) -> tuple[Layer, ...]:
        hidden = default_hidden(self.trainer, loss) if self.hidden is None else self.hidden
        sizes = [whole_number("each size in hidden", units) for units in np.atleast_1d(hidden).tolist()]
        layers = (*self._hidden_layers(sizes), Dense(outputs, "identity"))
        size = int(make_plan(layers, inputs)[-1, STOP])
        fits_in_memory(f"training {size:,} parameters", 80 * size, "use fewer hidden units")
        return layers

    def _training_rows(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[np.ndarray, ...]:
        self._check_parameters()
        with _as_input_errors():
            x, targets = validate_data(self, X, y, dtype=_FLOATS, multi_output=True, ensure_all_finite=False)
            require_finite(x)
            if sample_weight is None:
                return x, targets, np.ones(len(x))
            weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != (len(x),) or (weights < 0).any():
            raise InputError(f"sample_weight must hold one number of at least 0 for each of the {len(x)} rows")
        return x, targets, weights

    def _fit(self, x: np.ndarray, targets: np.ndarray, weights: np.ndarray, loss: Loss) -> None:
        x, targets, weights = distinct(x, targets, weights)
        layers = self._layers(x.shape[1], targets.shape[1], loss)
        rng = _generator(self.random_state)
        continuous = isinstance(loss, SquaredError)
        # Outliers should not sway a boundary, whereas a curve has to follow its inputs all the way out.
        inputs = Scaling.of(x, weights, soften=not continuous)
        outputs = Scaling.of(targets, weights) if continuous else Scaling.none(targets.shape[1])
        network = Network.start(layers, x, inputs, outputs, loss, rng)
        validation = None
        if self.early_stopping:
            held = held_out(np.zeros((len(x), 1)) if continuous else targets, self.validation_fraction, rng)
            validation = Problem(network, x[held], targets[held], weights[held])
            x, targets, weights = x[~held], targets[~held], weights[~held]
        problem = Problem(network, x, targets, weights)
        # Weights count rows, but shares that sum to one must not make the table seem a single row.
        rows = max(len(x), weights.sum())
        penalty = default_penalty(problem, rows, rng) if self.alpha is None else None
        problem.penalise(penalty(math.inf) if penalty else (self.alpha or 0) / rows)
        trainer, epochs = self.trainer or default_trainer(problem), self.max_epochs or default_epochs(len(x))
        self.network_, self.history_ = train(problem, trainer, epochs, rng, validation, self.patience, penalty)
        self.trainer_, self.alpha_, self.n_iter_ = trainer, problem.penalty * rows, len(self.history_.loss)

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "network_")
        with _as_input_errors():
            x = validate_data(self, X, dtype=_FLOATS, reset=False, ensure_all_finite=False)
        return self.network_.predict(x)

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        """A prediction for each row of `X`, in the form of the training targets."""
        return self._decide(self._outputs(X))

    def compiled(self, method: str = "predict") -> RowFunction:
        """`method` as a function of a finite 2-D float array, without scikit-learn's checks. `Predict` uses it."""
        check_is_fitted(self, "network_")
        one_of("method", method, [name for name in ("predict", "predict_proba") if hasattr(self, name)])
        fitted = copy(self)  # so that a later fit does not change a running stream
        apply, decide = fitted.network_.apply, fitted._decide
        return apply if method == "predict_proba" else lambda rows: decide(apply(rows))


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """A softmax over the classes, or one logistic output for each column of a 0/1 target."""

    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        *,
        activation: str = "tanh",
        trainer: Trainer | None = None,
        alpha: float | None = None,
        max_epochs: int | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.15,
        patience: int = 20,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            hidden,
            activation=activation,
            trainer=trainer,
            alpha=alpha,
            max_epochs=max_epochs,
            early_stopping=early_stopping,
            validation_fraction=validation_fraction,
            patience=patience,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on rows `(n, features)` and labels `(n,)`, or indicators `(n, labels)` of 0 and 1."""
        x, labels, weights = self._training_rows(X, y, sample_weight)
        loss: Loss
        if is_multilabel(labels):
            if not np.isin(labels, (0, 1)).all():
                raise InputError("a target of several columns must hold only 0 and 1, one column for each label")
            classes, targets, loss = np.arange(labels.shape[1]), labels > 0, BinaryCrossEntropy()
        else:
            with _as_input_errors():
                labels = column_or_1d(labels, warn=True)
                check_classification_targets(labels)
            classes, codes = np.unique(labels, return_inverse=True)
            targets, loss = codes[:, None] == np.arange(len(classes)), CrossEntropy()
        self._fit(x, targets.astype(x.dtype), balance(self.class_weight, classes, targets, weights), loss)
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities `(n, classes)` in the order of `classes_`."""
        return self._outputs(X)

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        if self.network_.loss.kind == BinaryCrossEntropy.kind:
            return (outputs > 0.5).astype(int)
        return self.classes_[outputs.argmax(1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """Linear outputs, trained on squared error."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on rows `(n, features)` and targets `(n,)` or `(n, outputs)`, each in any unit."""
        x, values, weights = self._training_rows(X, y, sample_weight)
        with _as_input_errors():
            values = check_array(values, ensure_2d=False, dtype=_FLOATS, input_name="y")
        self._fit(x, values.reshape(len(x), -1), weights, SquaredError())
        self.target_ndim_ = values.ndim
        return self

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] if self.target_ndim_ == 1 else outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class _MorletFirst(NetworkEstimator):
    def _hidden_layers(self, sizes: list[int]) -> list[Layer]:
        if not sizes:
            raise InputError("a wavelet network needs a size in hidden for its layer of wavelets, such as (32,)")
        return [Morlet(sizes[0]), *super()._hidden_layers(sizes[1:])]


class BPClassifier(NetworkClassifier):
    """A back-propagation network that classifies. It scales its own inputs.

    Args:
        hidden: The number of units in each hidden layer; by default one layer, as wide as suits the trainer.
        activation: `"tanh"`, `"logistic"`, `"relu"` or `"identity"`.
        trainer: `Adam(...)`, `Momentum(...)` or `LevenbergMarquardt(...)`; by default chosen from the table's size.
        alpha: The weight penalty, against the loss summed over the rows; by default chosen from the data.
        max_epochs: Passes over the rows; by default chosen from the table's size.
        early_stopping: Hold some rows out, stop when their loss stops falling, and keep the best epoch.
        validation_fraction: The share of each class that is held out.
        patience: Epochs to wait for a lower loss on those rows.
        class_weight: `"balanced"`, or a weight for each label.
        random_state: One seed gives one model.

    Attributes:
        network_: The fitted `Network`.
        history_: The `History` of its training, which took `n_iter_` epochs with `trainer_` and `alpha_`.

    Example:
        >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10, ["same", "differ", "differ", "same"] * 10
        >>> BPClassifier(random_state=0).fit(x, y).predict([[1, 0], [1, 1]]).tolist()
        ['differ', 'same']
    """


class BPRegressor(NetworkRegressor):
    """A back-propagation network that predicts numbers. It scales its own inputs and targets.

    The arguments and attributes are `BPClassifier`'s, without `class_weight`.

    Example:
        >>> x = np.linspace(-3, 3, 100)[:, None]
        >>> BPRegressor(random_state=0).fit(x, x[:, 0] ** 2).predict([[2.0]]).round(1)
        array([4.])
    """


class WaveletNetClassifier(_MorletFirst, NetworkClassifier):
    """A classifier whose first hidden layer is of `Morlet` wavelets; any further ones are ordinary.

    The arguments and attributes are `BPClassifier`'s. `activation` applies from the second hidden layer on.

    Example:
        >>> x = np.linspace(-3, 3, 100)[:, None]
        >>> WaveletNetClassifier(random_state=0).fit(x, abs(x[:, 0]) < 1).predict([[-2], [0], [2]])
        array([False,  True, False])
    """


class WaveletNetRegressor(_MorletFirst, NetworkRegressor):
    """A regressor whose first hidden layer is of `Morlet` wavelets; any further ones are ordinary.

    The arguments and attributes are `BPRegressor`'s. `activation` applies from the second hidden layer on.

    Example:
        >>> x = np.linspace(-3, 3, 100)[:, None]
        >>> WaveletNetRegressor(random_state=0).fit(x, np.cos(3 * x[:, 0])).predict([[0.0]]).round(1)
        array([1.])
    """
