"""`sigkit trend` and `monitor`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sigkit

from .app import app, check_output, progress, show
from .options import FLEET, MACHINE, READING, SENSORS, SHAFT, Inputs, Json, Report, takes

Learn = Annotated[int, Option(help="How many first records show the machine's normal.")]


@app.command()
@takes(SHAFT, SENSORS, READING, FLEET)
def trend(inputs: Inputs, learn: Learn = 10, report: Report = None, as_json: Json = False, **options: Any) -> None:
    """Follow machines through their history, and say which is getting worse."""
    check_output(report, sources=inputs)
    outcomes = sigkit.prognosis.trend(inputs, learn=learn, progress=progress, **options)
    page = partial(sigkit.report.write_trend_report, path=report) if report else None
    show(outcomes, "state" if as_json else sigkit.report.trend_text, page)


@app.command()
@takes(SHAFT, {"equipment": MACHINE["equipment"]}, SENSORS, READING)
def monitor(
    source: Annotated[Path, Argument(help="A folder to watch, or - for samples on standard input.", allow_dash=True)],
    state: Annotated[Path, Option(help="Where it keeps its progress; a second run resumes from there.")],
    out: Annotated[Path | None, Option(help="Also append each line to this file, exactly once.")] = None,
    model: Annotated[Path | None, Option(help="Also diagnose each record: a model's file, or 'built-in'.")] = None,
    learn: Learn = 10,
    settle: Annotated[float, Option(help="Folder: seconds that a file must stay unchanged.")] = 2.0,
    once: Annotated[bool, Option("--once", help="Folder: stop when all that is there has been taken.")] = False,
    form: Annotated[str, Option(help="Samples: text, int16, int32, float32 or float64.")] = "text",
    channels: Annotated[int, Option(help="Samples: how many are interleaved.")] = 1,
    seconds: Annotated[float, Option(help="Samples: the length of a record.")] = 1.0,
    **options: Any,
) -> None:
    """Trend one machine as its records arrive, printing a line of JSON for each."""
    check_output(state, model)
    check_output(out, state, model)
    emit = partial(print, flush=True)
    watcher = sigkit.prognosis.Monitor(state, emit=emit, out=out, model=model, learn=learn, **options)
    if str(source) == "-":
        watcher.listen(sys.stdin.buffer, form=form, channels=channels, seconds=seconds)
    else:
        watcher.watch(source, settle=settle, once=once)
