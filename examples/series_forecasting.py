"""Forecast ground settlement and a price index six steps ahead, from a window of lags and by GM(1,1)."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.prognosis import GreyForecaster, LagForecaster

rng = np.random.default_rng(0)
inflation = 0.002 + np.convolve(rng.normal(0, 0.002, 126), 0.7 ** np.arange(31), "valid")
cases = {
    "Settlement (mm)": 100 * (1 - np.exp(-np.arange(1, 45) / 18)) + rng.normal(0, 0.3, 44),
    "Price index": 100 * np.exp(np.cumsum(inflation)),
}

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for axis, (title, values) in zip(axes, cases.items(), strict=True):
    past, future = values[:-6], values[-6:]
    axis.plot(np.arange(len(values))[-30:], values[-30:], "k.", label="measured")
    for name, forecaster in {"lags": LagForecaster(6), "GM(1,1)": GreyForecaster(6)}.items():
        ahead = forecaster.fit(past).forecast(past)
        print(f"{title}, {name}: mean error {np.abs(ahead.values - future).mean():.2f}")
        axis.plot(ahead.times, ahead.values, label=name)
        axis.fill_between(ahead.times, ahead.lower, ahead.upper, alpha=0.2)
    axis.set(title=f"{title}, with 90 % intervals", xlabel="month")
axes[0].legend(loc="upper left")
figure.savefig("series_forecasting.png")
