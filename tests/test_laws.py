"""Every exported block obeys the seven laws. Each family lists its examples in `tests/<family>/recipes.py`."""

import dataclasses
import runpy
from pathlib import Path

import pytest

import sigkit
from sigkit.testing import check_block

RECIPES = [
    pytest.param(block, id=f"{path.parent.name}-{index}-{type(block).__name__}")
    for path in sorted(Path(__file__).parent.glob("*/recipes.py"))
    for index, block in enumerate(runpy.run_path(str(path))["RECIPES"])
]


def classes_in(value):
    if isinstance(value, tuple):
        return set().union(*map(classes_in, value))
    if not dataclasses.is_dataclass(value):
        return set()
    parts = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    return set(type(value).__mro__) | classes_in(parts)


@pytest.mark.parametrize("block", RECIPES)
def test_block_obeys_the_laws(block):
    check_block(block, dtypes=("float64", "float32"))


def test_every_exported_block_has_a_recipe():
    packages = [getattr(sigkit, name) for name in sigkit.__all__]
    exported = [getattr(package, name) for package in packages for name in getattr(package, "__all__", ())]
    blocks = {item for item in exported if isinstance(item, type) and issubclass(item, sigkit.Block)}
    missing = blocks - classes_in(tuple(recipe.values[0] for recipe in RECIPES))
    assert not sorted(block.__name__ for block in missing)
