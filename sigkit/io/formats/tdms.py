"""National Instruments' TDMS."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import InputError
from ..axis import seconds_in
from ..source import Columns, Request
from ..variables import Contents, Variable

if TYPE_CHECKING:
    from nptdms import TdmsChannel

MAGIC = rb"TDSm"
SUFFIXES = (".tdms",)


def open_columns(request: Request) -> Columns:
    """Raw counts are scaled as the file prescribes."""
    from nptdms import TdmsFile

    file = TdmsFile.open(request.resources.enter_context(request.path.open("rb")))
    if file.file_status.incomplete_final_segment:
        raise InputError("it is truncated: its last segment is incomplete; wait for the logger, or copy it again")
    contents = Contents()
    owners = [("", file)]
    for group in file.groups():
        owners.append((f"{group.name}/", group))
        for channel in group.channels():
            contents.visit(0)
            owners.append((f"{group.name}/{channel.name}/", channel))
            if len(channel) and channel.dtype.kind in "biufcM":
                contents.arrays.append(_variable(f"{group.name}/{channel.name}", channel))
    for prefix, owner in owners:
        for key, value in owner.properties.items():
            if not key.startswith("wf_"):
                contents.add(prefix + key, value)
    return contents.columns(request.variable)


def _variable(name: str, channel: TdmsChannel) -> Variable:
    if channel.dtype.kind == "M":
        first = channel[0]

        def seconds(start: int, stop: int) -> np.ndarray:
            return ((channel[start:stop] - first) / np.timedelta64(1, "s"))[:, None]

        return Variable(f"{name} time", len(channel), 1, seconds, unit="s")
    said = channel.properties
    step = said.get("wf_increment", 0) * (seconds_in(said.get("wf_xunit_string") or "s") or 0)
    began = said["wf_start_time"].item() if "wf_start_time" in said else None
    return Variable(
        name,
        len(channel),
        1,
        lambda start, stop: channel[start:stop][:, None],
        fs=1 / step if step > 0 else None,
        unit=said.get("unit_string", ""),
        start=began if isinstance(began, datetime) and began.year > 1904 else None,  # 1904 is the format's zero
    )
