import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import sigkit
from benchmarks.quality.survival import clinical
from sigkit import InputError, Predict
from sigkit.networks import Adam, Ensemble, LevenbergMarquardt
from sigkit.prognosis import CoxNetwork, HazardNetwork, concordance_index

both = pytest.mark.parametrize("kind", [CoxNetwork, HazardNetwork])


def censor(rng, lives, scale):
    ends = rng.exponential(scale, len(lives))
    return np.c_[np.minimum(lives, ends), lives < ends]


@parametrize_with_checks([CoxNetwork(4, max_epochs=10), HazardNetwork(4, max_epochs=10)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_concordance_counts_every_comparable_pair_with_ties_and_weights(rng):
    times, events, risk, weights = rng.integers([[8], [2], [5], [3]], size=(4, 200))
    first = (events[:, None] == 1) & ((times[:, None] < times) | ((times[:, None] == times) & (events == 0)))
    pairs = first * np.outer(weights, weights)
    expected = np.sum(pairs * (1 + np.sign(risk[:, None] - risk)) / 2) / pairs.sum()
    assert concordance_index(np.c_[times, events], risk, weights) == pytest.approx(expected)
    records = np.rec.fromarrays([events > 0, times])
    assert concordance_index(records, risk, weights) == pytest.approx(expected)


@pytest.mark.parametrize("trainer", [None, LevenbergMarquardt(), Adam(0.05)], ids=repr)
def test_without_hidden_units_it_is_cox_regression(rng, trainer):
    lifelines, pandas = pytest.importorskip("lifelines"), pytest.importorskip("pandas")
    x = rng.normal(size=(200, 2))
    y = censor(rng, rng.exponential(np.exp(-x @ [1, -0.5])), 2)
    scaling = sigkit.networks.Scaling.none(2)
    model = CoxNetwork((), trainer=trainer, alpha=0, scaling=scaling, random_state=0).fit(x, y)
    table = pandas.DataFrame(np.c_[x, y], columns=list("abte"))
    peer = lifelines.CoxPHFitter().fit(table, "t", "e")
    np.testing.assert_allclose(model.network_.parameters[:2], peer.params_, atol=2e-3)
    np.testing.assert_allclose(
        model.predict_survival(x, model.times_), peer.predict_survival_function(table).T, atol=2e-3
    )


@both
@pytest.mark.parametrize("early_stopping", [False, True])
def test_finds_a_risk_that_is_highest_at_both_ends_and_its_true_lives(rng, kind, early_stopping):
    x = rng.uniform(-1.5, 1.5, (1500, 1))
    scale = np.exp(-(x[:, 0] ** 2))
    y = censor(rng, scale * rng.weibull(2, 1500), 1.5)
    model = kind(early_stopping=early_stopping, random_state=0).fit(x * 1e9, y)
    assert model.score(x * 1e9, y) > concordance_index(y, -scale) - 0.01
    truth = np.exp(-np.array([1, 0, 1])) * np.sqrt(np.log(2))
    np.testing.assert_allclose(model.predict_life([[-1e9], [0], [1e9]]), truth, rtol=0.15)


@both
@pytest.mark.parametrize("quantile", [0.1, 0.5])
def test_a_life_is_where_the_survival_curve_crosses_its_level(rng, kind, quantile):
    x = rng.normal(size=(120, 1))
    model = kind(4, random_state=0).fit(x, censor(rng, np.exp(2 * x[:, 0]) * rng.exponential(size=120), 1))
    lives, level = model.predict_life(x, quantile), 1 - quantile
    known = np.isfinite(lives)
    before, after = (model.predict_survival(x[known], lives[known] * by).diagonal() for by in (1 - 1e-6, 1 + 1e-6))
    assert known.sum() > 30 and (before > level).all() and (after <= level).all()
    assert np.array_equal(~known, model.predict_survival(x, [1e9])[:, 0] > level)


def test_hazard_network_lets_survival_curves_cross(rng):
    wearing = np.arange(2000) % 2
    y = censor(rng, rng.weibull(np.where(wearing, 4, 0.7)), 4)
    times = np.array([0.3, 0.7, 1.5])
    curves = HazardNetwork(random_state=0).fit(wearing[:, None], y).predict_survival([[0], [1]], times)
    np.testing.assert_allclose(curves, np.exp(-(times ** np.array([[0.7], [4]]))), atol=0.08)


@both
def test_saved_streamed_and_averaged_models_agree(rng, kind, tmp_path):
    x = rng.normal(size=(80, 2))
    y = censor(rng, np.exp(x[:, 0]), 2)
    ensemble = Ensemble(kind(4), 2, random_state=0).fit(x, y)
    sigkit.save(ensemble, tmp_path / "model")
    loaded = sigkit.load(tmp_path / "model")
    np.testing.assert_allclose(Predict(loaded).run(x), ensemble.predict(x))
    np.testing.assert_array_equal(loaded.estimators_[0].predict_life(x), ensemble.estimators_[0].predict_life(x))
    assert loaded.score(x, y) > 0.9


@both
@pytest.mark.parametrize("y", [[[1, 5], [0, 7]], [[5, 0], [7, 0]], [[-1, 1], [7, 1]], [[np.nan, 1], [7, 1]]], ids=str)
def test_swapped_columns_no_failures_and_impossible_times_are_refused(kind, y):
    with pytest.raises(InputError):
        kind().fit([[0], [1]], y)


@both
@pytest.mark.parametrize(("table", "cox"), [(("gbsg2", "time", "cens"), 0.675), (("rossi", "week", "arrest"), 0.621)])
def test_defaults_are_as_good_as_cox_on_public_tables(data, kind, table, cox):
    x, y, folds = clinical(*table)
    assert cross_val_score(kind(random_state=0), x, y, cv=folds).mean() > cox - 0.005
