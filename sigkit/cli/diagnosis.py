"""`sigkit demo`, `diagnose`, `train` and `evaluate`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import sigkit

from .app import Failures, app, as_options, check_output, progress
from .options import MACHINE, READING, SENSORS, SHAFT, Inputs, Json, Manifest, Report, takes

FeatureNames = Annotated[
    list[str] | None,
    Option(
        help="envelope (the default), statistics, spectral, packets or imfs, and enhancer or ica in front; repeats."
    ),
]
NetworkName = Annotated[str, Option(help="bp or wavelet.")]
Seed = Annotated[int, Option(help="One seed gives one result.", min=0)]


@app.command()
def demo(
    report: Annotated[Path, Option(help="Where to write the HTML page.")] = Path("sigkit-demo.html"),
    network: NetworkName = "bp",
    seed: Seed = 0,
) -> None:
    """Simulate machines, train on some, and diagnose new ones."""
    check_output(report)
    print("Simulating machines and training. The first run also compiles, which takes a while.", file=sys.stderr)
    trials = sigkit.diagnosis.demo(network=network, seed=seed, progress=progress)
    rows = [
        (one.name, f"{one.built_in.rpm:.0f}", one.truth, one.built_in.verdict, one.trained.verdict) for one in trials
    ]
    print(sigkit.report.table_text([("", "rpm", "truth", "verdict, built-in", f"verdict, trained {network}"), *rows]))
    truths = {trial.name: trial.truth for trial in trials}
    sigkit.report.write_report({trial.name: trial.built_in for trial in trials}, report, truths=truths)
    print(f"The plots are in {sigkit.report.printable(report)}")


@app.command()
@takes(SHAFT, MACHINE, SENSORS, READING)
def diagnose(
    inputs: Inputs,
    model: Annotated[Path | None, Option(help="A model from `sigkit train`, in place of the built-in one.")] = None,
    report: Report = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Say what is wrong with a machine, and why."""
    check_output(report, *inputs, model, options["baseline"])

    def printed(outcomes: Iterable[Any]) -> Iterator[Any]:
        for outcome in outcomes:
            if outcome.error is not None:
                failed(outcome)
            if as_json:
                print(sigkit.report.json_line(outcome), flush=True)
            elif outcome.error is None:
                print(as_options(sigkit.report.diagnosis_text(outcome.file, outcome.result)), flush=True)
            yield outcome

    with Failures() as failed:
        outcomes = printed(sigkit.diagnosis.diagnose_all(inputs, model=model, progress=progress, **options))
        if report:
            sigkit.report.write_report(outcomes, report)
        for _ in outcomes:
            pass


@app.command()
@takes(SHAFT, SENSORS, READING)
def train(
    manifest: Manifest,
    out: Annotated[Path, Option(help="Where to save the model.")],
    features: FeatureNames = None,
    network: NetworkName = "bp",
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Train a model on labelled recordings."""
    check_output(out, manifest)
    with Failures() as failed:
        options |= {"features": ",".join(features or ["envelope"]), "network": network, "seed": seed}
        model = sigkit.diagnosis.train(manifest, on_error=failed, progress=progress, **options)
        sigkit.save(model, out)
        print(sigkit.report.printable(f"{out}: {model.summary}; labels: {', '.join(model.classes)}"))


@app.command()
@takes(SHAFT, MACHINE, SENSORS, READING)
def evaluate(
    manifest: Manifest,
    by: Annotated[str, Option(help="Leave out each specimen or each machine in turn.")] = "specimen",
    features: FeatureNames = None,
    network: NetworkName = "bp",
    seed: Seed = 0,
    model: Annotated[str | None, Option(help="Train nothing; score this model's file, or 'built-in'.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Score a diagnosis on labelled recordings that it has not seen."""
    with Failures() as failed:
        options |= {"features": ",".join(features or ["envelope"]), "network": network, "seed": seed}
        result = sigkit.diagnosis.evaluate(manifest, by=by, model=model, on_error=failed, progress=progress, **options)
        print(json.dumps(sigkit.report.plain(result)) if as_json else sigkit.report.evaluation_text(result))
