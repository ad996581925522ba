"""Time responses in datasets 58 and 58b of the Universal File Format."""

from typing import Any

import numpy as np

from ...core.checks import fits_in_memory
from ...core.errors import InputError
from ..axis import seconds_in
from ..source import Columns, Request, truncated
from ..spelling import certain_date
from ..variables import Contents, Variable

MAGIC = rb"(\xef\xbb\xbf)?\s*    -1 *[\r\n]+ +\d+(b[^\n]*| *[\r\n])(?! *-?\d+ *[\r\n])"
SUFFIXES = (".uff", ".unv")

_TIME_RESPONSE, _GENERAL = 1, 0  # function types
_FREQUENCY = 18  # a kind of abscissa


def open_columns(request: Request) -> Columns:
    """Each time response is a channel. The file is loaded whole."""
    import pyuff

    size = request.path.stat().st_size
    fits_in_memory("the file", 12 * size, "export it as WAV, TDMS or HDF5")
    with request.path.open("rb") as raw:
        raw.seek(max(size - 256, 0))
        if not raw.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
            raise InputError("it is truncated: its last dataset has no end; copy it again")
    file = pyuff.UFF(str(request.path))
    contents = Contents()
    for i in np.flatnonzero(file.get_set_types() == 58):
        record = file.read_sets(int(i))
        if record["func_type"] in (_TIME_RESPONSE, _GENERAL) and record["abscissa_spec_data_type"] != _FREQUENCY:
            contents.visit(0)
            contents.arrays += _variables(record, len(contents.arrays) + 1)
    if not contents.arrays:
        raise InputError("it holds no time response (dataset 58, function type 1); export the waveform")
    return contents.columns(request.variable)


def _variables(record: dict[str, Any], number: int) -> list[Variable]:
    length = record["num_pts"]
    if len(record["data"]) < length:
        raise truncated(length, len(record["data"]), "samples")
    values, times = record["data"][:length, None], record["x"][:length, None]
    name, unit, time_unit = (
        "" if record[key].upper() == "NONE" else record[key]
        for key in ("id1", "ordinate_axis_units_lab", "abscissa_axis_units_lab")
    )
    step = record["abscissa_inc"] * (seconds_in(time_unit) or 1.0) if record["abscissa_spacing"] else 0
    signal = Variable(
        f"{number}/{name.replace('/', '∕') or number}",
        length,
        1,
        lambda start, stop: values[start:stop],
        fs=1 / step if step > 0 else None,
        unit=unit,
        start=certain_date(record["id3"]),
    )
    if record["abscissa_spacing"]:
        return [signal]
    return [Variable(f"{number}/time", length, 1, lambda start, stop: times[start:stop], unit=time_unit or "s"), signal]
