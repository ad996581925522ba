"""Trainers: values that say how to lower a problem's objective, one epoch at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.checks import number, whole_number
from ..core.errors import InputError
from .problem import ADAM, MOMENTUM, Problem

_MOST_PARAMETERS = 3000  # of Levenberg–Marquardt: one factorisation, which Ctrl-C cannot stop, stays under a second
_MOST_PRODUCTS = 1e12  # in one of its epochs


@dataclass(frozen=True)
class Trainer(ABC):
    """A way to train. It holds settings only, and knows nothing of layers, stopping or history."""

    @abstractmethod
    def epochs(self, problem: Problem, parameters: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[float]:
        """Improve `parameters` in place, yielding the objective after each of at most `count` epochs."""


@dataclass(frozen=True)
class Momentum(Trainer):
    """Back-propagation with momentum: `Δw = -rate ∇E + momentum Δw_before`.

    Args:
        rate: The learning rate, for the mean loss over scaled rows.
        momentum: From 0, plain gradient descent, to below 1.
        batch: Rows for each update, shuffled every epoch; None for all of them.
    """

    rate: float = 0.02
    momentum: float = 0.9
    batch: int | None = 32

    def __post_init__(self) -> None:
        number("rate", self.rate, above=0)
        number("momentum", self.momentum, least=0, below=1)
        if self.batch is not None:
            whole_number("batch", self.batch)

    def epochs(self, problem: Problem, parameters: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[float]:
        change, settings = np.zeros((1, problem.size), problem.dtype), np.array([self.rate, self.momentum], float)
        for _ in range(count):
            order = rng.permutation(problem.rows)
            yield problem.sweep(parameters, MOMENTUM, change, settings, order, self.batch or problem.rows)


@dataclass(frozen=True)
class Adam(Trainer):
    """Adam (Kingma and Ba, 2015): momentum, with each parameter's step divided by its gradient's RMS.

    Args:
        rate: The learning rate at the start.
        batch: Rows for each update, shuffled every epoch; None for all of them.
        beta1: The memory of the gradient's mean.
        beta2: The memory of its power.
        anneal: Lower the rate to zero along half a cosine over the epochs, so that the noise of the batches dies out.
        dropout: The share of hidden units silenced at random for each row, so that none relies on another.
    """

    rate: float = 0.01
    batch: int | None = 64
    beta1: float = 0.9
    beta2: float = 0.999
    anneal: bool = True
    dropout: float = 0.0

    def __post_init__(self) -> None:
        number("rate", self.rate, above=0)
        number("dropout", self.dropout, least=0, most=0.9)
        number("beta1", self.beta1, least=0, below=1)
        number("beta2", self.beta2, least=0, below=1)
        if self.batch is not None:
            whole_number("batch", self.batch)

    def epochs(self, problem: Problem, parameters: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[float]:
        moments, settings = (
            np.zeros((2, problem.size), problem.dtype),
            np.array([self.rate, self.beta1, self.beta2, 0.0]),
        )
        batch = self.batch or problem.rows
        masks = problem.dropout(self.dropout, batch, rng)
        for epoch in range(count):
            if self.anneal:
                settings[0] = self.rate * (1 + math.cos(math.pi * epoch / count)) / 2
            order = rng.permutation(problem.rows)
            yield problem.sweep(parameters, ADAM, moments, settings, order, batch, masks)


@dataclass(frozen=True)
class LevenbergMarquardt(Trainer):
    """Damped Gauss–Newton steps, `(JᵀJ + damping I) Δw = -∇E`, one an epoch. It ends when no step helps.

    It needs few epochs, and each costs `rows × outputs × parameters²`. It refuses more than 3,000
    parameters, or more than 10¹² such products.

    Args:
        damping: Its value at the start.
        decrease: The factor on the damping after a step that lowered the objective.
        increase: The factor after one that did not.
    """

    damping: float = 0.01
    decrease: float = 0.1
    increase: float = 10.0

    def __post_init__(self) -> None:
        number("damping", self.damping, above=0)
        number("decrease", self.decrease, above=0, below=1)
        number("increase", self.increase, above=1)

    def epochs(self, problem: Problem, parameters: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[float]:
        if problem.size > _MOST_PARAMETERS or problem.rows * problem.outputs * problem.size**2 > _MOST_PRODUCTS:
            raise InputError(
                f"{problem.size:,} parameters on {problem.rows:,} rows are too many for Levenberg–Marquardt; "
                "use fewer hidden units, or the default trainer"
            )
        damping = self.damping
        for _ in range(count):
            before, gradient = problem.gradient(parameters)
            curvature = np.diag(problem.decay.astype(np.float64))
            for slab in problem.jacobians(parameters):
                slab = slab.astype(np.float64, copy=False)
                curvature += slab.T @ slab
            while not (after := problem.value(trial := parameters - _solve(curvature, damping, gradient))) < before:
                damping *= self.increase
                if damping > 1e10:
                    yield before
                    return
            parameters[:] = trial
            damping = max(damping * self.decrease, 1e-12)
            yield after
            if before - after < 1e-9 * before:
                return


def _solve(curvature: np.ndarray, damping: float, gradient: np.ndarray) -> np.ndarray:
    """The damped step, or none where rounding has left the matrix indefinite."""
    from scipy.linalg import cho_factor, cho_solve

    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += damping
    try:
        return cho_solve(cho_factor(damped.T, overwrite_a=True, check_finite=False), gradient, check_finite=False)
    except np.linalg.LinAlgError:
        return np.zeros_like(gradient)
