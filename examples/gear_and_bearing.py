"""Two sensors both hear a damaged gear and a damaged bearing. Separate the two, and diagnose each."""

import matplotlib.pyplot as plt
import numpy as np

import sigkit
from sigkit.separation import ICA, sir
from sigkit.simulate import BearingFault, GearMesh, Machine

fs, rpm, teeth = 12_000, 1500, 23
bearing = sigkit.Bearing.named("6205")
parts = (GearMesh(teeth, amplitudes=(6.0, 2.0), broken=2), BearingFault("outer_race", level=3))
true = np.column_stack([Machine(rpm, bearing, (part,)).record(4, fs, seed) for seed, part in enumerate(parts)])
mixing = np.array([[1.0, 0.4], [0.8, 0.7]])
x = true / true.std(axis=0) @ mixing.T

ica = ICA(random_state=0).fit(x)
sources = ica.transform(x)
print(f"Signal to interference after separation: {sir(ica.components_, mixing):.0f} dB")

figure, axes = plt.subplots(2, 2, sharex=True, figsize=(11, 6), layout="constrained")
ms = 1000 * np.arange(1200) / fs
for column, (kind, signals) in enumerate({"Sensor": x, "Source": sources}.items()):
    for k, signal in enumerate(signals.T):
        result = sigkit.diagnose(signal, fs=fs, rpm=rpm, bearing=bearing, teeth=teeth)
        title = f"{kind} {k + 1}: {', '.join(finding.fault for finding in result.findings) or result.verdict}"
        print(title)
        axes[k, column].plot(ms, signal[: len(ms)], linewidth=0.6, color=f"C{column}")
        axes[k, column].set(title=title, ylabel="amplitude")
    axes[-1, column].set(xlabel="time (ms)")
figure.savefig("gear_and_bearing.png")
