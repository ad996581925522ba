"""Predict a signal from its own past: forecast it, and part its tones from its impacts. Give a file to use your own."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import sigkit
from sigkit.adaptive import LineEnhancer, Predictor

HORIZON, SHOWN = 20, 1200
if len(sys.argv) > 1:
    x = sigkit.read(sys.argv[1]).samples[:, 0]
else:
    n = np.arange(30_000)
    ring = np.exp(-n[:40] / 8) * np.sin(2 * n[:40])
    starts = np.random.default_rng(1).random(len(n)) < 0.004
    x = np.sin(0.11 * n) + 0.6 * np.sin(0.37 * n) + np.convolve(starts, ring)[: len(n)]
    x += 0.03 * np.random.default_rng(0).standard_normal(len(n))

forecast = Predictor(taps=64, horizon=HORIZON).forecast(x[:-HORIZON])
residual = LineEnhancer().run(x)
print(f"Forecast of {HORIZON} samples: error {np.std(forecast - x[-HORIZON:]) / x.std():.0%} of the signal's rms")
print(f"Tones make up {1 - residual[-SHOWN:].var() / x[-SHOWN:].var():.0%} of the power")

figure, (ahead, whole, rest) = plt.subplots(3, figsize=(9, 7), layout="constrained")
n = np.arange(len(x))
ahead.plot(n[-120:], x[-120:], color="grey", label="signal")
ahead.plot(n[-HORIZON:], forecast, ".", label="forecast")
ahead.set(title="Predictor", ylabel="amplitude")
ahead.legend(loc="lower left")
whole.plot(n[-SHOWN:], x[-SHOWN:], color="grey", linewidth=0.7)
whole.set(title="Signal", ylabel="amplitude")
rest.plot(n[-SHOWN:], residual[-SHOWN:], linewidth=0.7)
rest.set(title="What LineEnhancer cannot predict", xlabel="sample", ylabel="amplitude")
figure.savefig("prediction.png")
