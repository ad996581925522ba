"""Peak memory of the commands on a WAV file of 4 GB, and of a chain over 10^8 samples.

The file is made in a temporary folder and deleted. `--megabytes` and `--samples` give other sizes. Not for Windows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile

from sigkit import Frame
from sigkit.adaptive import LineEnhancer
from sigkit.features import BandEnergies, Statistics
from sigkit.filters import BandPass
from sigkit.io import stream_file
from sigkit.simulate import BearingFault, Machine

FS = 48_000
COMMANDS = (
    "features --out table.parquet",
    "features --out table.csv",
    "plot --kind waveform",
    "plot --kind spectrum",
    "plot --kind spectrogram",
    "plot --kind envelope --rpm 1800 --bearing 6205 --channel 0 --seconds 3600",
    "plot --kind scalogram --channel 0 --seconds 60",
    "plot --kind imfs --channel 0 --seconds 60",
    "plot --kind hilbert --channel 0 --seconds 60",
    "diagnose --rpm 1800 --bearing 6205",
)
# A child's peak starts at its parent's size, so a small process in between starts each command.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_wav(path, megabytes):
    """Two float32 channels of a machine with a damaged outer race; the same ten seconds over and over."""
    piece = Machine(sources=(BearingFault("outer_race"),)).record(10, FS, channels=2).astype(np.float32)
    with soundfile.SoundFile(path, "w", FS, 2, "FLOAT", format="WAV" if megabytes <= 4200 else "RF64") as file:
        for _ in range(-(-megabytes * 10**6 // piece.nbytes)):
            file.write(piece)


def measure(command, path):
    """The peak resident megabytes of a command, and its seconds."""
    began = time.perf_counter()
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "sigkit", *command.split(), os.fspath(path)]
    peak = int(subprocess.run(line, cwd=path.parent, check=True, stdout=subprocess.PIPE).stdout)
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6, time.perf_counter() - began


def chain_memory(path, samples):
    """Resident megabytes after each row of features, and the samples behind those rows."""
    hop, resident = 4096, []
    chain = BandPass(500, 10_000) | LineEnhancer(taps=32) | Frame(8192, hop) | (BandEnergies() & Statistics())
    for rows in stream_file(chain, path, channel=0, seconds=samples / FS):
        resident += [psutil.Process().memory_info().rss / 1e6] * len(rows)
    return resident, hop * (len(resident) + 1)


def main(megabytes=4000, samples=10**8):
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.wav"), Path(folder, "large.wav")
        write_wav(small, 1)
        write_wav(path, megabytes)
        print(f"{path.stat().st_size / 1e6:,.0f} MB, two channels of {soundfile.info(path).duration:,.0f} s")
        for command in COMMANDS:
            # The small file goes first, so that compiling is not counted.
            (little, _), (peak, seconds) = measure(command, small), measure(command, path)
            print(f"{peak:5.0f} MB ({little:4.0f} MB on 10 s) {seconds:6.1f} s  sigkit {command}", flush=True)
        resident, done = chain_memory(path, samples)
    tenths = " ".join(f"{part.max():.0f}" for part in np.array_split(resident, 10))
    print(f"A chain over {done:,} samples, most MB in each tenth: {tenths}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=4000)
    parser.add_argument("--samples", type=int, default=10**8)
    main(**vars(parser.parse_args()))
