"""Cancel an echo in a sound card's callback: `python sound_card.py [FILE]`.

With the sounddevice package and a device, it plays soft noise and listens. Otherwise the same callback
runs on a simulated room, or on FILE, whose channels are the loudspeaker and the microphone.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import sigkit
from sigkit.adaptive import EchoCanceller

BUFFER = 128
fs, rng = 16_000, np.random.default_rng(0)
played, heard = 0.05 * rng.standard_normal(6 * fs), None
if len(sys.argv) > 1:
    recording = sigkit.read(sys.argv[1])
    fs, (played, heard) = recording.fs, recording.select([0, 1]).samples.T
played = played[: len(played) // BUFFER * BUFFER].astype(np.float32)

# Everything slow happens before the first callback: compiling, and making every array.
stream = EchoCanceller().stream(fs=fs, dtype="float32").warm_up()
microphone, echo, clean = np.zeros((3, len(played)), np.float32)


def callback(indata, outdata, frames, time, status):
    now = slice(stream.position, stream.position + frames)
    if now.stop > len(played):
        outdata[:] = 0
        return
    outdata[:, 0], microphone[now] = played[now], indata[:, 0]
    stream.process(played[now], microphone[now], out=(echo[now], clean[now]))


def run_on_a_device():
    """Whether there was one."""
    try:
        import sounddevice
    except (ImportError, OSError):
        print("A sound card needs `python -m pip install sounddevice`, and on Linux the system's PortAudio library.")
        return False
    try:
        with sounddevice.Stream(samplerate=fs, blocksize=BUFFER, channels=1, dtype="float32", callback=callback):
            sounddevice.sleep(int(1000 * len(played) / fs) + 500)
    except sounddevice.PortAudioError:
        return False
    return True


if heard is None and not run_on_a_device():
    print("No sound card; simulating a room.")
    room = np.pad(0.05 * rng.standard_normal(1500) * np.exp(-np.arange(1500) / 250), (1200, 0))
    heard = np.convolve(played, room) + 1e-4 * rng.standard_normal(len(played) + len(room) - 1)
if heard is not None:
    for buffer in heard[: len(played)].reshape(-1, BUFFER, 1):
        callback(buffer, np.empty((BUFFER, 1), np.float32), BUFFER, None, None)

half = len(played) // 2
print(f"Echo down {20 * np.log10(microphone[half:].std() / clean[half:].std()):.0f} dB over the second half")
print(f"It comes {1000 * stream.echo_delay:.0f} ms late; the canceller adds {1000 * stream.delay / fs:.0f} ms")

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
for label, signal in {"microphone": microphone, "after cancellation": clean}.items():
    levels = 10 * np.log10(signal.reshape(-1, BUFFER).var(axis=1) + 1e-9)
    ax.plot(np.arange(len(levels)) * BUFFER / fs, levels, linewidth=0.8, label=label)
ax.set(xlabel="time (s)", ylabel="level of each buffer (dB)")
ax.legend()
figure.savefig("sound_card.png")
