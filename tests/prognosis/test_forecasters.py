from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import check_grad

import sigkit
from benchmarks.quality.forecasting import settlement
from sigkit import InputError
from sigkit.networks import BPRegressor
from sigkit.prognosis import GreyForecaster, LagForecaster, Series, SimilarDayForecaster, backtest
from sigkit.prognosis.similar import _profile_error

SMALL = BPRegressor(16, max_epochs=30)
FORECASTERS = [LagForecaster(network=SMALL), SimilarDayForecaster(network=SMALL), GreyForecaster()]


def load(days=70):
    """Six readings a day, lower at weekends, and rising in the cold and in the heat; the last day is the future."""
    rng, steps = np.random.default_rng(0), np.arange(6 * days)
    heat = rng.uniform(8, 32, days).repeat(6)
    demand = 100 + 15 * np.sin(steps * np.pi / 3) - 25 * (steps // 6 % 7 > 4) + 3 * np.abs(heat - 20)
    demand[-6:] = np.nan
    times = np.datetime64("2024-01-01", "ms") + steps * 4 * 3_600_000
    table = {"time": times, "load": demand + rng.normal(size=len(steps)), "heat": heat, "idle": rng.random(len(steps))}
    return Series.from_table(table)


@pytest.mark.parametrize(
    "forecaster", [LagForecaster(network=BPRegressor(24, max_epochs=30)), SimilarDayForecaster()], ids=repr
)
def test_load_is_forecast_from_the_weather_and_the_calendar(forecaster):
    result = backtest(forecaster, load(200))
    assert result.mae < 0.45 * result.naive_mae and result.coverage > 0.8


@pytest.mark.parametrize("forecaster", FORECASTERS, ids=repr)
def test_no_forecast_sees_its_own_future(forecaster):
    series = load(30)
    spoilt = series.values.copy()
    spoilt[156:] *= 3
    first, second = (backtest(forecaster, one, 150, refit=2) for one in (series, replace(series, values=spoilt)))
    np.testing.assert_array_equal(first.upper[:2], second.upper[:2])
    assert not np.allclose(first.values[2:], second.values[2:])


@pytest.mark.parametrize("forecaster", FORECASTERS, ids=repr)
def test_saving_units_and_the_order_of_drivers_change_nothing(forecaster, tmp_path):
    series = load(30)
    expected = forecaster.fit(series).forecast(series)
    sigkit.save(forecaster, tmp_path / "model")
    swapped = replace(series, drivers=dict(reversed(series.drivers.items())))
    np.testing.assert_array_equal(sigkit.load(tmp_path / "model").forecast(swapped).lower, expected.lower)
    drivers = {"heat": series.drivers["heat"] * 2.0**30, "idle": series.drivers["idle"]}
    scaled = replace(series, values=series.values / 2**30, drivers=drivers)
    np.testing.assert_allclose(forecaster.fit(scaled).forecast(scaled).values * 2**30, expected.values, rtol=0.01)


@pytest.mark.parametrize("forecaster", FORECASTERS, ids=repr)
def test_a_constant_with_gaps_stays_constant(forecaster):
    series = load(30)
    values = np.where(np.arange(len(series)) % 17 == 0, np.nan, 7.0)
    flat = replace(series, values=values, drivers={"heat": np.ones(200)})
    np.testing.assert_allclose(forecaster.fit(flat).forecast(flat).values, 7)


def test_networks_learn_what_no_line_can_and_are_distrusted_on_a_random_walk(rng):
    chaos = [0.3]
    for _ in range(200):
        chaos.append(3.9 * chaos[-1] * (1 - chaos[-1]))
    assert backtest(LagForecaster(lags=1), chaos).mae < 0.02
    walk = backtest(LagForecaster(), np.cumsum(rng.normal(size=400)), 200)
    assert walk.mae < 1.08 * walk.naive_mae and 0.82 < walk.coverage < 0.97 and np.isnan(walk.mape)


def test_lags_follow_settlement_that_levels_off(rng):
    surveys = settlement(rng)
    assert backtest(LagForecaster(3), surveys, step=1).mae < 0.5 * backtest(GreyForecaster(3), surveys, step=1).mae


def test_grey_model_is_its_closed_form_on_a_geometric_series():
    ratio, count = 1.2, 9
    a, b = 2 * (1 - ratio) / (1 + ratio), 2 / (1 + ratio)
    sums = (1 - b / a) * np.exp(-a * np.arange(count - 1, count + 2)) + b / a
    x = ratio ** np.arange(count)
    np.testing.assert_allclose(GreyForecaster(2).fit(x).forecast(x).values, np.diff(sums))


def test_similar_days_are_of_the_same_type_and_weather():
    series = load()
    forecaster = SimilarDayForecaster(network=SMALL).fit(series)
    weights = forecaster.weights_
    assert weights["heat mean"] + weights["heat maximum"] > 5 * (weights["idle mean"] + weights["date"])
    times, shares = forecaster.similar_days(series)  # the next day is a Sunday
    assert shares[~np.is_busday(times.astype("datetime64[D]"))].sum() > 0.9


def test_the_gradient_of_the_similarity_weights(rng):
    problem = rng.random((5, 4, 3)), np.tri(5, 4, dtype=bool), rng.random((5, 4, 6)), rng.random((5, 6))
    value, gradient = (lambda w, k=k: _profile_error(w, *problem)[k] for k in (0, 1))
    assert check_grad(value, gradient, rng.normal(size=3)) < 1e-6


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: LagForecaster(5).fit(np.arange(10)), "at least 17 values"),
        (lambda: LagForecaster().forecast([1, 2]), "not fitted"),
        (lambda: LagForecaster(network="bp").fit(np.arange(30)), "network must be"),
        (lambda: LagForecaster(12, network=SMALL).fit(load(20)).forecast(load(20)), "ends 6 steps too soon"),
        (lambda: GreyForecaster().fit(np.arange(20)).forecast(load()), "another time step"),
        (lambda: GreyForecaster().fit(np.arange(20) - 9), "negative"),
        (lambda: SimilarDayForecaster().fit(np.arange(500)), "need dates"),
        (lambda: GreyForecaster().fit(np.ones((20, 2))), "shape"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
