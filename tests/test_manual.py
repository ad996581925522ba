"""Every example draws its figure, and every Python block of the README and the docs runs."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import image, pyplot

ROOT = Path(__file__).parents[1]
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_draws_its_figure(example, monkeypatch):
    if "skimage" in example.read_text("utf-8"):
        pytest.importorskip("skimage")
    monkeypatch.setattr(sys, "argv", [str(example)])
    monkeypatch.setitem(sys.modules, "sounddevice", None)  # a test must not open the microphone
    runpy.run_path(str(example), run_name="__main__")
    assert image.imread(f"{example.stem}.png").std() > 0.02


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_page_runs_as_written(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    exec(compile("\n".join(blocks), page.name, "exec"), {"__name__": "__main__"})
