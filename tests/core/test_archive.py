import json
import zipfile
from fractions import Fraction

import numpy as np
import pytest

import sigkit
from sigkit import Frame, InputError
from sigkit.core.files import replacing


def crafted(path, value, version=1):
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.writestr("content.json", json.dumps({"format": "sigkit", "version": version, "value": value}))
    return path


def test_values_come_back_as_they_were(tmp_path):
    value = {
        "a": (1, 2.5, None, "é"),
        3: [Fraction(1, 3), 1 - 2j, float("inf"), np.dtype("f4")],
        "b": Frame(4) | Frame(2),
    }
    sigkit.save(value | {"array": np.arange(3, dtype=np.float32)}, tmp_path / "file")
    loaded = sigkit.load(tmp_path / "file")
    assert loaded.pop("array").dtype == np.float32
    assert loaded == value


@pytest.mark.parametrize("name", ["os.system", "core.save", "networks.os", "cli.app", "core.archive.load"])
def test_only_sigkits_own_data_classes_are_rebuilt(tmp_path, name):
    with pytest.raises(InputError, match="has no class"):
        sigkit.load(crafted(tmp_path / "file", {"object": [name, {"dict": []}, {"dict": []}]}))


def test_a_pickled_array_is_refused(tmp_path):
    path = crafted(tmp_path / "file", {"array": 0})
    with zipfile.ZipFile(path, "a") as bundle, bundle.open("0.npy", "w") as member:
        np.save(member, np.array([{}], dtype=object))
    with pytest.raises(InputError, match="damaged"):
        sigkit.load(path)


def test_missing_truncated_and_later_files_are_named(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        sigkit.load(tmp_path / "none")
    with pytest.raises(InputError, match="upgrade"):
        sigkit.load(crafted(tmp_path / "later", None, version=99))
    sigkit.save(np.arange(1000), tmp_path / "file")
    (tmp_path / "file").write_bytes((tmp_path / "file").read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        sigkit.load(tmp_path / "file")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
