import subprocess
import sys
import tracemalloc

import numpy as np
import polars
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import sigkit
from benchmarks.quality.tables import steel_plates
from sigkit import InputError, Predict
from sigkit.core import Spec
from sigkit.networks import (
    GRNN,
    Adam,
    AutoAssociative,
    BPClassifier,
    BPRegressor,
    Competitive,
    Delta,
    ElmanClassifier,
    ElmanRegressor,
    Ensemble,
    Hebb,
    LevenbergMarquardt,
    Momentum,
    RBFClassifier,
    RBFRegressor,
    Scaling,
    SeverityRegressor,
    WaveletNetClassifier,
    WaveletNetRegressor,
)

CLASSIFIERS = [BPClassifier, WaveletNetClassifier]
REGRESSORS = [BPRegressor, WaveletNetRegressor]
IRIS, SPECIES = load_iris(return_X_y=True)


TRAINED = [*CLASSIFIERS, *REGRESSORS, SeverityRegressor, AutoAssociative, ElmanClassifier, ElmanRegressor]
ESTIMATORS = [
    *(kind(hidden=16, max_epochs=60) for kind in TRAINED),
    *(kind(20) for kind in (RBFClassifier, RBFRegressor)),
    *(Ensemble(kind(16, max_epochs=60), 2) for kind in (BPClassifier, BPRegressor)),
    *(GRNN(), Hebb(1, max_epochs=20), Delta(max_epochs=20), Competitive(3, max_epochs=20)),
]
ROWS_ARE_INDEPENDENT = [
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_sample_weight_equivalence_on_dense_data",
]


def not_applicable(estimator):
    recurrent = isinstance(estimator, ElmanClassifier | ElmanRegressor)
    return dict.fromkeys(ROWS_ARE_INDEPENDENT if recurrent else [], "its rows are steps in time")


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=not_applicable)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("trainer", [None, Momentum(), Adam(), LevenbergMarquardt()], ids=repr)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_trainer_trains_every_network_in_the_inputs_precision(trainer, dtype):
    x, y = make_friedman1(500, 5, noise=0.3, random_state=0)
    for kinds, rows, truth in (CLASSIFIERS, IRIS.astype(dtype), SPECIES), (REGRESSORS, x.astype(dtype), y):
        for kind in kinds:
            model = kind(12, trainer=trainer, max_epochs=150, random_state=0).fit(rows[::2], truth[::2])
            assert model.score(rows[1::2], truth[1::2]) > 0.88
            assert model.network_.parameters.dtype == model.network_.predict(rows).dtype == dtype


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_defaults_generalise_from_fifty_rows_of_thirty_features(kind):
    x, y = load_breast_cancer(return_X_y=True)
    assert kind(random_state=0).fit(x[::11], y[::11]).score(x[5::11], y[5::11]) > 0.9


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize(("noise", "error"), [(0, 0.02), (0.3, 0.15)])
def test_default_penalty_follows_the_noise(rng, kind, noise, error):
    x = rng.uniform(-1, 1, (300, 1))
    truth = np.sin(6 * x[:, 0])
    model = kind(random_state=0).fit(x, truth + rng.normal(0, noise, 300))
    assert np.std(model.predict(x) - truth) < error


def test_defaults_on_steel_plates(data):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(BPClassifier(random_state=0), *steel_plates(), cv=folds).mean() > 0.76


@pytest.mark.parametrize("kind", REGRESSORS)
def test_wild_scales_and_constant_features_train_as_well_as_scaled_ones(kind):
    x, y = make_friedman1(600, 5, random_state=0)
    wild = np.c_[x * [1e-9, 1, 1e9, 1e-200, 1e200] + [0, 1e6, 0, 0, 0], np.full(600, 0.1), np.zeros(600)]
    plain = kind(32, random_state=0).fit(x[:300], y[:300]).score(x[300:], y[300:])
    model = kind(32, random_state=0).fit(wild[:300], 1e-9 * y[:300])
    wild[300:, 5] = 7  # a feature that never varied carries no evidence
    assert model.score(wild[300:], 1e-9 * y[300:]) > plain - 0.02 > 0.9


@pytest.mark.parametrize("kind", [*CLASSIFIERS, *REGRESSORS])
def test_default_settings_take_wild_scales_and_constant_features(kind):
    wild = np.c_[IRIS * [1e-9, 1e9, 1, 1e9], np.full(150, 3.0)]
    plain, found = (kind(random_state=0).fit(x[::2], SPECIES[::2]).score(x[1::2], SPECIES[1::2]) for x in (IRIS, wild))
    assert found > plain - 0.03 > 0.85


def test_one_seed_gives_one_model_in_any_order_of_rows():
    first, again, other = (
        BPClassifier(random_state=seed).fit(IRIS[::step], SPECIES[::step]).network_.parameters
        for seed, step in [(0, 1), (0, -1), (1, 1)]
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_saved_estimator_predicts_the_same(tmp_path):
    model = WaveletNetClassifier((6, 4), trainer=Adam(), class_weight={"a": 2}, random_state=0)
    model.fit(polars.DataFrame(IRIS), np.array(list("abc"))[SPECIES])
    sigkit.save(model, tmp_path / "model")
    loaded = sigkit.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(polars.DataFrame(IRIS)), model.predict(polars.DataFrame(IRIS)))


def test_a_saved_network_predicts_the_same_in_a_new_process_without_scikit_learn_or_compiling(tmp_path):
    model = WaveletNetClassifier(8, random_state=0).fit(IRIS, SPECIES)
    sigkit.save(model.network_, tmp_path / "network")
    script = (
        "import sys, sigkit; print(sigkit.load(sys.argv[1]).predict([[6, 3, 5, 1.5]]).tolist());"
        "assert 'sklearn' not in sys.modules and not sigkit.networks.network._predict.stats.cache_misses"
    )
    expected = model.predict_proba([[6, 3, 5, 1.5]]).tolist()
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "network"], text=True)
    assert printed.strip() == str(expected)


def test_a_new_process_loads_and_trains_the_same_default_estimator(tmp_path):
    model = BPClassifier(random_state=0).fit(IRIS[::5], SPECIES[::5])
    sigkit.save([model, IRIS[::5], SPECIES[::5]], tmp_path / "model")
    script = (
        "import sys, sigkit; model, x, y = sigkit.load(sys.argv[1]);"
        "print(model.predict_proba(x).tolist()); print(model.fit(x, y).predict_proba(x).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.splitlines() == 2 * [str(model.predict_proba(IRIS[::5]).tolist())]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("early_stopping", [False, True])
def test_string_labels_unbalanced_classes_and_a_class_of_one_work(rng, kind, early_stopping):
    labels = np.repeat(["sound", "worn", "cracked"], [300, 12, 1])
    x = rng.normal(size=(313, 3)) + 6 * (labels[:, None] == ["sound", "worn", "cracked"])
    model = kind(early_stopping=early_stopping, random_state=0).fit(x, labels)
    watched = 2 if early_stopping else 3  # no row of a class of one is held out, so stopping does not wait for it
    assert model.predict(6 * np.eye(3)[:watched]).tolist() == ["sound", "worn", "cracked"][:watched]


def test_a_table_of_targets_other_than_zero_and_one_is_refused():
    with pytest.raises(InputError, match="only 0 and 1"):
        BPClassifier().fit(IRIS, 1 + (IRIS > 3))


def test_columns_in_another_order_are_refused_or_matched_by_name():
    table = polars.DataFrame(IRIS, schema=list("abcd"))
    model, swapped = BPClassifier(random_state=0).fit(table, SPECIES), table.select(list("badc"))
    with pytest.raises(InputError, match="same order"):
        model.predict(swapped)
    stream = Predict(model).stream(spec=Spec(shape=(4,), columns=tuple(swapped.columns)))
    np.testing.assert_array_equal(stream.process(swapped.to_numpy()), model.predict(table))


@pytest.mark.parametrize("model", [BPRegressor(2), ElmanClassifier(2), AutoAssociative((2,)), GRNN()], ids=repr)
def test_a_fit_that_fails_leaves_no_old_model(model):
    model.fit(IRIS[::10], SPECIES[::10])
    with pytest.raises(InputError, match="NaN"):
        model.fit(np.full((3, 4), np.nan), [7, 8, 9])
    with pytest.raises(NotFittedError):
        model.predict(IRIS)


@pytest.mark.parametrize("shape", [(40, 500), (120_000, 2)], ids=["parameters", "rows"])
def test_levenberg_marquardt_refuses_before_it_allocates(rng, shape):
    x, y = rng.normal(size=shape), rng.normal(size=shape[0])
    model = BPRegressor(None if shape[1] > 2 else 740, trainer=LevenbergMarquardt())
    BPRegressor(2, max_epochs=1).fit(x[:9], y[:9])  # loads the kernels
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="too many for Levenberg"):
            model.fit(x, y)
        assert tracemalloc.get_traced_memory()[1] < 40e6  # one matrix would be 510 MB, or 70 MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", TRAINED)
def test_no_default_trainer_is_levenberg_marquardt(rng, kind):
    for shape in (12, 1), (12, 250):
        model = kind(max_epochs=1).fit(rng.normal(size=shape), np.arange(12) % 2)
        assert not model.trainer_.needs_few_parameters


def test_levenberg_marquardt_refuses_a_large_problem_that_the_default_trainer_takes(rng):
    x, y = rng.normal(size=(40, 500)), rng.normal(size=40)
    with pytest.raises(InputError, match="too many for Levenberg"):
        BPRegressor(400, trainer=LevenbergMarquardt()).fit(x, y)
    assert BPRegressor(400, max_epochs=2).fit(x, y).n_iter_ == 2


def test_early_stopping_keeps_the_best_epoch(rng):
    x, y = rng.normal(size=(100, 10)), rng.normal(size=100)
    model = BPRegressor(32, trainer=Adam(anneal=False), alpha=0, early_stopping=True, patience=5, random_state=0)
    history, kept = model.fit(x, y).history_, model.network_.parameters
    assert history.best_epoch == history.validation_loss.argmin() == model.n_iter_ - 6
    np.testing.assert_array_equal(
        model.set_params(max_epochs=history.best_epoch + 1).fit(x, y).network_.parameters, kept
    )


@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({1: 3}, 0.25)])
def test_class_weights_set_the_prior(class_weight, share):
    model = BPClassifier(2, class_weight=class_weight, random_state=0).fit(np.zeros((100, 1)), [0] * 90 + [1] * 10)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_indicator_targets_give_independent_labels(rng, kind, class_weight):
    x = rng.normal(size=(300, 3))
    model = kind(32, class_weight=class_weight, random_state=0).fit(x, x > 0)
    assert model.predict([[1, 1, 1], [-1, -1, -1], [1, -1, 1]]).tolist() == [[1, 1, 1], [0, 0, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    ("kind", "method"), [(BPClassifier, "predict"), (BPClassifier, "predict_proba"), (BPRegressor, "predict")]
)
def test_a_stream_gives_the_estimators_answers_even_after_it_is_refitted(kind, method):
    model = kind(8, random_state=0).fit(IRIS, SPECIES)
    expected, stream = getattr(model, method)(IRIS), Predict(model, method).stream()
    first = stream.process(IRIS[:1])
    model.fit(IRIS, 2 - SPECIES)
    np.testing.assert_allclose(np.concatenate([first, stream.process(IRIS[1:])]), expected, atol=1e-12)


@pytest.mark.parametrize(
    "bad",
    [
        {"hidden": 0},
        {"hidden": (4, 2.5)},
        {"hidden": (10**6, 10**6)},
        {"activation": "cube"},
        {"trainer": "adam"},
        {"alpha": -1},
        {"max_epochs": 0},
        {"validation_fraction": 1},
        {"class_weight": "even"},
        {"class_weight": {"x": 2}},
        {"random_state": "a"},
    ],
    ids=str,
)
def test_impossible_parameters_are_refused_in_one_line(bad):
    with pytest.raises(InputError, match=r"\A.*\Z"):
        BPClassifier(**bad).fit(IRIS, SPECIES)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_every_estimator_ignores_units_survives_saving_and_refuses_swapped_columns(estimator, tmp_path):
    seeded = clone(estimator).set_params(**({} if isinstance(estimator, GRNN) else {"random_state": 0}))
    method = "transform" if hasattr(seeded, "transform") else "predict"
    # Powers of two change no digit, so the whole training must repeat itself.
    plain, wild = (polars.DataFrame(np.c_[IRIS * units, np.ones(150)]) for units in (1, [2.0**-32, 1, 2.0**32, 1]))
    expected = getattr(clone(seeded).fit(plain, SPECIES), method)(plain)
    sigkit.save(seeded.fit(wild, SPECIES), tmp_path / "model")
    loaded = getattr(sigkit.load(tmp_path / "model"), method)
    np.testing.assert_array_equal(loaded(wild), getattr(seeded, method)(wild))
    np.testing.assert_allclose(loaded(wild), expected, atol=1e-9)
    with pytest.raises(InputError, match="same order"):
        loaded(wild.select(wild.columns[::-1]))


def test_severities_stay_in_range_and_inputs_are_deviations_from_health(rng):
    severity = rng.choice([0, 0.5, 1], (60, 2))
    x = [500, 2] + severity @ [[40, 0.1], [-10, 0.5]]
    model = SeverityRegressor(8, scaling=Scaling.deviation([500, 2], [540, 2.6]), random_state=0).fit(x, severity)
    np.testing.assert_allclose(model.network_.inputs.apply(np.array([[520, 1.4]])), [[0.5, -1]])
    np.testing.assert_allclose(model.predict(x), severity, atol=0.1)
    assert np.ptp(model.predict(1e3 * rng.normal(size=(50, 2)))) <= 1


def test_an_ensemble_is_the_mean_of_different_estimators_on_any_number_of_threads():
    one, two = (Ensemble(BPClassifier(4, max_epochs=9), 3, n_jobs=n, random_state=0).fit(IRIS, SPECIES) for n in (1, 2))
    mean = np.mean([member.predict_proba(IRIS) for member in one.estimators_], axis=0)
    np.testing.assert_allclose(two.predict_proba(IRIS), mean)
    np.testing.assert_array_equal(Predict(two).run(IRIS), mean.argmax(axis=1))
    assert one.disagreement(IRIS).min() > 0


def test_a_boundary_in_the_crowded_end_of_a_skewed_column_is_found(rng):
    level = rng.normal(size=(600, 2))
    x, y = np.exp(3 * level), level.sum(axis=1) > 0
    ranked, plain = (
        BPClassifier(16, scaling=scaling, random_state=0).fit(x[:300], y[:300]).score(x[300:], y[300:])
        for scaling in (None, Scaling.of(x[:300], soften=True))
    )
    assert ranked > max(0.95, plain + 0.03)
