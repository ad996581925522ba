"""The source papers' comparisons of networks, trainers and searches, repeated over many seeds.

The papers' data is not public. These problems have the papers' sizes, and a seed draws both the data and the start.
"""

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GridSearchCV

from benchmarks.data import DATA
from benchmarks.quality.tables import day_ahead_load
from sigkit import networks as nn
from sigkit.optimize import OrthogonalSearchCV

SEEDS = range(20)
PLAIN = nn.Momentum(0.05, momentum=0, batch=None)
MOMENTUM = nn.Momentum(0.05, batch=None)


def show(title, trial, cases, seeds=SEEDS):
    print(f"{title}: median (quartiles), and seeds below the first row")
    first = None
    for name, case in cases.items():
        results = np.array([trial(case, seed) for seed in seeds], float)
        first = results if first is None else first
        low, middle, high = np.quantile(results, [0.25, 0.5, 0.75], method="inverted_cdf")
        print(f"  {name:22} {middle:.3g} ({low:.3g} to {high:.3g})  {(results < first).sum()}/{len(seeds)}", flush=True)


def epochs_to(error, model):
    """Epochs until the mean squared error of the scaled targets is this low; infinite if it never is."""
    reached = np.flatnonzero(2 * model.history_.loss / model.network_.layers[-1].units <= error)
    return reached[0] + 1 if len(reached) else np.inf


def turbocharger(seed):
    """Eight deviations from health and five severities, each state held for four readings: to train on, and to test."""
    rng = np.random.default_rng(seed)
    effects, states = rng.uniform(-1, 1, (5, 8)), np.vstack([np.zeros(5), 0.5 * np.eye(5), np.eye(5)])
    for _ in range(2):
        severity = np.repeat(states[rng.permutation(np.arange(33) % 11)], 4, axis=0)
        yield severity**1.3 @ effects + rng.normal(0, 0.02, (len(severity), 8)), severity


def severity_epochs(trainer, seed):
    settings = {"alpha": 0, "scaling": nn.Scaling.none(8), "max_epochs": 40 if trainer.needs_few_parameters else 2000}
    return epochs_to(
        0.01, nn.SeverityRegressor(12, trainer=trainer, random_state=seed, **settings).fit(*next(turbocharger(seed)))
    )


def severity_error(model, seed):
    known, (x, severity) = turbocharger(seed)
    found = model.set_params(scaling=nn.Scaling.none(8), random_state=seed).fit(*known).predict(x)
    return np.sqrt(np.mean((found - severity) ** 2))


def curve_epochs(error, most):
    def trial(trainer, seed):
        x, y = make_friedman1(60, 8, random_state=seed)
        return epochs_to(
            error, nn.BPRegressor(15, trainer=trainer, alpha=0, max_epochs=most, random_state=seed).fit(x, y)
        )

    return trial


def deep_epochs(case, seed):
    kind, trainer = case
    x, y = make_friedman1(200, 55, random_state=seed)
    return epochs_to(0.01, kind((112, 30), trainer=trainer, alpha=0, max_epochs=200, random_state=seed).fit(x, y))


def noisy_error(trainer, seed):
    (x, y), (new, truth) = make_friedman1(100, 5, noise=1, random_state=seed), make_friedman1(500, 5, random_state=99)
    model = nn.BPRegressor(15, trainer=trainer, alpha=0, max_epochs=80, random_state=seed).fit(x, y)
    return np.sqrt(np.mean((model.predict(new) - truth) ** 2))


def small_sample_error(model, seed):
    (x, y), (new, truth) = make_friedman1(20, 5, noise=1, random_state=seed), make_friedman1(500, 5, random_state=99)
    return np.sqrt(np.mean((model(seed).fit(x, y).predict(new) - truth) ** 2))


def schaffer(points):
    squares = (points**2).sum(axis=1)
    return 0.5 + (np.sin(np.sqrt(squares)) ** 2 - 0.5) / (1 + 0.001 * squares) ** 2


def rosenbrock(points):
    return 100 * (points[:, 1] - points[:, 0] ** 2) ** 2 + (1 - points[:, 0]) ** 2


def generations_to(function, reach):
    def trial(search, seed):
        found = search.minimize(function, [(-reach, reach)] * 2, 500, target=1e-5, vectorized=True, seed=seed)
        return len(found.history) if found.value <= 1e-5 else np.inf

    return trial


def load_error():
    x, y, year = day_ahead_load()

    def trial(trainer, seed):
        rows = np.random.default_rng(seed).choice(np.flatnonzero(year < 2014), 400, replace=False)
        model = nn.BPRegressor(10, trainer=trainer, max_epochs=400, random_state=seed).fit(x[rows], y[rows])
        return 100 * np.abs(model.predict(x[year == 2014]) / y[year == 2014] - 1).mean()

    return trial


def tuned_score(search, seed):
    x, y = make_friedman1(700, 5, noise=1, random_state=seed)
    grid = {"hidden": [2, 6, 18], "alpha": [0.01, 0.3, 3], "max_epochs": [10, 30, 90]}
    return search(nn.BPRegressor(random_state=seed), grid, cv=2).fit(x[:200], y[:200]).score(x[200:], y[200:])


def main():
    paper_lm = nn.LevenbergMarquardt(decrease=0.08, increase=8)
    show("BP 8-12-5, epochs to MSE 0.01", severity_epochs, {"momentum": MOMENTUM, "Levenberg–Marquardt": paper_lm})
    models = {
        "BP": nn.SeverityRegressor(12, trainer=paper_lm, max_epochs=32),
        "exact RBF": nn.RBFRegressor("exact", spread=1.2),
        "default RBF": nn.RBFRegressor(),
        "Elman": nn.ElmanRegressor(15, max_epochs=200),
    }
    show("Turbocharger, RMS error of severity", severity_error, models)
    rates = {
        "variable": nn.VariableRate(),
        "logarithmic": nn.LogarithmicRate(),
        "variable, one each": nn.VariableRate(each=True),
    }
    show("8-15-1, epochs to MSE 0.01", curve_epochs(0.01, 1000), rates | {"momentum": MOMENTUM, "plain BP": PLAIN})
    swarms = {"PSO": nn.PSO(), "mutating PSO": nn.MutatingPSO()}
    show("8-15-1, epochs to MSE 0.2", curve_epochs(0.2, 300), swarms | {"plain BP": PLAIN})
    searches = swarms | {"genetic": nn.Genetic()}
    show("Schaffer, generations to 1e-5", generations_to(schaffer, 100), searches, range(30))
    show("Rosenbrock, generations to 1e-5", generations_to(rosenbrock, 30), searches, range(30))
    steady = nn.Momentum(0.02, batch=None)
    deep = {"BP": (nn.BPRegressor, steady), "wavelet": (nn.WaveletNetRegressor, steady)}
    show("55-112-30-1, epochs to MSE 0.01", deep_epochs, deep)
    bayesian = {"Levenberg–Marquardt": nn.LevenbergMarquardt(), "Bayesian": nn.LevenbergMarquardt(bayesian=True)}
    show("100 noisy rows, RMS error", noisy_error, bayesian)
    few = {"BP": lambda seed: nn.BPRegressor(16, random_state=seed), "GRNN": lambda seed: nn.GRNN()}
    show("20 rows, RMS error", small_sample_error, few)
    show("Tuning, R² on new rows", tuned_score, {"grid of 27": GridSearchCV, "L9": OrthogonalSearchCV})
    if DATA.is_dir():
        starts = {"GA-BP": nn.Genetic(20), "PSO-BP": nn.PSO(20), "SA-BP": nn.Annealing(20)}
        hybrids = {name: nn.Then(search, MOMENTUM) for name, search in starts.items()}
        show("Day-ahead load from 400 rows, MAPE in %", load_error(), {"BP": MOMENTUM} | hybrids)


if __name__ == "__main__":
    main()
