"""Four ways to uncover an outer-race fault under gear tones that hide it from a plain envelope."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.filters import Envelope
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics
from sigkit.transforms import CepstralWhitening, Welch, cyclic_coherence, kurtogram, minimum_entropy_deconvolution

fs = 12_000
gears = ShaftHarmonics((20, 15, 10, 10, 8), order=23)
machine = Machine(rpm=1800, sources=(gears, BearingFault("outer_race", level=1)))
x = machine.record(seconds=4, fs=fs)
fault = machine.bearing.bpfo * 1800 / 60

bands = kurtogram(x, fs=fs)
envelopes = {
    "Plain envelope": Envelope().run(x),
    "Kurtogram's band, {:.0f} to {:.0f} Hz".format(*bands.band): bands.envelope().run(x, fs=fs),
    "Cepstral whitening": (CepstralWhitening() | Envelope()).run(x),
    "Minimum-entropy deconvolution": Envelope().run(minimum_entropy_deconvolution(x, taps=64)[0]),
}
welch = Welch(2 * fs, scaling="amplitude")
hertz = np.array(welch.describe(x, fs=fs).frequencies)
spectra = {name: (hertz, welch.run(envelope / envelope.mean() - 1)[0]) for name, envelope in envelopes.items()}
# Gear tones 690 Hz apart are coherent with each other, so that rate shows too.
cyclic = cyclic_coherence(x, fs=fs, highest=800)
spectra["Cyclic coherence, mean over carriers"] = (cyclic.rates, cyclic.envelope_spectrum())

figure, axes = plt.subplots(len(spectra), sharex=True, figsize=(9, 9), layout="constrained")
for panel, (name, (rates, spectrum)) in zip(axes, spectra.items(), strict=True):
    shown = rates <= 800
    share = spectrum[abs(rates - fault) < 1].max() / spectrum[shown].max()
    print(f"{name}: the line at {fault:.1f} Hz is {share:.0%} of the highest")
    for harmonic in range(1, 8):
        panel.axvline(harmonic * fault, color="tab:orange", alpha=0.25, linewidth=5)
    panel.plot(rates[shown], spectrum[shown], linewidth=0.8)
    panel.set(title=name, ylabel="modulation", xlim=(0, 800))
axes[-1].set(xlabel="rate (Hz); the fault's harmonics are shaded", ylabel="coherence")
figure.savefig("demodulation.png")
