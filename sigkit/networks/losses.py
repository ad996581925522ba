"""Losses: how the last layer's outputs become predictions, and what a wrong one costs.

A new loss is a `Loss` subclass and a branch in `measure`, and in `link` if it has one.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.compiled import kernel
from .elementary import exp

SQUARED, SOFTMAX, BERNOULLI = range(3)
_LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class Loss(ABC):
    """The cost of one row's outputs, given its targets."""

    kind: ClassVar[int]
    #: Columns of targets beyond one for each output.
    notes: ClassVar[int] = 0

    @abstractmethod
    def curvature_root(self, predicted: np.ndarray) -> np.ndarray:
        """For each row a matrix `R` such that `RᵀR` is the loss's Hessian by the outputs, for Levenberg–Marquardt."""


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the sum of squared errors."""

    kind = SQUARED

    def curvature_root(self, predicted: np.ndarray) -> np.ndarray:
        return np.ones_like(predicted)[:, :, None] * np.eye(predicted.shape[1])


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """For one class out of several: the predictions are a softmax, and sum to one."""

    kind = SOFTMAX

    def curvature_root(self, predicted: np.ndarray) -> np.ndarray:
        return np.sqrt(predicted)[:, :, None] * (np.eye(predicted.shape[1]) - predicted[:, None, :])


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """For labels that can occur together: each prediction is its own logistic probability."""

    kind = BERNOULLI

    def curvature_root(self, predicted: np.ndarray) -> np.ndarray:
        return np.sqrt(predicted * (1 - predicted))[:, :, None] * np.eye(predicted.shape[1])


@kernel
def link(kind: int, value: np.ndarray, spare: np.ndarray) -> None:
    """Turn outputs `(outputs, rows)` into predictions in place. `spare` is a line to work in."""
    outputs, rows = value.shape
    if kind == BERNOULLI:
        for k in range(outputs):
            for row in range(rows):
                value[k, row] = 1 / (1 + exp(-1.0 * value[k, row]))
    elif kind == SOFTMAX:
        for k in range(outputs):
            for row in range(rows):
                spare[row] = value[k, row] if k == 0 or value[k, row] > spare[row] else spare[row]
        for k in range(outputs):
            for row in range(rows):
                value[k, row] = exp(1.0 * (value[k, row] - spare[row]))
        for k in range(outputs):
            for row in range(rows):
                spare[row] = value[k, row] if k == 0 else spare[row] + value[k, row]
        for k in range(outputs):
            for row in range(rows):
                value[k, row] /= spare[row]


@kernel
def measure(kind: int, predicted: np.ndarray, targets: np.ndarray, weights: np.ndarray, delta: np.ndarray) -> float:
    """The weighted sum of a batch's losses. Its derivative by the outputs, before the link, goes to `delta`."""
    total = 0.0
    for k in range(len(predicted)):
        for row in range(len(weights)):
            delta[k, row] = weights[row] * (predicted[k, row] - targets[k, row])
        if kind == SQUARED:
            for row in range(len(weights)):
                total += 0.5 * delta[k, row] * (predicted[k, row] - targets[k, row])
        else:
            for row in range(len(weights)):
                p, target = predicted[k, row], targets[k, row]
                if target > 0:
                    total -= weights[row] * target * math.log(p + _LEAST_PROBABILITY)
                if kind == BERNOULLI and target < 1:
                    total -= weights[row] * (1 - target) * math.log(max(1.0 - p, _LEAST_PROBABILITY))
    return total
