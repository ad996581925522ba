import os

import numpy as np
import pytest
from hypothesis import settings

from benchmarks.data import DATA

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings and tables, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the public data is absent; set SIGKIT_DATA")
    return DATA
