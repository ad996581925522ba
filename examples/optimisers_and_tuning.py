"""Four searches on a function with many minima; then nine runs, not 27, tune a network."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_friedman1

from sigkit.networks import BPRegressor
from sigkit.optimize import PSO, Annealing, Genetic, MutatingPSO, OrthogonalSearchCV
from sigkit.plot import range_chart


def rastrigin(x):
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
for search in (PSO(), MutatingPSO(), Genetic(), Annealing()):
    found = search.minimize(rastrigin, [(-4, 6)] * 4, seed=0)
    print(f"{type(search).__name__:12} {found.value:.2g} at {found.x.round(2)}")
    left.semilogy(np.maximum(found.history, 1e-9), label=type(search).__name__)
left.set(title="Rastrigin's function in four dimensions", xlabel="generation", ylabel="lowest value")
left.legend()

grid = {"hidden": [2, 6, 18], "alpha": [0.01, 0.3, 3], "max_epochs": [20, 60, 180]}
tuned = OrthogonalSearchCV(BPRegressor(random_state=0), grid, cv=3).fit(*make_friedman1(300, noise=1, random_state=0))
print(tuned.range_table_, f"Best: {tuned.best_params_}, R² {tuned.best_score_:.3f}", sep="\n")
range_chart(tuned, right).set_title("Orthogonal tuning")
figure.savefig("optimisers_and_tuning.png")
