"""What each release saved still opens, and goes on as it would have. `scripts/save_release.py` writes the files."""

import io
import json
import zipfile
from inspect import signature
from pathlib import Path

import numpy as np
import pytest

import sigkit
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))


def saved(kind):
    found = []
    for release in RELEASES:
        with zipfile.ZipFile(release) as bundle:
            found += [(release, name) for name in bundle.namelist() if name.startswith(kind)]
    return pytest.mark.parametrize("file", found, ids=lambda pair: f"{pair[0].stem}-{pair[1]}", indirect=True)


@pytest.fixture
def file(request, tmp_path):
    release, name = request.param
    with zipfile.ZipFile(release) as bundle:
        return bundle.extract(name, tmp_path)


def signals(block):
    """The saved streams began on these, so they must never change, as a generator's numbers or `inputs_for` may."""
    x = np.sin(0.37 * np.arange(2100 * block.min_channels) ** 1.5).reshape(2100, -1).squeeze()
    first = x.reshape(2100, -1)[:, 0]
    inputs = sum(p.kind is not p.KEYWORD_ONLY for p in signature(block.run).parameters.values())
    return [x, 0.5 * first + 0.25 * np.roll(first, 2) + 0.01 * first[::-1]][:inputs]


def test_this_version_has_saved_its_files():
    assert "dev" in sigkit.__version__ or sigkit.__version__ in [release.stem for release in RELEASES]


@saved("stream")
def test_a_stream_goes_on_as_if_it_had_never_stopped(file):
    resumed = sigkit.Stream.load(file)
    given, unbroken, stop = signals(resumed.block), resumed.block.stream(fs=8000), resumed.position
    unbroken.process(*(signal[:stop] for signal in given))
    got, expected = (
        np.concatenate([np.ravel(stream.process(*(signal[stop:] for signal in given))), np.ravel(stream.flush())])
        for stream in (resumed, unbroken)
    )
    assert stop and expected.size
    np.testing.assert_allclose(got, expected, atol=1e-6 * np.abs(expected).max())


@saved("estimator")
def test_an_estimator_answers_as_it_did(file):
    model, method, x, expected = sigkit.load(file)
    np.testing.assert_allclose(getattr(model, method)(x), expected, atol=1e-9)


@saved("forecaster")
def test_a_forecaster_answers_as_it_did(file):
    model, series, expected = sigkit.load(file)
    np.testing.assert_allclose(model.forecast(series).values, expected, atol=1e-9)


@saved("model")
def test_a_trained_model_names_a_fault(file):
    x = Machine(1800, sources=(ShaftHarmonics(), BearingFault("outer_race", level=3))).record(1, 12_000, seed=99)
    assert sigkit.diagnose(x, fs=12_000, rpm=1800, bearing="6205", model=file).verdict == "outer_race"


@saved("monitor")
def test_a_monitor_has_not_forgotten_what_is_normal(file):
    lines, samples = [], Machine(1800, sources=(ShaftHarmonics(),)).record(1, 2000, seed=1).astype("<f4")
    monitor = sigkit.prognosis.Monitor(file, emit=lines.append, fs=2000, rpm=1800)
    monitor.listen(io.BytesIO(samples.tobytes()), form="float32")
    assert [json.loads(line)["state"] for line in lines] == ["normal"]
