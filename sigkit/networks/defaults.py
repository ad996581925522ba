"""Training settings that follow from a problem's size and noise, so that none needs tuning."""

import math
from collections.abc import Callable

import numpy as np

from .layers import Morlet
from .losses import Loss, SquaredError
from .problem import Problem
from .trainers import Adam, Trainer

# Chosen on simulated problems and on validation rows of public tables.
_CLASS_PENALTY, _CURVE_PENALTY, _DROPOUT = 0.006, 0.7, 0.4
_MORLET_DROPOUT = 0.7  # a wavelet has more bends than tanh with which to learn rows by heart
_PILOT_ROWS = 200


def default_hidden(trainer: Trainer | None, loss: Loss) -> int:
    """Wide, since the penalty removes spare units; but searches and Levenberg–Marquardt pay dearly for width."""
    if trainer is not None and trainer.needs_few_parameters:
        return 16
    return 128 if isinstance(loss, SquaredError) else 256  # dropout needs spare units


def default_trainer(problem: Problem) -> Trainer:
    """Annealed Adam, with steadier steps on larger tables. Dropout would blur a curve, so only classifiers get it."""
    rate, batch = (0.01, 32) if problem.rows < 1000 else (0.01, 64) if problem.rows < 10_000 else (0.005, 128)
    most = _MORLET_DROPOUT if isinstance(problem.network.layers[0], Morlet) else _DROPOUT
    dropout = 0.0 if isinstance(problem.network.loss, SquaredError) else round(most * freedom(problem), 2)
    return Adam(rate, batch, dropout=dropout)


def default_epochs(rows: int) -> int:
    """A small table needs more passes to get enough updates."""
    return int(np.clip(6000 / math.sqrt(rows), 100, 600))


def default_penalty(problem: Problem, rows: float, rng: np.random.Generator) -> Callable[[float], float]:
    """The weight penalty as a function of the mean training loss, for a table that counts as `rows` rows.

    Decay on both sides of a hidden unit acts as a lasso on the units, so it takes the lasso's rate: the noise's
    deviation over the root of the rows. Exact data is then fitted closely, and noisy data smoothly.
    """
    if not isinstance(problem.network.loss, SquaredError):
        # With few rows an input, any labels can be separated; the second term keeps the probabilities modest there.
        separable = problem.x.shape[1] / (problem.x.shape[1] + rows)
        return lambda loss: freedom(problem) * (_CLASS_PENALTY / math.sqrt(rows) + separable / rows)
    sample = rng.permutation(problem.rows)[:_PILOT_ROWS]
    pilot = _noise_variance(problem.x[sample].astype(np.float64), problem.targets[sample].astype(np.float64))
    # The training error tells the noise better, but only where there are too many rows to learn by heart.
    unfitted = problem.outputs - problem.size / (2 * problem.rows)

    def penalty(loss: float) -> float:
        variance = min(pilot, 2 * max(loss, 0) / unfitted) if unfitted > 0 else pilot
        return _CURVE_PENALTY * freedom(problem) * math.sqrt(variance / rows)

    return penalty


def freedom(problem: Problem) -> float:
    """From 0 to 1: more inputs give a unit more directions in which to fit noise, so it needs more restraint."""
    inputs = problem.x.shape[1]
    return inputs / (inputs + 10)


def _noise_variance(x: np.ndarray, targets: np.ndarray) -> float:
    """The least leave-one-out error of kernel ridge regression, which has a closed form for every ridge."""
    products = x @ x.T / x.shape[1]
    distances = np.diag(products)[:, None] + np.diag(products) - 2 * products
    ridges = np.logspace(-8, 2, 11)
    least = 1.0
    for width in (0.5, 16):
        powers, modes = np.linalg.eigh(np.exp(-distances / width))
        inverses = 1 / (np.maximum(powers, 0)[:, None] + ridges)
        leverages, projected = modes**2 @ inverses, modes.T @ targets
        errors = [
            np.mean((modes @ (inverses[:, [k]] * projected) / leverages[:, [k]]) ** 2) for k in range(len(ridges))
        ]
        least = min(least, *errors)
    return float(least)
