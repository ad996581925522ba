"""One signal (a slow tone, a wobbling tone and a short ring) through five time-frequency transforms."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.transforms import CWT, STFT, HilbertSpectrum, SynchrosqueezedCWT, WaveletPackets

fs = 2048
t = np.arange(2 * fs) / fs
wobble = np.cos(2 * np.pi * 150 * t + 20 * np.sin(2 * np.pi * 1.5 * t))
ring = 2 * np.exp(-(((t - 1) / 0.004) ** 2)) * np.cos(2 * np.pi * 380 * t)
x = np.cos(2 * np.pi * 40 * t) + wobble + ring

hertz = np.geomspace(15, 500, 120)
transforms = {
    "STFT: one resolution everywhere": STFT(256, hop=16),
    "Wavelet packets: no redundancy": WaveletPackets("sym10", levels=5),
    "CWT: sharper in time as frequency rises": CWT(hertz),
    "Synchrosqueezed CWT: thin ridges": SynchrosqueezedCWT(hertz),
    "Hilbert spectrum: one frequency a mode": HilbertSpectrum(bins=126, highest=500),
}

figure, axes = plt.subplots(3, 2, sharex=True, figsize=(11, 9), layout="constrained")
axes[0, 0].plot(t, x, linewidth=0.4)
axes[0, 0].set(title="Signal", ylabel="amplitude")
for ax, (title, block) in zip(axes.flat[1:], transforms.items(), strict=True):
    sizes, spec = np.abs(block.run(x, fs=fs)), block.describe(x, fs=fs)
    print(f"{type(block).__name__}: {sizes.shape[0]} times by {sizes.shape[1]} frequencies")
    decibels = 20 * np.log10(sizes.T / sizes.max() + 1e-9)
    picture = ax.pcolormesh(spec.times(len(sizes)), spec.frequencies, decibels, vmin=-35, vmax=0)
    ax.set(title=title, ylabel="Hz", xlim=(0, 2), ylim=(0, 500))
for ax in axes[-1]:
    ax.set_xlabel("time (s)")
figure.colorbar(picture, ax=axes, label="dB below the peak", shrink=0.5)
figure.savefig("transforms_side_by_side.png")
