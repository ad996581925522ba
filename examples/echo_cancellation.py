"""Cancel a late echo on a drifting clock, through double talk and a change of room."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import fftconvolve, lfilter, resample

from sigkit.adaptive import EchoCanceller

FS, SECONDS, DELAY, PPM = 16_000, 20, 0.3, 80
rng = np.random.default_rng(0)
t = np.arange(SECONDS * FS) / FS


def voice(syllables_a_second):
    return lfilter([1, 1], [1, -0.9], rng.standard_normal(len(t))) * np.sin(np.pi * syllables_a_second * t) ** 2 / 50


def in_a_room(sound):
    response = 0.03 * rng.standard_normal(3000) * np.exp(-np.arange(3000) / 400)
    response[0] = 0.6
    late = np.pad(fftconvolve(sound, response), (int(DELAY * FS), 0))
    return resample(late, round(len(late) * (1 + PPM / 1e6)))[: len(t)]


far = voice(3.1)
near = voice(2.3) * ((t > 8) & (t < 11)) + 1e-4 * rng.standard_normal(len(t))
echo = np.where(t < 13, in_a_room(far), in_a_room(far))

canceller = EchoCanceller()
_, clean = canceller.run(far, echo + near, fs=FS)
_, ideal = canceller.run(0 * far, near, fs=FS)  # the near end, with only its rumble removed

stream = canceller.stream(fs=FS)
stream.process(far, echo + near)
print(f"Delay {1000 * stream.echo_delay:.1f} ms (true: {1000 * (DELAY + SECONDS * PPM / 1e6):.1f})")
print(f"Drift {stream.drift:.0f} ppm (true: {PPM})")
talking = slice(8 * FS, 11 * FS)
print(f"Echo down {20 * np.log10(echo[talking].std() / (clean - ideal)[talking].std()):.0f} dB in double talk")

figure, (top, bottom) = plt.subplots(2, figsize=(9, 6), layout="constrained")
for label, signal in {"microphone": echo + near, "output": clean, "echo left in the output": clean - ideal}.items():
    top.plot(t[::4000], 10 * np.log10(signal.reshape(-1, 4000).var(axis=1) + 1e-9), label=label)
top.axvspan(8, 11, color="0.9", label="double talk")
top.axvline(13, color="grey", linestyle=":", label="another room")
top.set(xlabel="time (s)", ylabel="level (dB)")
figure.legend(loc="outside upper center", ncols=5)
bottom.plot(1000 * np.arange(len(stream.weights)) / FS, stream.weights, linewidth=0.6)
bottom.set(xlabel="lag (ms)", ylabel="echo path learnt")
figure.savefig("echo_cancellation.png")
