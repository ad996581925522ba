"""Forecast a town's hourly load a day ahead, from similar days and from a window of lags."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.networks import BPRegressor
from sigkit.prognosis import LagForecaster, Series, SimilarDayForecaster, backtest

rng = np.random.default_rng(0)
hour = np.arange(24 * 84)
weather = np.interp(hour, hour[::24], rng.normal(22, 4, 84))
temperature = weather - 4 * np.cos(2 * np.pi * (hour - 3) / 24)
working = np.exp(-(((hour % 24 - 13) / 5) ** 4)) * np.where(hour // 24 % 7 < 5, 1, 0.4)
load = 60 + 30 * working + 2.5 * np.maximum(temperature - 22, 0) + rng.normal(0, 1, len(hour))
times = np.datetime64("2024-06-03", "ms") + hour * 3_600_000
series = Series.from_table({"time": times, "load": load, "temperature": temperature}, "load", drivers=["temperature"])

forecasters = {"Similar days": SimilarDayForecaster(), "Lags": LagForecaster(network=BPRegressor(24, max_epochs=30))}
figure, axes = plt.subplots(2, sharex=True, figsize=(9, 6), layout="constrained")
for axis, (name, forecaster) in zip(axes, forecasters.items(), strict=True):
    result = backtest(forecaster, series, start=len(series) - 7 * 24)
    print(f"{name}: MAPE {result.mape:.2f} %, {result.coverage:.0%} of the hours within the 90 % interval")
    week = result.table()
    axis.fill_between(week["time"], week["lower"], week["upper"], alpha=0.25, label="90 % interval")
    axis.plot(week["time"], week["forecast"], label="forecast at midnight")
    axis.plot(week["time"], week["actual"], "k.", markersize=3, label="load")
    axis.set(title=f"{name}: MAPE {result.mape:.2f} %", ylabel="MW")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
figure.savefig("load_forecasting.png")
