"""Recover a faint signal from loud noise, given a second sensor that hears only the noise."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

from sigkit.adaptive import NLMS, RLS

fs = 8000
rng = np.random.default_rng(0)
t = np.arange(2 * fs) / fs
wanted = 0.3 * np.sin(2 * np.pi * 40 * t) * np.sin(2 * np.pi * t) ** 2
reference = lfilter([1], [1, -0.8], rng.standard_normal(len(t)))
path = rng.standard_normal(24) * np.exp(-np.arange(24) / 6)  # from the noise source to the main sensor
noise = lfilter(path, 1, reference)
measured = wanted + noise

figure, axes = plt.subplots(3, sharex=True, figsize=(9, 7), layout="constrained")
axes[0].plot(t, measured, linewidth=0.4, color="grey")
axes[0].set(title="Main sensor", ylabel="amplitude")
for rule in (NLMS(taps=32, mu=0.05), RLS(taps=32, forgetting=0.9998)):
    name = type(rule).__name__
    _, cleaned = rule.run(reference, measured)  # what the reference cannot explain is the signal
    left = (cleaned - wanted) ** 2 / noise.var()
    print(f"{name}: noise down {-10 * np.log10(left[fs:].mean()):.1f} dB in the last second")
    axes[1].plot(t, cleaned, linewidth=0.6, label=name)
    axes[2].plot(t[100::200], 10 * np.log10(left.reshape(-1, 200).mean(axis=1)), label=name)
axes[1].set(title="After cancellation", ylabel="amplitude", ylim=(-0.8, 0.8))
axes[2].set(title="Noise left", xlabel="time (s)", ylabel="dB")
axes[2].legend()
figure.savefig("noise_cancellation.png")
