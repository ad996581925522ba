"""Options that several subcommands take, each described once."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

Command = TypeVar("Command", bound=Callable[..., None])

Inputs = Annotated[list[Path], Argument(help="Recordings, folders of them, or manifests.", readable=False)]
Manifest = Annotated[Path, Argument(help="A CSV with a `file` column and one row a recording.", readable=False)]
Report = Annotated[Path | None, Option(help="Write an HTML page to this file.")]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]

# Name: type and help. The names are those of `sigkit.read` and `sigkit.diagnosis.Setup`.
READING = {
    "fs": (float, "Sample rate in Hz, for files that state none."),
    "variable": (str, "The array or group to read, where a file holds several."),
    "time_unit": (str, "Unit of an unlabelled time column: s, ms, us, ..."),
    "decimal": (str, "The decimal mark, '.' or ',', where a file leaves it open."),
    "resample": (bool, "Interpolate samples taken at uneven times."),
}
SENSORS = {
    "channel": (list[str], "Name or zero-based index of a channel to use; repeats."),
    "unit": (str, "Unit of the samples: g, m/s^2, mm/s, V, ..."),
    "sensitivity": (float, "Of the sensor in mV/g, to turn volts into acceleration."),
}
SHAFT = {
    "rpm": (float, "Shaft speed, to within 8 %. Without it the speed is estimated."),
    "bearing": (list[str], "A name such as 6205, or 'bpfo=..,bpfi=..,bsf=..,ftf=..'; repeats."),
    "tach": (str, "The channel with a tachometer's pulses."),
    "pulses_per_turn": (int, "Of the tachometer; by default what --rpm implies, or 1."),
    "line_hz": (float, "Frequency of the electrical supply."),
}
MACHINE = {
    "baseline": (Path, "A healthy recording of the same machine at the same speed."),
    "teeth": (list[str], "Of the gear on this shaft, then of its mate: 23 or 23,41."),
    "blades": (int, "Blades or vanes on this shaft."),
    "axial": (str, "The channel along the shaft, which tells a bent shaft from unbalance."),
    "machine_class": (str, "For ISO 10816-3: large-rigid, large-flexible, medium-rigid or medium-flexible."),
}


def takes(*groups: dict[str, Any]) -> Callable[[Command], Command]:
    """Let a command's `**options` stand for these groups of options."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind is not parameter.VAR_KEYWORD]
        del command.__annotations__["options"]
        for name, (kind, text) in (option for group in groups for option in group.items()):
            annotation = Annotated[
                kind if kind is bool else kind | None, Option(f"--{name.replace('_', '-')}", help=text)
            ]  # type: ignore[valid-type]
            default = False if kind is bool else None
            own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
            command.__annotations__[name] = annotation
        command.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
        return command

    return decorate
