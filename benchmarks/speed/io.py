"""Reading a large text export."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import sigkit
from benchmarks.timing import Case

ROWS = 5_000_000  # about 200 MB


def cases() -> Iterator[Case]:
    import pandas as pd

    x = np.random.default_rng(0).normal(size=(3, ROWS))
    table = pl.DataFrame({"Time (s)": np.arange(ROWS) / 20_000, "X (g)": x[0], "Y (g)": x[1], "Z (g)": x[2]})
    folder = tempfile.TemporaryDirectory()  # removed once the case, which refers to it, is dropped

    def path() -> Path:
        return Path(folder.name, "export.csv")

    table.write_csv(path(), float_precision=6)
    peers = {"pandas": lambda: pd.read_csv(path())}
    yield Case("read a 200 MB CSV", lambda: sigkit.read(path()), peers, target=2.0, units=ROWS)
