"""Save a stream of every recipe, a model of every family and a monitor, for later versions' tests to open.

Run `python scripts/save_release.py` once for each release, and keep the files of the earlier ones.
"""

import io
import runpy
import shutil
import tempfile
from pathlib import Path

import numpy as np

import sigkit
from sigkit import diagnosis, networks, prognosis, separation
from sigkit.core.archive import can_save
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics

TESTS = Path(__file__).parents[1] / "tests"
signals = runpy.run_path(str(TESTS / "releases" / "test_releases.py"))["signals"]


def save_streams(folder: Path) -> None:
    for path in sorted(TESTS.glob("*/recipes.py")):
        for index, block in enumerate(runpy.run_path(str(path))["RECIPES"]):
            name = f"stream-{path.parent.name}-{index}-{type(block).__name__}"
            while block.source is not None:
                block = block.source | block
            if can_save(block):
                stream = block.stream(fs=8000)
                stream.process(*(signal[:100] for signal in signals(block)))
                stream.save(folder / name)


def save_estimators(folder: Path) -> None:
    x = np.random.default_rng(0).laplace(size=(60, 3))
    y, small = x.sum(axis=1), {"hidden": 3, "max_epochs": 3, "random_state": 0}
    for model, targets, method in (
        (networks.BPClassifier(**small), np.where(y > 0, "high", "low"), "predict_proba"),
        (networks.WaveletNetRegressor(**small), y, "predict"),
        (networks.ElmanRegressor(**small), y, "predict"),
        (networks.RBFRegressor(4, random_state=0), y, "predict"),
        (networks.GRNN(), y, "predict"),
        (networks.Hebb(random_state=0), None, "transform"),
        (networks.Ensemble(networks.BPRegressor(**small), 2, random_state=0), y, "predict"),
        (prognosis.CoxNetwork(**small), np.column_stack([np.exp(y / 9), np.ones(60)]), "predict"),
        (separation.ICA(random_state=0), None, "transform"),
        (sigkit.features.ReliefF(2), y > 0, "transform"),
        (diagnosis.SensorValidator(span=5), None, "transform"),
    ):
        model.fit(x, targets)
        sigkit.save((model, method, x[:5], getattr(model, method)(x[:5])), folder / f"estimator-{type(model).__name__}")
    forecaster = prognosis.LagForecaster(2, network=networks.BPRegressor(**small)).fit(y)
    sigkit.save((forecaster, y, forecaster.forecast(y).values), folder / "forecaster")


def save_diagnosis(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        rows = ["file,label"]
        for seed, label in enumerate(["healthy", "outer_race"] * 4):
            faults = [BearingFault(label, level=3)] if label != "healthy" else []
            np.save(
                Path(scratch, f"{seed}.npy"), Machine(1800, sources=(ShaftHarmonics(), *faults)).record(1, 12_000, seed)
            )
            rows.append(f"{seed}.npy,{label}")
        Path(scratch, "rig.csv").write_text("\n".join(rows))
        sigkit.save(diagnosis.train(Path(scratch, "rig.csv"), fs=12_000, rpm=1800, bearing="6205"), folder / "model")
    samples = Machine(1800, sources=(ShaftHarmonics(),)).record(5, 2000).astype("<f4")
    monitor = prognosis.Monitor(folder / "monitor", emit=lambda line: None, learn=5, fs=2000, rpm=1800)
    monitor.listen(io.BytesIO(samples.tobytes()), form="float32")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for save in (save_streams, save_estimators, save_diagnosis):
            save(Path(folder))
        print(shutil.make_archive(str(TESTS / "releases" / sigkit.__version__), "zip", folder))


if __name__ == "__main__":
    main()
