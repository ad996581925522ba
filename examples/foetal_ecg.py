"""Find a foetus's heartbeat under its mother's: `python foetal_ecg.py [FILE [RATE_HZ]]`, simulated without a file."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import find_peaks

import sigkit
from sigkit.separation import ICA


def simulated_leads(fs: float) -> np.ndarray:
    """Five leads that hear a heart at 78 beats a minute, one at 140 that is ten times weaker, breathing and noise."""
    rng, t = np.random.default_rng(0), np.arange(10 * fs) / fs
    mother, foetus = ((t + 0.1) % (60 / rate) - 0.2 for rate in (78, 140))  # seconds since each R wave
    waves = [
        np.exp(-((mother / 0.015) ** 2)) + 0.2 * np.exp(-(((mother - 0.25) / 0.05) ** 2)),
        40 * mother * np.exp(-((mother / 0.02) ** 2)),
        0.1 * np.exp(-((foetus / 0.008) ** 2)),
        0.05 * np.sin(2 * np.pi * 0.3 * t),
    ]
    return np.column_stack(waves) @ rng.standard_normal((4, 5)) + 0.004 * rng.standard_normal((len(t), 5))


if len(sys.argv) > 1:
    recording = sigkit.read(sys.argv[1], fs=float(sys.argv[2]) if len(sys.argv) > 2 else None)
    leads, fs = recording.samples, recording.fs or sys.exit("The file states no sample rate; give it after the name.")
else:
    leads, fs = simulated_leads(250), 250

sources = ICA(random_state=0).fit_transform(leads)
t = np.arange(len(leads)) / fs
figure, axes = plt.subplots(leads.shape[1], 2, sharex=True, figsize=(12, 8), layout="constrained", squeeze=False)
for k, lead in enumerate(leads.T):
    axes[k, 0].plot(t, lead, linewidth=0.6, color="grey")
    axes[k, 0].set_title(f"Lead {k + 1}", loc="left", fontsize=9)
for k, source in enumerate(sources.T):
    gaps = np.diff(find_peaks(np.abs(source), height=np.abs(source).max() / 2, distance=fs / 4)[0]) / fs
    beats = len(gaps) > 5 and gaps.std() < 0.1 * gaps.mean()
    title = f"Source {k + 1}: " + (f"{60 / gaps.mean():.0f} beats a minute" if beats else "no regular beat")
    print(title)
    axes[k, 1].plot(t, source, linewidth=0.6, color="C3" if beats else "C0")
    axes[k, 1].set_title(title, loc="left", fontsize=9)
figure.supxlabel("time (s)")
figure.savefig("foetal_ecg.png")
