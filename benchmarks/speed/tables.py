"""Selecting features, validating sensors and tuning. ReliefF and skrebate get the same neighbours, and so scores."""

from functools import partial

import numpy as np

import sigkit
from benchmarks.floors import copy, operations
from benchmarks.speed.networks import LEARNT, fit, table
from benchmarks.timing import Case, Subject


def _relief_pair(kept):
    import skrebate

    return [kind(kept, n_neighbors=10) for kind in (sigkit.features.ReliefF, skrebate.ReliefF)]


def _relief(load):
    """It compares every pair of rows, so ten times the rows is a hundred times the work."""
    x, curves = table(load.rows, load.channels, load.dtype)
    y = curves[:, 0] > 0
    ours, peer = (partial(model.fit, x, y) for model in _relief_pair(5))
    yield Case("fit", ours, {"skrebate": peer}, 2, len(x), operations(len(x) * x.size // 2, np.dtype(float)))
    ours, peer = (partial(model.fit(x[:100], y[:100]).transform, x) for model in _relief_pair(5))
    yield Case("transform", ours, {"skrebate": peer}, 2, len(x), copy(x, x[:, :5]))


def _validator(load):
    """Sensors that follow three hidden quantities through curves. One reading in a hundred rows is wrong."""
    from sklearn.mixture import GaussianMixture

    rng = np.random.default_rng(0)
    clean = np.tanh(rng.uniform(-1, 1, (load.rows, 3)) @ rng.normal(0, 0.7, (3, load.channels)))
    x = (clean + rng.normal(0, 0.01, clean.shape)).astype(load.dtype)
    model = sigkit.diagnosis.SensorValidator().fit(x[:LEARNT])
    states = len(model.model_.heights)
    mixture = GaussianMixture(max(1, states // 10), max_iter=12, random_state=0)
    floor = {"one of its mixtures": partial(fit, mixture, x[:20_000])}
    yield Case("fit", partial(sigkit.diagnosis.SensorValidator().fit, x), {}, units=len(x), floors=floor)
    faulty = x.copy()
    faulty[::100, 0] += 1
    floor = operations(states * x.size * load.channels, np.dtype(float))
    yield Case("transform", partial(model.transform, faulty), {}, units=len(x), floors=floor)


def _search(load):
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold

    x, y = table(load.rows, load.channels, load.dtype)
    grid = {"alpha": [0.1, 1, 10], "fit_intercept": [True, False], "solver": ["cholesky", "lsqr", "sparse_cg"]}
    search = sigkit.optimize.OrthogonalSearchCV(Ridge(), grid, cv=3).fit(x, y)
    runs, folds = search.cv_results_["params"], list(KFold(3).split(x))

    def fits():
        return [Ridge(**run).fit(x[seen], y[seen]).score(x[held], y[held]) for run in runs for seen, held in folds]

    yield Case("fit", partial(search.fit, x, y), {}, units=len(x), floors={"its fits and scores": fits})
    floor = {"the best model's predict": partial(search.best_estimator_.predict, x)}
    yield Case("predict", partial(search.predict, x), {}, units=len(x), floors=floor)


SUBJECTS = [
    Subject("ReliefF", _relief, usual=1000, tiny=100, few=40, many=400),
    Subject("SensorValidator", _validator, usual=1000, tiny=100, few=8, many=32),
    Subject("OrthogonalSearchCV", _search, usual=5000, tiny=100, few=20, many=200),
]


def cases():
    from benchmarks.quality.relief import turbine

    x, y = turbine(0, rows=2000)
    ours, peer = (partial(model.fit, x, y) for model in _relief_pair(50))
    yield Case("ReliefF, 2,000 × 140", ours, {"skrebate": peer}, target=10, units=len(x))
