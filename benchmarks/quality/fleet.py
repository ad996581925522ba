"""Diagnose 10,000 one-second recordings on one core, on two, and on a local Dask cluster."""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import soundfile

from sigkit.machines import BEARING_FAULTS
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics

DISTINCT = 200


def timed(folder, *options):
    """Seconds, output, and the memory in MB of the command and its workers after a fifth of the time and at its end."""
    command = [sys.executable, "-m", "sigkit", "diagnose", folder / "fleet.csv", "--json", *options]
    with (folder / "out").open("wb") as out:
        start, process, sizes = time.perf_counter(), psutil.Popen(command, stdout=out), []
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes.append(sum(one.memory_info().rss for one in (process, *process.children(recursive=True))) / 1e6)
            time.sleep(0.5)
    seconds = time.perf_counter() - start
    return seconds, (folder / "out").read_bytes(), (round(sizes[len(sizes) // 5]), round(max(sizes)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=10_000)
    count = parser.parse_args().recordings
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed in range(DISTINCT):
            fault = BearingFault(BEARING_FAULTS[seed % 4], level=seed % 3)
            x = Machine(1750 + seed / 4, sources=(ShaftHarmonics(), fault)).record(1, 12_000, seed)
            soundfile.write(folder / f"{seed}.wav", x / 50, 12_000, "FLOAT")
        rows = (f"{row % DISTINCT}.wav,1800,6205" for row in range(count))
        (folder / "fleet.csv").write_text("\n".join(["file,rpm,bearing", *rows]))
        alone, expected, memory = timed(folder)
        print(f"One core: {alone:.0f} s; MB early and at most: {memory}", flush=True)
        seconds, output, memory = timed(folder, "--jobs", "2")
        print(
            f"Two cores: {seconds:.0f} s, {alone / seconds:.2f}x; same: {output == expected}; MB: {memory}", flush=True
        )
        from distributed import LocalCluster

        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
            seconds, output, _ = timed(folder, "--scheduler", cluster.scheduler_address)
        print(f"Dask, two workers: {seconds:.0f} s; same: {output == expected}")


if __name__ == "__main__":
    main()
