from itertools import combinations

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import sigkit
from sigkit import InputError
from sigkit.networks import BPRegressor
from sigkit.optimize import OrthogonalSearchCV, orthogonal_array
from sigkit.plot import range_chart

X = np.arange(12.0)[:, None]


class Additive(BaseEstimator):
    def __init__(self, a=0, b=0, c=0):
        self.a, self.b, self.c = a, b, c

    def fit(self, x, y=None):
        if self.a < 0:
            raise ValueError("a is negative")
        return self

    def score(self, x, y=None):
        return self.a + 10 * self.b - 0.1 * self.c + x[0, 0]


@pytest.mark.parametrize(
    ("factors", "levels", "runs"),
    [(3, 2, 4), (7, 2, 8), (4, 3, 9), (15, 2, 16), (5, 4, 16), (6, 5, 25), (13, 3, 27), (9, 4, 64)],
)
def test_any_two_columns_hold_every_pair_of_levels_equally_often(factors, levels, runs):
    array = orthogonal_array(factors, levels)
    assert array.shape == (runs, factors)
    for first, second in combinations(array.T, 2):
        assert np.bincount(first * levels + second).tolist() == [runs // levels**2] * levels**2


def test_ranges_are_the_true_effects_and_the_untried_best_is_confirmed_on_the_same_folds():
    grid = {"a": [0, 1, 2], "b": [0, 1, 2], "c": [0, 1, 2]}
    search = OrthogonalSearchCV(Additive(), grid, cv=KFold(2, shuffle=True, random_state=np.random.RandomState(0))).fit(
        X
    )
    effects, scores = search.range_table_.effects, search.cv_results_["mean_test_score"]
    assert [(one.factor, round(one.range, 9), one.best) for one in effects] == [
        ("b", 20, 2),
        ("a", 2, 2),
        ("c", 0.2, 0),
    ]
    assert (search.best_params_, search.best_index_) == ({"a": 2, "b": 2, "c": 0}, 9)
    assert scores[9] - scores[0] == pytest.approx(22)
    np.testing.assert_allclose(range_chart(search).lines[0].get_ydata(), effects[0].means)


@pytest.mark.filterwarnings("ignore")
def test_unequal_levels_and_failing_runs_are_handled():
    search = OrthogonalSearchCV(Additive(), {"a": [-1, 1], "b": range(6), "c": [3]}, cv=2).fit(X)
    assert search.best_params_ == {"a": 1, "b": 5, "c": 3}
    assert len(search.cv_results_["params"]) == 12


def test_time_is_traded_against_score():
    search = OrthogonalSearchCV(Additive(), {"a": [0, 1, 2]}, cv=2).fit(X)
    results = {"mean_test_score": [0, 0.9, 1], "mean_fit_time": [1, 2, 11]}
    chosen = [search.set_params(time_weight=w)._select_best_index(True, "score", results) for w in (0, 0.5, 1)]
    assert chosen == [2, 1, 0]


def test_the_table_and_the_best_network_can_be_saved(tmp_path):
    search = OrthogonalSearchCV(BPRegressor(max_epochs=2), {"hidden": [2, 3]}, cv=2).fit(X, X[:, 0])
    sigkit.save((search.range_table_, search.best_estimator_), tmp_path / "saved")
    table, model = sigkit.load(tmp_path / "saved")
    assert table == search.range_table_
    np.testing.assert_array_equal(model.predict(X), search.predict(X))


@pytest.mark.parametrize("grid", [{}, [{"a": [1]}], {"a": 1}, {"a": []}, {"a": "12"}, {"a": range(14)}], ids=str)
def test_impossible_grids_are_refused(grid):
    with pytest.raises(InputError):
        OrthogonalSearchCV(Additive(), grid).fit(X)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([OrthogonalSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2, error_score="raise")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
