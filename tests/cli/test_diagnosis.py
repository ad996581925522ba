import json
import shutil
import sys

import numpy as np
import pytest

from sigkit.cli import main


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sigkit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_demo_prints_truth_beside_verdict_and_writes_a_page(run, tmp_path):
    status, out, _ = run("demo")
    rows = [line.split()[3:] for line in out.splitlines() if line.startswith("Machine")]
    assert (status, len(rows)) == (0, 8)
    assert sum(truth == built_in for truth, built_in, _ in rows) >= 7
    assert sum(truth == trained for truth, _, trained in rows) >= 7
    assert (tmp_path / "sigkit-demo.html").read_text(encoding="utf-8").count("<img") == 8


def test_train_evaluate_and_diagnose(run, manifest):
    assert run("train", manifest, "--out", "model", "--network", "wavelet")[0] == 0
    status, out, _ = run("diagnose", manifest, "--model", "model", "--json")
    verdicts = [json.loads(line)["verdict"] for line in out.splitlines()]
    assert (status, verdicts) == (0, ["healthy"] * 6 + ["outer_race"] * 6 + ["inner_race"] * 6)
    assert "12 of 12" in run("evaluate", manifest, "--by", "machine")[1]


def test_a_bad_file_in_a_folder_costs_only_its_own_row(run, manifest, tmp_path):
    shutil.copy(manifest.parent / "6.wav", tmp_path / "b.wav")
    (tmp_path / "a.wav").write_bytes((tmp_path / "b.wav").read_bytes()[:3000])
    status, out, err = run("diagnose", ".", "--rpm", 1200, "--bearing", 6205, "--json")
    assert [json.loads(line)["verdict"] for line in out.splitlines()] == [None, "outer_race"]
    assert status == 1 and err.startswith("sigkit: a.wav: ") and err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("diagnose none.wav", "no such file"),
        ("diagnose x.npy", "--fs"),
        ("diagnose nan.npy --fs 1000", "nan at sample 7"),
        ("diagnose x.npy --fs 1000 --rpm 0", "rpm must be"),
        ("diagnose x.npy --fs 1000 --bearing 9999", "not in the table"),
        ("diagnose x.npy --fs 1000 --model x.npy", "not saved by sigkit"),
        ("diagnose x.npy --fs 1000 --report x.npy", "one of the inputs"),
        ("diagnose x.npy --fs 1000 --report no/page.html", "no folder"),
        ("train list.csv --out model", "no 'label' column"),
        ("monitor - --state state", "--fs"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(run, tmp_path, arguments, message):
    np.save(tmp_path / "x.npy", np.arange(5000.0))
    np.save(tmp_path / "nan.npy", np.where(np.arange(5000) == 7, np.nan, 1))
    (tmp_path / "list.csv").write_text("file,rpm\nx.npy,1000\n")
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err


def test_file_names_stay_text_in_pages_and_on_the_terminal(run, manifest, tmp_path):
    name = "<img src=x onerror=f()>$\\q$\x1b[2J.wav"
    shutil.copy(manifest.parent / "6.wav", tmp_path / name)
    shutil.copy(manifest.parent / "0.wav", tmp_path / "0.wav")
    status, out, _ = run(
        "diagnose", "0.wav", name, "--rpm", 1200, "--bearing", 6205, "--unit", "$\\q$", "--report", "page.html"
    )
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert status == 0 and "\x1b" not in out and "<img src=x" not in page
    assert page.index("&lt;img src=x") < page.index("0.wav")  # the worst comes first
