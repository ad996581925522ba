"""The sound recording that others of its machine are compared with."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from .measurement import Measurement, opened, stretches
from .setup import Setup
from .severity import to_velocity

_SAME_SPEED = 0.1  # unbalance grows with the square of speed, so a baseline must be this close
_KEPT = 4  # baselines in each process


def stamp(x: Any) -> str:
    """Changes when a file, a recording or an array does."""
    if not isinstance(x, str | PathLike):
        return hashlib.sha256(np.ascontiguousarray(getattr(x, "samples", x)).data).hexdigest()
    with suppress(OSError):
        status = Path(x).stat()
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def read_baseline(setup: Setup, fs: float | None, unit: str) -> Measurement:
    """The baseline of `setup`, for a recording at `fs` Hz in `unit`."""
    # A bare array was recorded as this one was.
    bare = not isinstance(setup.baseline, str | PathLike) and not hasattr(setup.baseline, "fs")
    try:
        with opened(setup.baseline, replace(setup, fs=fs) if bare else setup) as recording:
            recording = replace(recording, units=tuple(own or unit for own in recording.units))
            baseline = next(stretches(recording, setup))
    except InputError as error:
        raise InputError(f"the baseline cannot be used: {error}") from error
    if baseline.unusable:
        raise InputError(f"the baseline cannot be used: {baseline.unusable}")
    return baseline


def shared_baseline(setup: Setup, fs: float | None, unit: str) -> Measurement:
    """`read_baseline`, done and surveyed once for all the recordings of a batch that have the same options."""
    place = Path(setup.baseline).absolute() if isinstance(setup.baseline, str | PathLike) else None
    return _remembered(_Keyed((repr(setup), place, stamp(setup.baseline)), setup), fs, unit)


@dataclass(frozen=True)
class _Keyed:
    key: tuple[object, ...]
    setup: Setup = field(compare=False)  # it may hold arrays, which have no hash


@lru_cache(_KEPT)
def _remembered(keyed: _Keyed, fs: float | None, unit: str) -> Measurement:
    return read_baseline(keyed.setup, fs, unit)


def mismatch(measurement: Measurement, baseline: Measurement) -> str | None:
    """Why the two cannot be compared, if so."""
    now, then = (60 * one.survey.speed.hertz for one in (measurement, baseline))
    if len(baseline.channels) != len(measurement.channels):
        return f"it has {len(baseline.channels)} usable channels and this recording {len(measurement.channels)}"
    units = (*baseline.units, *measurement.units)
    if baseline.units != measurement.units and any(to_velocity(unit, np.ones(1)) is None for unit in units):
        return f"its unit, {baseline.units[0]!r}, does not convert to {measurement.units[0]!r}"
    if abs(now / then - 1) > _SAME_SPEED:
        return f"it was taken at {then:.0f} rpm and this recording at {now:.0f}"
    return None
