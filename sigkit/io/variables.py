"""Finding the recording among the named arrays of a MAT, HDF5, TDMS, UFF or NumPy file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from typing import Any

import numpy as np

from ..core.errors import InputError
from .axis import names_time, words
from .source import MAX_DEPTH, MAX_VARIABLES, Columns, check_width
from .statements import Fact, facts_in, stated_rate, stated_rpm, stated_start, stated_unit

_RIVAL = 0.25  # an array at least this long, next to the longest, may as well be the recording


@dataclass(frozen=True)
class Variable:
    """An array under its full name, with "/" between levels. `read(start, stop)` gives (rows, width)."""

    name: str
    length: int
    width: int
    read: Callable[[int, int], np.ndarray]
    fs: float | None = None
    unit: str = ""
    start: datetime | None = None


@dataclass
class Contents:
    """The arrays, single numbers and texts of a file, by full name."""

    arrays: list[Variable] = field(default_factory=list)
    numbers: dict[str, float] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    visited: int = 0

    def visit(self, depth: int) -> None:
        """Count one more item, and refuse a file that goes on or down without end."""
        self.visited += 1
        if depth > MAX_DEPTH or self.visited > MAX_VARIABLES:
            raise InputError(f"it has over {MAX_DEPTH} levels or {MAX_VARIABLES:,} items; save the signal by itself")

    def add(self, name: str, value: Any) -> None:
        """File a text, a number or an array, which may still be on disk. Its longer axis is time."""
        value = value if hasattr(value, "dtype") else np.asarray(value)
        axes = [axis for axis, size in enumerate(value.shape or ()) if size != 1]
        if not value.size or len(axes) > 2:
            return
        if value.dtype.names and len(axes) == 1:
            for part in value.dtype.names:
                self.add(f"{name}/{part}", _Field(value, part))
        elif value.dtype.kind in "SUO":
            if value.size <= MAX_VARIABLES:
                items = [one for one in np.ravel(value[()]) if isinstance(one, str | bytes)]
                self.texts[name] = [
                    one.decode(errors="replace") if isinstance(one, bytes) else str(one) for one in items
                ]
        elif value.dtype.kind in "iuf" and not axes:
            self.numbers[name] = float(np.ravel(value[()])[0])
        elif value.dtype.kind in "biufc" and axes:
            time = max(axes, key=lambda axis: value.shape[axis])

            def read(start: int, stop: int) -> np.ndarray:
                part = value[(slice(None),) * time + (slice(start, stop),)]
                return np.moveaxis(np.asarray(part), time, 0).reshape(stop - start, -1)

            self.arrays.append(Variable(name, value.shape[time], value.size // value.shape[time], read))

    def columns(self, wanted: str | None) -> Columns:
        """The arrays called `wanted`, or else the longest ones, side by side."""
        chosen = self._choose(wanted)
        check_width(sum(one.width for one in chosen))
        signal = next((one for one in reversed(chosen) if not _is_time(one)), chosen[0])
        names, units = self._labels(chosen)
        places = [(i, column) for i, one in enumerate(chosen) for column in range(one.width)]

        def fetch(start: int, stop: int, columns: list[int]) -> np.ndarray:
            parts = {i: chosen[i].read(start, stop) for i in {places[column][0] for column in columns}}
            return np.column_stack([parts[places[column][0]][:, places[column][1]] for column in columns])

        facts = self._facts(signal)
        texts = {_leaf(name): self.texts[name][0] for name in self._near(signal, self.texts) if self.texts[name]}
        start = signal.start or stated_start(f"{name} {text}" for name, text in texts.items())
        found = Columns(signal.length, names, units, fetch, signal.fs or stated_rate(facts), start, stated_rpm(facts))
        rates = {self._own_rate(one) for one in chosen if not _is_time(one)} - {None}
        if len(rates) > 1:
            raise InputError(f"its arrays have different rates; choose with variable= among {_listed(chosen)}")
        if wanted is None and (others := [one for one in self.arrays if one not in chosen]):
            found.notes.append(f"Shorter arrays were left out, which variable= can choose: {_listed(others)}.")
        return found

    def _choose(self, wanted: str | None) -> list[Variable]:
        if not self.arrays:
            raise InputError("it holds no array of numbers with one or two dimensions")
        pool = self.arrays
        if wanted is not None:
            pool = self._named(wanted) or [one for part in wanted.split(",") for one in self._named(part, True)]
        longest = max(one.length for one in pool)
        chosen = [one for one in pool if one.length == longest]
        rivals = [one for one in pool if one.length >= _RIVAL * longest]
        signals = [one for one in chosen if not _is_time(one) or one.width > 1]
        listed_by_user = wanted is not None and len(pool) == len(wanted.split(","))
        mixed = len(signals) > 1 and any(one.width > 1 for one in signals) and not listed_by_user
        if mixed or len(pool if listed_by_user else rivals) > len(chosen):
            raise InputError(f"it holds several candidate arrays; choose with variable= among {_listed(rivals)}")
        beside = {one.name.rpartition("/")[0] for one in chosen}
        clocks = [
            one
            for one in self.arrays
            if one not in chosen and one.length == longest and one.name.rpartition("/")[0] in beside and _is_time(one)
        ]
        return clocks + chosen

    def _named(self, wanted: str, required: bool = False) -> list[Variable]:
        """The arrays with this name, or in a group of this name; "." may stand for "/"."""
        key = wanted.strip(" /").replace(".", "/").casefold()
        exact = [one for one in self.arrays if one.name == wanted]
        found = exact or [one for one in self.arrays if f"/{key}/" in f"/{one.name.replace('.', '/')}/".casefold()]
        if required and not found:
            raise InputError(f"it has no array {wanted!r}; give variable= one of {_listed(self.arrays)}")
        return found

    def _near(self, signal: Variable, items: dict[str, Any]) -> list[str]:
        """The names that may speak of `signal`, nearest first: not those that belong to another array."""
        others = tuple(
            {f"{one.name}/" for one in self.arrays}
            | {f"{parent}/" for one in self.arrays if (parent := one.name.rpartition("/")[0])}
        )
        others = tuple(other for other in others if not f"{signal.name}/".startswith(other))
        names = [name for name in items if not name.startswith(others)]
        return sorted(names, key=lambda name: (-_shared_levels(name, signal.name), not name.startswith(signal.name)))

    def _own_rate(self, array: Variable) -> float | None:
        return array.fs or stated_rate(self._facts(array))

    def _facts(self, array: Variable) -> list[Fact]:
        """The numbers near `array`, each with the unit filed beside it, and then those that are stored as text."""
        facts = []
        for name in self._near(array, self.numbers):
            unit = self.texts.get(f"{name}_unit") or self.texts.get(f"{name}_units") or [""]
            facts.append((_leaf(name), self.numbers[name], unit[0]))
        single = (name for name in self._near(array, self.texts) if len(self.texts[name]) == 1)
        return facts + facts_in((f"{_leaf(name)}: {self.texts[name][0]}" for name in single), ".")

    def _labels(self, chosen: list[Variable]) -> tuple[list[str], list[str]]:
        leaves = [_leaf(one.name) for one in chosen]
        names: list[str] = []
        units: list[str] = []
        for one, leaf in zip(chosen, leaves, strict=True):
            near = self._near(one, self.texts)
            fitting = {_leaf(name): self.texts[name] for name in reversed(near) if len(self.texts[name]) == one.width}
            if one.width == 1:
                names.append(leaf if leaves.count(leaf) == 1 else one.name)
            else:
                keys = [key for key in fitting if re.fullmatch(r"(\w+ )?(labels?|names|channels|columns)", words(key))]
                names += fitting[keys[0]] if keys else [""] * one.width
            own = [name for name in near if name.startswith(f"{one.name}/") or not _is_time(one)]
            for column in range(one.width):
                said = {_leaf(name): self.texts[name] for name in reversed(own)}
                texts = {key: text[column % len(text)] for key, text in said.items() if len(text) in (1, one.width)}
                units.append(one.unit or stated_unit(texts))
        return names, units


class _Field:
    """One field of a table of records, read only when sliced."""

    def __init__(self, table: Any, name: str) -> None:
        self.table, self.name = table, name
        self.shape, self.size, self.dtype = table.shape, table.size, table.dtype[name]

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.table[rows][self.name]


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def _shared_levels(name: str, other: str) -> int:
    pairs = zip(name.split("/"), other.split("/"), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _is_time(array: Variable) -> bool:
    if array.width > 1 or not names_time(_leaf(array.name)):
        return False
    return bool(np.all(np.diff(array.read(0, min(array.length, 64))[:, 0].real.astype(float)) >= 0))


def _listed(arrays: list[Variable]) -> str:
    return ", ".join(f"{one.name} ({one.length:,} × {one.width})" for one in arrays[:8]) + ", ..." * (len(arrays) > 8)
