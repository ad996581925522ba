"""Every subject at every load, and how far each measurement is from its peer or its floor."""

import pkgutil
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from .timing import Case, Load, Subject, best_times

FAMILIES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("speed"))])]
_SLOW_PEER = 0.3  # seconds at the usual load, beyond which peers are left out at ten times that
_NEAR_FLOOR = 1.5


@dataclass(frozen=True)
class Row:
    """One measurement, in seconds for the whole job. `growth` is that of time and memory at ten times the size."""

    subject: str
    case: str
    load: str
    units: int
    ours: float
    peer: tuple[float, str] | None
    floor: tuple[float, str] | None
    target: float | None
    growth: tuple[float, float] | None = None

    @property
    def gap(self) -> float:
        """How many times faster it must become to reach its target or, with no peer, its floor."""
        if self.peer:
            return self.ours * (self.target or 2) / self.peer[0]
        return self.ours / self.floor[0] if self.floor else 0.0

    @property
    def verdict(self) -> str:
        """Short of its target, work is "on the floor" if it is near a floor which leaves no room for the target."""
        if not self.peer:
            return ""
        if self.gap <= 1:
            return "met"
        no_room = self.floor and self.floor[0] * (self.target or 2) >= self.peer[0]
        return "on the floor" if no_room and self.ours <= _NEAR_FLOOR * self.floor[0] else "missed"


def subjects(family: str) -> list[Subject]:
    return getattr(import_module(f"benchmarks.speed.{family}"), "SUBJECTS", [])


def loads(subject: Subject) -> list[Load]:
    usual, few, (dtype, *others) = subject.usual, subject.few, subject.dtypes
    odd = max(subject.tiny, usual // 13) | 1
    many = [Load("many channels", max(subject.tiny, usual * few // subject.many), subject.many, dtype)]
    return [
        Load("tiny", subject.tiny, few, dtype),
        Load("odd", odd, few, dtype),
        Load("usual", usual, few, dtype),
        *(Load(other, usual, few, other) for other in others),
        *(many if subject.many > few else []),
        Load("tenfold", 10 * usual, few, dtype),
    ]


def measure(subject: str, load: str, case: Case, budget: float) -> Row:
    ours, *others = best_times([case.ours, *case.peers.values(), *case.floors.values()], budget)
    peer = min(zip(others, case.peers, strict=False), default=None)
    floor = max(zip(others[len(case.peers) :], case.floors, strict=True), default=None)
    return Row(subject, case.name, load, case.units, ours, peer, floor, case.target)


def sweep(subject: Subject, budget: float, only: str = "") -> Iterator[Row]:
    """The rows of one subject, at the loads whose label holds `only`."""
    usual: dict[str, tuple[Row, int]] = {}
    for load in loads(subject):
        if only not in load.label:
            continue
        label = f"{load.label}: {load.rows:,} × {load.channels}"
        for case in subject.cases(load):
            before, memory = usual.get(case.name, (None, 0)) if load.label == "tenfold" else (None, 0)
            if before and before.peer and before.peer[0] > _SLOW_PEER:
                case = replace(case, peers={})
            row = measure(subject.name, label, case, budget)
            if load.label == "usual" and not only:
                usual[case.name] = row, _peak(case)
            yield replace(row, growth=(row.ours / before.ours, _peak(case) / memory)) if before else row


def _peak(case: Case) -> int:
    """The most memory that the job holds at once. NumPy and Numba both report to tracemalloc."""
    if case.memory:
        return case.memory()
    tracemalloc.start()
    try:
        case.ours()
        return max(1, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
