"""Undo the echoes of a radio channel: train on known QPSK symbols, then follow the filter's own decisions."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.adaptive import RLS

COUNT, TRAINING, DELAY = 4000, 200, 10


def nearest(value):
    return (np.sign(value.real) + 1j * np.sign(value.imag)) / np.sqrt(2)


rng = np.random.default_rng(0)
symbols, noise = rng.standard_normal((2, COUNT)) + 1j * rng.standard_normal((2, COUNT))
symbols = nearest(symbols)
received = np.convolve(symbols, [0.3 - 0.2j, 0.85, -0.35 + 0.3j, 0.15j])[:COUNT] + 0.05 * noise
sent = np.pad(symbols, (DELAY, 0))[:COUNT]  # the delay lets the equaliser use echoes on both sides

equaliser = RLS(taps=21).stream()
output = list(equaliser.process(received[:TRAINING], sent[:TRAINING])[0])
for sample in received[TRAINING:]:
    y = equaliser.filter(sample)
    equaliser.adapt(nearest(y) - y)
    output.append(y)
equalised = np.array(output)

print(f"Symbol errors without the equaliser: {np.mean(nearest(received[1:]) != symbols[:-1]):.1%}")
print(f"Symbol errors with it: {np.mean(nearest(equalised[TRAINING:]) != sent[TRAINING:]):.1%}")

figure, axes = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
for ax, points, title in zip(axes[:2], (received, equalised[TRAINING:]), ("Received", "Equalised"), strict=True):
    ax.plot(points.real, points.imag, ".", markersize=2)
    ax.set(title=title, xlabel="in phase", ylabel="quadrature", xlim=(-2, 2), ylim=(-2, 2), aspect="equal")
error = (np.abs(equalised - sent) ** 2).reshape(-1, 20).mean(axis=1)
axes[2].plot(np.arange(10, COUNT, 20), 10 * np.log10(error))
axes[2].axvline(TRAINING, color="grey", linestyle=":", label="training ends")
axes[2].set(title="Mean squared error", xlabel="symbol", ylabel="dB")
axes[2].legend()
figure.savefig("channel_equalisation.png")
