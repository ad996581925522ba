"""Time sigkit beside its peers and floors: `python -m benchmarks [FAMILY ...] [--match TEXT]`."""

import argparse
import os
import platform
from collections import Counter
from collections.abc import Iterator
from importlib import import_module

from .sweep import FAMILIES, Row, measure, subjects, sweep

_HEAD = (
    "| Work | Input | sigkit | Fastest peer | Ratio | Target | Floor | Over it | Time and memory at 10× |\n"
    + "|---" * 9
    + "|"
)
_WORST = 25


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def line(row: Row) -> str:
    cells = [f"{row.subject} {row.case}".strip(), row.load, duration(row.ours / row.units), *[""] * 6]
    if row.peer:
        cells[3:6] = row.peer[1], f"{row.peer[0] / row.ours:.3g}×", f"{row.target or 2:.2g}× {row.verdict}"
    if row.floor:
        cells[6:8] = row.floor[1], f"{row.ours / row.floor[0]:.3g}×"
    if row.growth:
        cells[8] = "{:.3g}×, {:.3g}×".format(*row.growth)
    return f"| {' | '.join(cells)} |"


def rows_of(family: str, arguments: argparse.Namespace) -> Iterator[Row]:
    wanted = arguments.match.lower()
    for subject in subjects(family):
        if wanted in subject.name.lower():
            yield from sweep(subject, arguments.budget, arguments.load)
    if not arguments.load:
        for case in getattr(import_module(f"benchmarks.speed.{family}"), "cases", tuple)():
            if wanted in case.name.lower():
                yield measure("", "", case, arguments.budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--match", default="", help="only the work whose name holds this text")
    parser.add_argument("--load", default="", help="only tiny, odd, usual, float32, many or tenfold")
    parser.add_argument("--budget", type=float, default=0.2, help="seconds to spend repeating each case")
    parser.add_argument("--threads", default="1", help="for BLAS, OpenMP, Numba and Polars, on both sides")
    arguments = parser.parse_args()
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX"):
        os.environ[f"{library}_THREADS"] = arguments.threads
    # Once glibc has freed a large block it stops mapping fresh pages for each array, as in any program that has
    # run for a while. Otherwise a peer's time would depend on the cases before it.
    bytearray(31 << 20)
    print(f"Python {platform.python_version()} on {platform.machine()}, {arguments.threads} thread(s)\n\n{_HEAD}")
    rows = []
    for family in arguments.families or FAMILIES:
        try:
            for row in rows_of(family, arguments):
                rows.append(row)
                print(line(row), flush=True)
        except ModuleNotFoundError as error:
            print(f'| {family}: skipped, as {error.name} is missing; pip install ".[peers]" |')

    rows.sort(key=lambda row: -row.gap)
    grown = sorted((row for row in rows if row.growth), key=lambda row: -max(row.growth))
    for title, chosen in (
        ("Short of the target, worst first", [row for row in rows if row.peer and row.gap > 1]),
        ("With no peer, furthest from the floor", [row for row in rows if not row.peer][:_WORST]),
        ("Growing most at ten times the size", grown[:_WORST]),
    ):
        print(f"\n{title}\n\n{_HEAD}", *map(line, chosen), sep="\n")
    verdicts = Counter(row.verdict or "with no peer" for row in rows)
    print(f"\n{len(rows)} measurements:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))


if __name__ == "__main__":
    main()
