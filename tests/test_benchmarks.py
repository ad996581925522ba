"""The speed sweep forgets nothing that is exported."""

import sigkit
from benchmarks.sweep import FAMILIES, loads, measure, subjects
from sigkit.cli import app

BASES = {"Block", "SegmentBlock", "AdaptiveFilter", "Controller", "Forecaster"}


def test_every_block_estimator_and_command_is_a_subject():
    from typer.main import get_command

    packages = [getattr(sigkit, name) for name in sigkit.__all__]
    exported = [getattr(package, name) for package in packages for name in getattr(package, "__all__", ())]
    classes = [item for item in exported if isinstance(item, type)]
    wanted = {item.__name__ for item in classes if issubclass(item, sigkit.Block) or hasattr(item, "fit")}
    wanted |= {f"sigkit {name}" for name in get_command(app).commands}
    covered = {subject.name.split(",")[0] for family in FAMILIES for subject in subjects(family)}
    assert not sorted(wanted - BASES - covered)


def test_a_subject_is_measured_beside_its_peer_and_floor():
    subject = next(subject for subject in subjects("filters") if subject.name == "BandPass")
    (case,) = subject.cases(loads(subject)[0])
    assert abs(case.ours() - case.peers["SciPy"]()).max() < 1e-12
    row = measure(subject.name, "tiny", case, budget=0)
    assert (row.peer[1], row.floor[1], row.units) == ("SciPy", "memory copy", subject.tiny)
