"""The diagnosis and the commands, against their floors: the bare FFT, and starting Python with NumPy."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import fft

import sigkit
from benchmarks.timing import Case
from sigkit.adaptive import LineEnhancer
from sigkit.features import BandEnergies, Statistics
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics

MACHINE = Machine(1772, sources=(ShaftHarmonics(), BearingFault("outer_race")))


def python(*arguments, cwd=None):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True, cwd=cwd)


def cases():
    for seconds, fs, channels in ((1, 12_000, 1), (10, 12_000, 1), (100, 12_000, 1), (10, 51_200, 3)):
        x = MACHINE.record(seconds, fs, channels=channels)
        ours = partial(sigkit.diagnose, x, fs=fs, rpm=1800, bearing="6205")
        yield Case(
            f"diagnose, {seconds} s at {fs} Hz x {channels}", ours, {"floor: rfft": partial(fft.rfft, x, axis=0)}
        )

    x = np.random.default_rng(0).standard_normal(2**20)
    front, frame, back = LineEnhancer(taps=32), sigkit.Frame(4096, hop=2048), BandEnergies() & Statistics()

    def apart():
        stream = frame.stream()
        return back.stream(spec=stream.spec).process(stream.process(front.run(x)))

    yield Case("A chain of three", partial((front | frame | back).run, x), {"its stages apart": apart}, 0.9, len(x))

    numpy = {"import numpy": python("-c", "import numpy")}
    yield Case("import sigkit", python("-c", "import sigkit"), numpy, 1 / 1.5)
    yield Case("sigkit --help", python("-m", "sigkit", "--help"), numpy, 1 / 2.5)
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), MACHINE.record(10, 12_000))
        command = ["diagnose", "x.npy", "--fs", "12000", "--rpm", "1800", "--bearing", "6205"]
        yield Case("sigkit diagnose, 10 s at 12000 Hz", python("-m", "sigkit", *command, cwd=folder), numpy)
        yield Case("sigkit demo", python("-m", "sigkit", "demo", cwd=folder), numpy)
