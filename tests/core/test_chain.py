import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LinearRegression

from sigkit import Frame, InputError, Predict
from sigkit.features import BandEnergies, SpectralShape, Statistics
from sigkit.testing import check_block
from sigkit.transforms import DWT, EMD, STFT, StationaryDWT


@given(st.integers(1, 40), st.integers(1, 60), st.lists(st.integers(0, 300), max_size=8))
def test_frames_are_numpys_sliding_windows_however_chunked(size, hop, cuts):
    x, stream = np.arange(300.0), Frame(size, hop).stream()
    frames = np.concatenate([stream.process(part) for part in np.split(x, sorted(cuts))])
    np.testing.assert_array_equal(frames, sliding_window_view(x, size)[::hop])


def test_side_by_side_joins_named_columns(rng):
    x, both = rng.standard_normal((1024, 2)), Frame(256) | (BandEnergies(levels=2) & Statistics())
    alone = [Frame(256) | block for block in (BandEnergies(levels=2), Statistics())]
    np.testing.assert_array_equal(both.run(x), np.concatenate([block.run(x) for block in alone], axis=-1))
    assert both.describe(x).columns == alone[0].describe(x).columns + alone[1].describe(x).columns


def test_branches_of_different_frame_sizes_are_aligned_in_time():
    def centre(size):
        return Frame(size, hop=4) | (lambda frames: frames[:, size // 2])

    joined, x = centre(8) & centre(32), np.arange(100.0)
    rows = joined.run(x)
    np.testing.assert_array_equal(rows, np.repeat(joined.describe(x).times(len(rows))[:, None], 2, axis=1))


def test_rates_that_cannot_be_joined_are_refused_when_the_stream_opens():
    with pytest.raises(InputError, match="cannot join"):
        ((Frame(64) | Statistics()) & (Frame(128) | Statistics())).stream()


def test_a_segment_method_refuses_to_stream_alone():
    with pytest.raises(InputError, match="Frame"):
        EMD().stream()


def test_predict_matches_columns_by_name(rng):
    x, features = rng.standard_normal(4096), Frame(128) | (Statistics() & SpectralShape())
    table = pl.DataFrame(features.run(x, fs=1000), schema=features.describe(x, fs=1000).columns, orient="row")
    model = LinearRegression().fit(table["kurtosis", "rms"], 2 * table["rms"])
    np.testing.assert_allclose((features | Predict(model)).run(x, fs=1000), 2 * table["rms"])
    with pytest.raises(InputError, match="kurtosis"):
        (Frame(128) | BandEnergies() | Predict(model)).stream()
    with pytest.raises(InputError, match="not fitted"):
        Predict(LinearRegression())


@pytest.mark.parametrize("transform", [STFT(16), DWT("db2", levels=2), StationaryDWT("db2", levels=2)])
def test_an_inverse_behind_frames_returns_as_many_rows_as_its_transform_took(rng, transform):
    trend, x = Frame(40, hop=7) | (lambda frames: frames.std(axis=-1)), rng.standard_normal(1009)
    rebuilt = trend | transform | transform.inverse()
    np.testing.assert_allclose(rebuilt.run(x), trend.run(x), strict=True)
    check_block(rebuilt)
