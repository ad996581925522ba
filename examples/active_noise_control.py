"""Quieten a fan in a duct: measure the path from loudspeaker to microphone, then close the loop."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.adaptive import FilteredX, identify_secondary_path
from sigkit.simulate import Duct

FS = 4000

rng, duct = np.random.default_rng(0), Duct()
t = np.arange(6 * FS) / FS
fan = np.sin(2 * np.pi * 120 * t) + 0.5 * np.sin(2 * np.pi * 360 * t) + 0.4 * rng.standard_normal(len(t))

probe = 3 * rng.standard_normal(2 * FS)
path = identify_secondary_path(probe, duct.run(probe, fan[: len(probe)]))  # with the fan running

before = duct.run(0, fan)
after = FilteredX(path).simulate(duct, fan, background=rng.normal(0, 0.01, len(t))).output
print(f"The last second is {10 * np.log10(before[-FS:].var() / after[-FS:].var()):.0f} dB quieter")

figure, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
axes[0].plot(duct.secondary, label="true")
axes[0].plot(path, ".", markersize=4, label="identified")
axes[0].set(title="Secondary path", xlabel="sample")
for sound, label in ((before, "control off"), (after, "control on")):
    axes[1].plot(t, sound, linewidth=0.4, label=label)
    axes[2].psd(sound[-FS:], NFFT=512, Fs=FS, label=label)
axes[1].set(title="At the microphone", xlabel="s")
axes[2].set(title="The last second", xlabel="Hz", ylabel="dB / Hz", ylim=(-90, -10))
for ax in axes:
    ax.legend(loc="upper right")
figure.savefig("active_noise_control.png")
