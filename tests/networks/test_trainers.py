import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

import sigkit
from sigkit import InputError
from sigkit.networks import (
    LBFGS,
    PSO,
    Annealing,
    BPRegressor,
    Genetic,
    LevenbergMarquardt,
    LogarithmicRate,
    MutatingPSO,
    Then,
    VariableRate,
    WaveletNetRegressor,
)

X = np.linspace(-3, 3, 60)[:, None]
Y = np.sin(X[:, 0])
SEARCHES = [PSO(20), MutatingPSO(20), Genetic(20), Annealing(20)]
OTHERS = [LBFGS(), VariableRate(), VariableRate(each=True), LogarithmicRate(), LevenbergMarquardt(bayesian=True)]


@pytest.mark.parametrize("trainer", [*SEARCHES, *OTHERS, Then(PSO(20), LevenbergMarquardt())], ids=repr)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_trainer_fits_a_sine_and_is_saved_with_it(trainer, dtype, tmp_path):
    model = BPRegressor(4, trainer=trainer, max_epochs=200, random_state=0).fit(X.astype(dtype), Y)
    assert model.score(X, Y) > 0.9
    sigkit.save(model, tmp_path / "model")
    assert sigkit.load(tmp_path / "model").trainer == trainer


def test_the_four_layer_wavelet_network_of_the_paper_has_its_size_and_learns(rng):
    x = rng.normal(size=(200, 55))
    model = WaveletNetRegressor((112, 30), max_epochs=30, random_state=0).fit(x, x[:, 0] - x[:, 1])
    assert len(model.network_.parameters) == 112 * 57 + 30 * 113 + 31
    assert model.score(x[::-1] * 0.9, 0.9 * (x[::-1, 0] - x[::-1, 1])) > 0.8


def test_bayesian_regularisation_of_a_linear_network_is_bayesian_ridge(rng):
    x = rng.normal(size=(150, 50))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = x @ rng.normal(size=50) + rng.normal(0, 4, 150)
    model = BPRegressor((), trainer=LevenbergMarquardt(bayesian=True), random_state=0).fit(x, y)
    peer = BayesianRidge().fit(x, y)
    assert model.alpha_ == pytest.approx(peer.lambda_ / peer.alpha_, rel=0.1)


def test_bayesian_regularisation_keeps_a_large_network_from_fitting_noise(rng):
    noisy = Y + rng.normal(0, 0.2, 60)
    free, bayesian = (
        BPRegressor(20, trainer=LevenbergMarquardt(bayesian=flag), alpha=0, max_epochs=150, random_state=0).fit(
            X, noisy
        )
        for flag in (False, True)
    )
    assert np.std(bayesian.predict(X) - Y) < 0.7 * np.std(free.predict(X) - Y)


def test_early_stopping_waits_for_the_second_trainer():
    trainer = Then(PSO(2), LevenbergMarquardt(), share=0.5)
    model = BPRegressor(4, trainer=trainer, max_epochs=100, early_stopping=True, patience=5, random_state=0).fit(X, Y)
    assert model.history_.best_epoch >= 50


def test_levenberg_marquardt_refuses_a_large_problem_before_the_search_that_precedes_it(rng):
    with pytest.raises(InputError, match="too many for Levenberg"):
        BPRegressor(2000, trainer=Then(PSO(), LevenbergMarquardt()), max_epochs=10**6).fit(X, Y)
