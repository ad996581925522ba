"""Time sigkit beside its peers: `python -m benchmarks [FAMILY ...] [--match TEXT]`."""

import argparse
import os
import pkgutil
import platform
from importlib import import_module
from pathlib import Path

from .timing import best_times

FAMILIES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("speed"))])]


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--match", default="", help="only the cases whose name holds this text")
    parser.add_argument("--threads", default="1", help="for BLAS, OpenMP, Numba and Polars, on both sides")
    arguments = parser.parse_args()
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX"):
        os.environ[f"{library}_THREADS"] = arguments.threads
    print(f"Python {platform.python_version()} on {platform.machine()}, {arguments.threads} thread(s)\n")
    print("| Work | sigkit | Fastest peer | Its time | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for family in arguments.families or FAMILIES:
        try:
            for case in import_module(f"benchmarks.speed.{family}").cases():
                if arguments.match.lower() not in case.name.lower():
                    continue
                ours, *theirs = (time / case.units for time in best_times([case.ours, *case.peers.values()]))
                best, peer = min(zip(theirs, case.peers, strict=True), default=(0.0, "none"))
                target = f"{case.target:g}×{' MISSED' * (best < case.target * ours)}" if case.target else ""
                against = f"{duration(best)} | {best / ours:.3g}×" if theirs else " | "
                print(f"| {case.name} | {duration(ours)} | {peer} | {against} | {target} |", flush=True)
        except ModuleNotFoundError as error:
            print(f'| {family}: skipped, as {error.name} is missing; pip install ".[peers]" | | | | | |')


if __name__ == "__main__":
    main()
