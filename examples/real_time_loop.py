"""Cancel an echo in 4 ms buffers, as a sound card's callback would, and freeze while someone talks."""

import time

import matplotlib.pyplot as plt
import numpy as np

from sigkit.adaptive import NLMS

FS, BUFFER = 16_000, 64
rng = np.random.default_rng(0)
t = np.arange(4 * FS) / FS
speaker = rng.standard_normal(len(t))
rooms = 0.2 * rng.standard_normal((2, 200)) * np.exp(-np.arange(200) / 40)
before, after = (np.convolve(speaker, room)[: len(t)] for room in rooms)
talking = (t >= 1) & (t < 1.5)
microphone = np.where(t < 2.5, before, after) + 0.3 * talking * np.sin(2 * np.pi * 220 * t)
microphone += 0.003 * rng.standard_normal(len(t))
speaker, microphone = np.array([speaker, microphone], np.float32)

# Everything slow happens before the first buffer: compiling, and making the output arrays.
stream = NLMS(taps=256).stream(fs=FS, dtype="float32").warm_up()
echo, clean = np.empty((2, BUFFER), np.float32)

levels, seconds = [], []
for start in range(0, len(t), BUFFER):
    if talking[start] != stream.block.frozen:
        stream.tune(frozen=talking[start])
    x, d = speaker[start : start + BUFFER], microphone[start : start + BUFFER]
    began = time.perf_counter()
    stream.process(x, d, out=(echo, clean))
    seconds.append(time.perf_counter() - began)
    levels.append((d.var(), clean.var()))

decibels = 10 * np.log10(levels)
print(f"Echo down {np.mean(decibels[-100:, 0] - decibels[-100:, 1]):.0f} dB at the end")
print(f"A buffer lasts {1e6 * BUFFER / FS:.0f} µs and took {1e6 * np.median(seconds):.1f} µs (median)")

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
ax.plot(t[::BUFFER], decibels, linewidth=0.8, label=["microphone", "after cancellation"])
ax.axvspan(1, 1.5, color="0.9", label="talking: weights frozen")
ax.axvline(2.5, color="grey", linestyle=":", label="the room changes")
ax.set(xlabel="time (s)", ylabel="level of each buffer (dB)")
ax.legend(loc="center right")
figure.savefig("real_time_loop.png")
