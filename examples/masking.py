"""Track a wandering whine through noise, then lift it out of a stream with a mask that follows it."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.transforms import STFT, Mask, track_ridges

fs = 8000
t = np.arange(3 * fs) / fs
whine = 2 * np.sin(2 * np.pi * np.cumsum(2000 + 300 * t + 400 * np.sin(4 * t)) / fs)
sweep = np.sin(2 * np.pi * (400 * t + 120 * t**2))
x = whine + sweep + 0.5 * np.random.default_rng(0).standard_normal(len(t))

stft = STFT(256)
rows, spec = stft.run(x, fs=fs), stft.describe(x, fs=fs)
times = spec.times(len(rows))
ridges = track_ridges(rows, spec.frequencies, count=2)

near_whine = Mask(lambda seconds, hertz, _: abs(hertz - np.interp(seconds, times, ridges[:, 0])) < 80)
stream = (stft | near_whine | stft.inverse()).stream(fs=fs)
lifted = np.concatenate([*map(stream.process, np.array_split(x, 100)), stream.flush()])

before, after = (10 * np.log10(whine.var() / (y - whine).var()) for y in (x, lifted))
print(f"The whine stood {before:.1f} dB above the rest, and {after:.1f} dB after masking")
print(f"Latency: {1000 * float(stream.spec.latency) / fs:.0f} ms")

figure, axes = plt.subplots(3, sharex=True, figsize=(9, 8), layout="constrained")
titles = ("Mixture, with the two ridges found", "Resynthesised along the stronger ridge", "What is left")
for panel, y, title in zip(axes, (x, lifted, x - lifted), titles, strict=True):
    level = 20 * np.log10(abs(stft.run(y)).T + 1e-9)
    image = panel.pcolormesh(times, spec.frequencies, level, vmin=-35, vmax=6, cmap="magma")
    panel.set(title=title, ylabel="frequency (Hz)")
axes[0].plot(times, ridges, "--", color="teal", linewidth=1)
axes[2].set(xlabel="time (s)")
figure.colorbar(image, ax=axes, label="amplitude (dB)")
figure.savefig("masking.png")
