"""What holds for every way to separate, with default settings."""

import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.quality.separation import swelling
from sigkit.core import InputError
from sigkit.separation import ICA, SOBI, AuxIVA, OnlineICA, SingleChannelICA

METHODS = {
    "ICA": ICA(random_state=0).fit_transform,
    "SOBI": SOBI().fit_transform,
    "AuxIVA": AuxIVA().fit_transform,
    "OnlineICA": OnlineICA().run,
}
# Peaky, of different spectra and varying in loudness, so that each method can tell them apart.
SOURCES = np.column_stack(
    [lfilter([1], [1, pole], x) for pole, x in zip((-0.5, 0.5), swelling(16_000, 2).T, strict=True)]
)
X = SOURCES @ [[1, 0.6], [0.5, 1]]
EXTRAS = {"duplicated": X[:, 0], "constant": np.full(len(X), 0.1), "dependent": X @ [0.7, -0.3]}


@pytest.mark.parametrize("extra", EXTRAS)
@pytest.mark.parametrize("method", METHODS)
def test_a_redundant_channel_gives_a_message_and_neither_nan_nor_an_invented_source(method, extra):
    with pytest.warns(UserWarning, match=f"{method} finds 2 sources, not 3"):
        found = METHODS[method](np.c_[X, EXTRAS[extra]])
    assert np.isfinite(found).all() and not found[:, 2:].any()
    assert np.abs(np.corrcoef(SOURCES.T, found[:, :2].T)[:2, 2:]).max(axis=1).min() > 0.95


@pytest.mark.parametrize("separate", [*METHODS.values(), SingleChannelICA().run], ids=[*METHODS, "SingleChannelICA"])
def test_channels_first_is_refused_before_anything_is_allocated(separate):
    x = np.broadcast_to(np.arange(3, dtype=np.int16)[:, None], (3, 4_000_000))  # 96 MB once it is made float
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"\(channels, n\)"):
            separate(x)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
