"""LMS against NLMS against RLS, set to leave equal noise. Give a file to use its first channel as the reference."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import sigkit
from sigkit import adaptive, plot

TAPS, SAMPLES, NOISE = 16, 4000, 0.01
rng = np.random.default_rng(0)
if len(sys.argv) > 1:
    source = sigkit.read(sys.argv[1]).samples[:, 0]
else:
    source = lfilter([1], [1, -0.7], rng.standard_normal(200_000))
source = (source - source.mean()) / source.std()
path = np.exp(-np.arange(TAPS) / 4) * np.cos(np.arange(TAPS))


def trial(rng):
    x = source.take(rng.integers(len(source)) + np.arange(SAMPLES), mode="wrap")
    return x, lfilter(path, 1, x) + NOISE * rng.standard_normal(SAMPLES)


rules = {
    # The step must also suit the loudest stretch of a recording.
    "LMS": adaptive.LMS(TAPS, mu=min(0.01, 1 / np.convolve(source**2, np.ones(TAPS)).max())),
    "NLMS": adaptive.NLMS(TAPS, mu=0.14),
    "RLS": adaptive.RLS(TAPS, forgetting=0.988),
}
curves = {name: adaptive.learning_curve(rule, trial, runs=100) for name, rule in rules.items()}
predicted = {name: adaptive.misadjustment(rule, source) for name, rule in rules.items()}
for name, curve in curves.items():
    print(f"{name}: misadjustment {curve[-1000:].mean() / NOISE**2 - 1:.3f}, theory {predicted[name]:.3f}")

figure, axes = plt.subplot_mosaic([["curves"] * 2, ["weights", "modes"]], figsize=(10, 7), layout="constrained")
plot.learning_curves(curves, axes["curves"], floor=NOISE**2, predicted=predicted, smooth=10)
x, d = trial(rng)
track = adaptive.weight_track(rules["LMS"], x, d)
plot.weight_tracks(track, axes["weights"], truth=adaptive.wiener(x, d, TAPS).weights, most=4)
axes["weights"].set_title("LMS's weights and Wiener's")
plot.correlation_spectrum(source, TAPS, axes["modes"])
figure.savefig("lms_nlms_rls.png")
