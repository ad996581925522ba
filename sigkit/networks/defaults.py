"""Training settings that follow from a problem's size and noise, so that none needs tuning."""

import math

import numpy as np

from .losses import Loss, SquaredError
from .trainers import Adam, Trainer

_PILOT_ROWS = 200


def default_trainer(rows: int) -> Trainer:
    """Annealed Adam, with batches that grow with the table."""
    return Adam(batch=32 if rows < 1000 else 64 if rows < 10_000 else 128)


def default_epochs(rows: int) -> int:
    """A small table needs more passes to get the same number of updates."""
    return int(np.clip(6000 / math.sqrt(rows), 100, 600))


def default_alpha(loss: Loss, x: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> float:
    """The weight penalty against the summed loss, for scaled rows and targets.

    It stands for a Gaussian prior on the weights. Cross-entropy is a log-likelihood as it is, while squared
    error is one only when divided by the noise variance: so exact data is fitted closely, and noisy data smoothly.
    """
    if not isinstance(loss, SquaredError):
        return 0.5
    sample = rng.permutation(len(x))[:_PILOT_ROWS]
    return 5 * _noise_variance(x[sample].astype(np.float64), targets[sample].astype(np.float64))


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
