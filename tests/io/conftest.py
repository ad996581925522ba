import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text to a file and return its path."""

    def save(text, encoding="utf-8", name="export.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save
