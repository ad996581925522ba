"""No command spoils a recording, or loses samples when it is stopped."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from sigkit import InputError
from sigkit.cli import app
from sigkit.prognosis import Monitor

SAMPLES = np.random.default_rng(0).standard_normal(3500).astype("<f4")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "diagnose in --report in/a.npy",
        "diagnose list.csv --report in/a.npy",
        "diagnose based.csv --report in/a.npy",
        "trend in --report in/a.npy",
        "train list.csv --out in/a.npy",
        "monitor in --once --settle 0 --state state --out in/a.npy",
    ],
)
def test_a_recording_in_a_folder_or_manifest_is_not_written_to(line):
    Path("in").mkdir()
    np.save("in/a.npy", SAMPLES)
    Path("list.csv").write_text("file,label\nin/a.npy,healthy\n")
    Path("based.csv").write_text("file,baseline\nb.npy,in/a.npy\n")
    before = Path("in/a.npy").read_bytes()
    error = CliRunner().invoke(app, [*line.split(), "--fs", "1000"]).exception
    assert isinstance(error, InputError)
    assert "a.npy" in str(error)
    assert Path("in/a.npy").read_bytes() == before


@pytest.mark.parametrize("stop", [KeyboardInterrupt, BrokenPipeError])
def test_a_monitor_stopped_within_a_record_keeps_every_sample_that_it_read(stop):
    whole, lines = [], []
    Monitor("whole", fs=1000, emit=whole.append).listen(io.BytesIO(SAMPLES.tobytes()), form="float32")

    def emit_once(line):
        if lines:
            raise stop
        lines.append(line)

    with pytest.raises(stop):
        Monitor("state", fs=1000, emit=emit_once).listen(io.BytesIO(SAMPLES[:2700].tobytes()), form="float32")
    Monitor("state", fs=1000, emit=lines.append).listen(io.BytesIO(SAMPLES[2700:].tobytes()), form="float32")
    assert len(whole) == 3
    assert lines == whole


@pytest.mark.parametrize("start", ["\ufeff", "\ufeffSüd (m/s²)\t\n"])
def test_a_monitor_takes_text_with_a_byte_order_mark_or_a_heading(start):
    lines = []
    text = start + "".join(f"{value}\n" for value in SAMPLES[:1000])
    Monitor("state", fs=1000, emit=lines.append).listen(io.BytesIO(text.encode()))
    assert [json.loads(line)["state"] for line in lines] == ["learning"]


def test_a_failure_names_its_file_once():
    assert CliRunner().invoke(app, ["info", "gone.wav"]).stderr == "sigkit: gone.wav: no such file or directory\n"
