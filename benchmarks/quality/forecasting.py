"""Day-ahead load from the raw table, similar days against recent days, and networks against GM(1,1)."""

import numpy as np

from benchmarks.data import DATA
from sigkit.io import read_table
from sigkit.networks import BPRegressor
from sigkit.prognosis import GreyForecaster, LagForecaster, Series, SimilarDayForecaster, backtest

SEEDS = range(20)
DAY = 48
START_OF_2014 = 731 * DAY


def victoria():
    table = read_table(DATA / "tables" / "vic_elec.csv.gz")
    return Series.from_table(table, "demand", drivers=["temperature", "holiday", "dst"])


def price_index(rng):
    """Ten years of months: inflation that persists, and a yearly swing."""
    inflation = 0.002 + np.convolve(rng.normal(0, 0.002, 150), 0.7 ** np.arange(31), "valid")
    return 100 * np.exp(np.cumsum(inflation) + 0.005 * np.sin(np.arange(120) * np.pi / 6))


def settlement(rng):
    """Forty surveys of ground that consolidates towards 100 mm, read to 0.3 mm."""
    return 100 * (1 - np.exp(-np.arange(1, 41) / rng.uniform(12, 30))) + rng.normal(0, 0.3, 40)


def growth(rng):
    """What GM(1,1) assumes: twenty values of an exponential, with 2 % noise."""
    return 100 * 1.05 ** np.arange(20) * rng.normal(1, 0.02, 20)


def show(name, results):
    errors, coverage = [result.mape for result in results], np.mean([result.coverage for result in results])
    ratio = np.mean([result.mae for result in results]) / np.mean([result.naive_mae for result in results])
    print(
        f"  {name:30} MAPE {np.mean(errors):.2f} ± {np.std(errors):.2f} %, {ratio:.2f} of the naive error, "
        f"{coverage:.0%} within the 90 % interval",
        flush=True,
    )


def main():
    load = victoria()
    print("Every day of 2014, from midnight")
    for forecaster in (LagForecaster(), SimilarDayForecaster()):
        show(type(forecaster).__name__, [backtest(forecaster, load, START_OF_2014)])
    print("Every 15th day of 2014, 20 seeds")
    for name, settings in {
        "similar days, wavelet network": {},
        "similar days, BP network": {"network": BPRegressor(24, max_epochs=100)},
        "last 12 days, wavelet network": {"history": 12},
    }.items():
        forecasters = [SimilarDayForecaster(**settings, random_state=seed) for seed in SEEDS]
        show(name, [backtest(one, load, START_OF_2014, step=15 * DAY) for one in forecasters])
    for make in (price_index, settlement, growth):
        print(f"{make.__name__}, three steps ahead, 20 series")
        for forecaster in (LagForecaster(3), GreyForecaster(3), GreyForecaster(3, lags=5)):
            show(repr(forecaster), [backtest(forecaster, make(np.random.default_rng(seed)), step=1) for seed in SEEDS])


if __name__ == "__main__":
    main()
