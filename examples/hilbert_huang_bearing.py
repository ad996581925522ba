"""Find the impacts of a faulty bearing under shaft and gear tones with the Hilbert-Huang transform."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import find_peaks

from sigkit.simulate import BearingFault, GearMesh, Machine, ShaftHarmonics
from sigkit.transforms import CEEMDAN, HilbertSpectrum, SelectModes, instantaneous

fs = 24_000
sources = (ShaftHarmonics((6.0, 2.0)), GearMesh(13, amplitudes=(6.0,)), BearingFault("outer_race", level=3))
machine = Machine(rpm=1800, sources=sources)
x = machine.record(seconds=1, fs=fs)

emd = CEEMDAN(max_imfs=5, trials=20)
modes = emd.run(x)
selection = SelectModes("kurtosis")
best, kurtosis = selection.chosen(modes)[0], selection.scores(modes)
envelope, _ = instantaneous(modes[:, best])
lines = 2 * np.abs(np.fft.rfft(envelope - envelope.mean()))[:500] / len(x)  # one bin a hertz
bpfo = machine.bearing.bpfo * machine.rpm / 60
print(f"IMF {best + 1} is the most impulsive, with a kurtosis of {kurtosis[best]:.1f}")
peaks = find_peaks(lines, height=lines.max() / 2)[0].tolist()
print(f"Its envelope has lines at {peaks} Hz; balls pass the outer race at {bpfo:.1f} Hz")

shown = slice(1200)
ms = 1000 * np.arange(shown.stop) / fs
figure = plt.figure(figsize=(12, 7), layout="constrained")
left, right = figure.subfigures(1, 2)
traces = {"signal": x} | {f"IMF {k + 1}": modes[:, k] for k in range(5)} | {"residue": modes[:, -1]}
for axis, (name, trace) in zip(left.subplots(len(traces), sharex=True), traces.items(), strict=True):
    axis.plot(ms, trace[shown], linewidth=0.6, color="C3" if name == f"IMF {best + 1}" else "C0")
    axis.set(ylabel=name)
axis.set(xlabel="time (ms)")
left.suptitle("Modes, with the most impulsive in red")
above, below = right.subplots(2)
spectrum = HilbertSpectrum(bins=31, highest=6000, emd=emd).run(x[shown], fs=fs)
mesh = above.pcolormesh(ms, np.linspace(0, 6000, 31), spectrum.T, cmap="hot_r", vmax=6)
right.colorbar(mesh, label="amplitude")
above.set(title="Hilbert spectrum", xlabel="time (ms)", ylabel="frequency (Hz)")
below.vlines(bpfo * np.arange(1, 5), 0, 1.1 * lines.max(), "grey", ":", label="outer-race harmonics")
below.plot(lines, linewidth=0.8, color="C3")
below.set(title=f"Envelope spectrum of IMF {best + 1}", xlabel="frequency (Hz)", ylabel="amplitude")
below.legend()
figure.savefig("hilbert_huang_bearing.png")
