"""Clean a noisy signal with wavelets, and find its impulse, step, cusp and kink with their Lipschitz exponents."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.transforms import CWT, Morse, WaveletDenoiser, singularities

fs = 4000
t = np.arange(fs) / fs
clean = np.sin(2 * np.pi * 1.5 * t) + 1.5 * (t >= 0.4) - 8 * np.abs(t - 0.6) ** 0.5 + 30 * np.maximum(t - 0.8, 0)
clean[800] += 3
noise = np.random.default_rng(0).standard_normal(fs)

figure, axes = plt.subplots(3, sharex=True, figsize=(9, 8), layout="constrained")
noisy = clean + 0.3 * noise
denoised = WaveletDenoiser().run(noisy)
print(f"Error: {np.std(noisy - clean):.3f} before denoising, {np.std(denoised - clean):.3f} after")
axes[0].plot(t, noisy, color="silver", linewidth=0.5, label="noisy")
axes[0].plot(t, denoised, linewidth=1, label="denoised")
axes[0].set(title="Denoising", ylabel="amplitude")
axes[0].legend()

measured = clean + 0.005 * noise  # a kink is faint, and needs a quieter signal
axes[1].plot(t, measured, linewidth=1)
axes[1].set(title="Singularities and their Lipschitz exponents (true: -1, 0, 0.5, 1)", ylabel="amplitude")
for found in singularities(measured, fs=fs):
    print(f"At {found.time:.4f} s: exponent {found.exponent:z.2f}")
    axes[1].axvline(found.time, color="tab:red", linewidth=0.6, linestyle=":")
    axes[1].text(found.time + 0.01, clean.max() - 0.6, f"{found.exponent:z.2f}", color="tab:red")

hertz = np.geomspace(20, 500, 40)
cwt = CWT(hertz, Morse(beta=3, gamma=2))
modulus = np.abs(cwt.run(measured, fs=fs))
picture = axes[2].pcolormesh(t, hertz, 20 * np.log10(modulus.T), vmin=-60, vmax=0)
axes[2].fill_between(t, hertz[0], cwt.cone_of_influence(len(t), fs), color="white", alpha=0.6)
axes[2].set_ylim(hertz[0], hertz[-1])
axes[2].set(title="The lower the exponent, the higher a ridge reaches", xlabel="time (s)", ylabel="Hz", yscale="log")
figure.colorbar(picture, label="wavelet modulus (dB)")
figure.savefig("denoising_and_singularities.png")
