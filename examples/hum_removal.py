"""Remove drifting mains hum and its harmonics, with no reference. For your own: `hum_removal.py FILE [HZ]`."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import welch

import sigkit
from sigkit.adaptive import Notch

mains = float(sys.argv[2]) if len(sys.argv) > 2 else 50
if len(sys.argv) > 1:
    recording = sigkit.read(sys.argv[1])
    x, fs = recording.samples[:, 0], recording.fs
else:
    fs, t = 1000, np.arange(20_000) / 1000
    phase = 2 * np.pi * np.cumsum(50.5 + 0.4 * np.sin(0.3 * t)) / fs
    beats = 2 * np.exp(-(((t % 0.8 - 0.4) / 0.02) ** 2)) + 0.02 * np.random.default_rng(0).standard_normal(len(t))
    x = beats + np.sin(phase) + 0.3 * np.sin(3 * phase) + 0.1 * np.sin(5 * phase)

clean = Notch(mains, harmonics=5).run(x, fs=fs)
track = Notch(mains, keep="frequency").run(x, fs=fs)
t, half = np.arange(len(x)) / fs, len(x) // 2
hertz, power = welch(np.stack([x, clean])[:, half:], fs, nperseg=min(half, round(2 * fs)))
near = np.abs(hertz - track[-1]) < 1
print(f"Hum at {track[-1]:.2f} Hz, down {10 * np.log10(power[0, near].sum() / power[1, near].sum()):.0f} dB")

figure, (wave, spectrum, frequency) = plt.subplots(3, figsize=(9, 8), layout="constrained")
first = t < 4
wave.plot(t[first], x[first], color="0.75", linewidth=0.5, label="measured")
wave.plot(t[first], clean[first], linewidth=0.8, label="cleaned")
wave.set(xlabel="time (s)", ylabel="amplitude")
wave.legend(loc="upper right")
for row, colour in zip(power, ("0.6", "C0"), strict=True):
    spectrum.plot(hertz, 10 * np.log10(row), color=colour, linewidth=0.8)
spectrum.set(xlabel="frequency (Hz)", ylabel="dB / Hz", xlim=(0, 6 * mains))
frequency.plot(t, track)
frequency.set(xlabel="time (s)", ylabel="tracked frequency (Hz)")
figure.savefig("hum_removal.png")
