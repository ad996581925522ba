"""The estimators of prognosis: survival networks on a table, and forecasters on hourly values with drivers."""

from functools import partial

import numpy as np

import sigkit
from benchmarks.floors import copy, operations
from benchmarks.speed.networks import EPOCHS, fit_and_use, products, table
from benchmarks.timing import Case, Subject

DAY, HIDDEN, FORECAST_EPOCHS = 24, 8, 10


def _lives(load):
    """Rows, and their times and events. About a third are censored."""
    x, curves = table(load.rows, load.channels, load.dtype)
    life, watched = np.random.default_rng(1).exponential(size=(2, load.rows)) * [np.exp(curves[:, 0]), [2] * load.rows]
    return x, np.column_stack([np.minimum(life, watched), life < watched])


def _survival(name, load):
    x, y = _lives(load)
    make = partial(getattr(sigkit.prognosis, name), max_epochs=EPOCHS, random_state=0)
    yield from fit_and_use(make, x, y, lambda model: products(model.network_, x, EPOCHS), passes=EPOCHS)
    model = make().fit(x, y)
    yield Case(
        "predict_life", partial(model.predict_life, x), {}, units=len(x), floors=products(model.network_, x, 0)[1]
    )


def _cox(load):
    import pandas
    from lifelines import CoxPHFitter

    yield from _survival("CoxNetwork", load)
    x, y = _lives(load)
    frame = pandas.DataFrame(x).assign(time=y[:, 0], event=y[:, 1])
    ours = partial(sigkit.prognosis.CoxNetwork((), alpha=0, random_state=0).fit, x, y)
    peer = partial(CoxPHFitter().fit, frame, "time", "event")
    if load.rows > 4 * load.channels:  # or the likelihood may have no maximum
        yield Case("fit Cox's own model", ours, {"lifelines": peer}, target=2, units=len(x))


def _hourly(load):
    """A load that follows the time of day and the weather, which is known a day further."""
    rng, hours = np.random.default_rng(0), np.arange(load.rows + DAY)
    weather = np.sin(np.outer(hours, rng.uniform(0.01, 0.05, load.channels)))
    values = 10 + np.sin(2 * np.pi * hours / DAY) + weather.mean(axis=1) + rng.normal(0, 0.1, len(hours))
    columns = {"time": np.datetime64("2000-01-01", "ms") + hours * 3_600_000, "load": values}
    values[load.rows :] = np.nan
    return sigkit.prognosis.Series.from_table(columns | {f"driver {k}": one for k, one in enumerate(weather.T)}, "load")


def _forecasts(model, series, fit_floor, forecast_floor):
    yield Case("fit", partial(model.fit, series), {}, units=len(series), floors=fit_floor)
    yield Case("forecast", partial(model.forecast, series), {}, floors=forecast_floor)


def _small_network():
    return sigkit.networks.BPRegressor(HIDDEN, max_epochs=FORECAST_EPOCHS)


def _lags(load):
    """`fit` trains each network twice, on three quarters of its cases: four for each value, up to 60,000."""
    series = _hourly(load)
    model = sigkit.prognosis.LagForecaster(network=_small_network()).fit(series)
    weights = sum(len(network.parameters) for group in model.networks_ for network in group)
    rows = sum(3 * min(4 * length, 60_000) // 4 for length in (len(series), 3 * len(series) // 4))
    floor = operations(2 * FORECAST_EPOCHS * rows * weights, np.dtype(np.float32))
    return _forecasts(model, series, floor, operations(DAY * weights, np.dtype(np.float32)))


def _similar(load):
    """A forecast trains one network on the similar days, and `fit` makes 30 forecasts to measure its errors."""
    series, network = _hourly(load), _small_network()
    model = sigkit.prognosis.SimilarDayForecaster(network=network).fit(series)
    x, y = table(model.days * DAY, 8 + 2 * load.channels)
    floors = ({"its networks' fits": lambda n=n: [network.fit(x, y[:, 0]) for _ in range(n)]} for n in (30, 1))
    return _forecasts(model, series, *floors)


def _grey(load):
    series = _hourly(load)
    model = sigkit.prognosis.GreyForecaster(6).fit(series)
    return _forecasts(
        model, series, copy(series.values, series.values), copy(series.values[-model.lags :], np.empty(6))
    )


_TABLES = {"usual": 5000, "tiny": 100, "few": 10, "many": 100}
_SERIES = {"usual": 120 * DAY, "tiny": 21 * DAY, "dtypes": ("float64",)}
SUBJECTS = [
    Subject("CoxNetwork", _cox, **_TABLES),
    Subject("HazardNetwork", partial(_survival, "HazardNetwork"), **_TABLES),
    Subject("LagForecaster", _lags, many=4, **_SERIES),
    Subject("SimilarDayForecaster", _similar, many=4, **_SERIES),
    Subject("GreyForecaster", _grey, many=1, **_SERIES),
]
