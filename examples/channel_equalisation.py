"""Undo the echoes and the carrier offset of a radio channel that carries 16-QAM: with training, and blind."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.adaptive import Constellation, Equalizer, evm, symbol_error_rate
from sigkit.simulate import Multipath

FS, COUNT = 10_000, 8000

qam = Constellation.qam(16)
sent = qam.random(COUNT)
received = Multipath([0.3 - 0.2j, 0.85, -0.35 + 0.3j, 0.15j], snr=28, offset=4).run(sent, fs=FS)
outputs = {
    "Received": received,
    "Trained on 200 symbols": Equalizer(qam, taps=15, feedback=3, delay=8, training=sent[:200]).run(received),
    "Blind": Equalizer(qam, taps=21).run(received),
}

figure, axes = plt.subplots(1, 4, figsize=(15, 4), layout="constrained")
end = slice(-2000, -20)  # the last symbols lack the samples that would have followed them
for ax, (name, values) in zip(axes, outputs.items(), strict=False):
    ax.plot(values[end].real, values[end].imag, ".", markersize=2)
    ax.set(title=name, xlabel="in phase", ylabel="quadrature", xlim=(-2, 2), ylim=(-2, 2), aspect="equal")
    print(f"{name}: {symbol_error_rate(values[end], sent[end], qam, align=True):.1%} symbol errors")
    if name != "Received":
        starts = np.arange(0, COUNT - 100, 100)
        errors = [evm(values[at : at + 100], sent[at : at + 100], align=True) for at in starts]
        axes[3].plot(starts + 50, 20 * np.log10(errors), label=name)
axes[3].set(title="Error vector magnitude", xlabel="symbol", ylabel="dB")
axes[3].legend()
figure.savefig("channel_equalisation.png")
