"""A fitted Elman network as a block."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core import InputError, Predict, Spec
from ..core.stage import Rowwise, Stage


class _WithContext(Rowwise):
    state = ("context",)

    def __init__(self, spec: Spec, block: "Recurrent", order: list[int] | slice) -> None:
        function, self.context = block._function(), block.model.network_.rest()
        super().__init__(spec, lambda chunk: function(chunk.reshape(len(chunk), -1)[:, order], self.context))


@dataclass(frozen=True)
class Recurrent(Predict):
    """`Predict` for a fitted Elman network: its context is the stream's state.

    Example:
        >>> from sigkit.networks import ElmanRegressor
        >>> x = np.random.default_rng(0).normal(size=(300, 1))
        >>> live = Recurrent(ElmanRegressor(random_state=0).fit(x, np.append(0, x[:-1]))).stream()
        >>> _ = live.process([0.0, 0.0, 1.0])
        >>> live.process([0.0]).round(1)
        array([1.])
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not getattr(getattr(self.model, "network_", None), "recurrent", False):
            raise InputError(f"Recurrent takes one Elman network, not {type(self.model).__name__}; see Predict")

    def open(self, spec: Spec) -> Stage:
        return _WithContext(super().open(spec).spec, self, self.column_order(spec))

    def _function(self) -> Callable[..., np.ndarray]:
        return self.model._row_function(self.method)
