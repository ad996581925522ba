"""Recover a faint signal from loud noise, given other sensors that hear only the noise.

Give a file to use your own: its first channel is the main sensor, and the others are references.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import sigkit
from sigkit.adaptive import NLMS, NoiseCanceller

if len(sys.argv) > 1:
    recording = sigkit.read(sys.argv[1])
    measured, references, fs = recording.samples[:, 0], recording.samples[:, 1:], recording.fs
else:
    fs, rng = 8000, np.random.default_rng(0)
    t = np.arange(2 * fs) / fs
    references = lfilter([1], [1, -0.8], rng.standard_normal((len(t), 2)), axis=0)
    paths = rng.standard_normal((2, 24)) * np.exp(-np.arange(24) / 6)  # from each source to the main sensor
    measured = 0.3 * np.sin(2 * np.pi * 40 * t) * np.sin(2 * np.pi * t) ** 2
    measured += lfilter(paths[0], 1, references[:, 0]) + lfilter(paths[1], 1, references[:, 1])

t, half = np.arange(len(measured)) / (fs or 1), len(measured) // 2
figure, axes = plt.subplots(3, sharex=True, figsize=(9, 7), layout="constrained")
axes[0].plot(t, measured, linewidth=0.4, color="grey")
axes[0].set(title="Main sensor", ylabel="amplitude")
cancellers = {"NLMS": NoiseCanceller(rule=NLMS(mu=0.05)), "RLS, the default": NoiseCanceller()}
for ax, (name, canceller) in zip(axes[1:], cancellers.items(), strict=True):
    _, cleaned = canceller.run(references, measured)  # what the references cannot explain is the signal
    print(f"{name}: level down {10 * np.log10(measured[half:].var() / cleaned[half:].var()):.1f} dB in the second half")
    ax.plot(t, cleaned, linewidth=0.5)
    top = 2 * np.abs(cleaned[half:]).max()
    ax.set(title=f"After cancellation by {name}", ylabel="amplitude", ylim=(-top, top))
axes[2].set(xlabel="time (s)" if fs else "sample")
figure.savefig("noise_cancellation.png")
