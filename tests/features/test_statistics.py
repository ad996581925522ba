import numpy as np
import pytest
from scipy import stats

from sigkit import Frame
from sigkit.features import BandEnergies, SpectralShape, Statistics

ALL = Statistics() & SpectralShape() & BandEnergies()


def test_matches_the_definitions(rng):
    x = rng.exponential(size=1001)
    size, rms = abs(x - x.mean()), x.std()
    expected = {
        "mean": x.mean(),
        "rms": rms,
        "peak": size.max(),
        "peak_to_peak": np.ptp(x),
        "skewness": stats.skew(x),
        "kurtosis": stats.kurtosis(x, fisher=False),
        "crest_factor": size.max() / rms,
        "shape_factor": rms / size.mean(),
        "impulse_factor": size.max() / size.mean(),
        "clearance_factor": size.max() / np.sqrt(size).mean() ** 2,
    }
    assert dict(zip(Statistics().describe(x).columns, Statistics().run(x)[0], strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("level", [0, 0.1])
def test_features_of_a_constant_frame_are_zero(level, dtype):
    table = (Frame(333) | ALL).run(np.full((999, 2), level, dtype))
    assert table.dtype == dtype
    assert np.all(table[..., 0] == np.array(level, dtype))
    assert not table[..., 1:].any()


@pytest.mark.parametrize("n", [1, 2, 3, 4, 17])
def test_features_of_very_short_frames_are_finite(rng, n):
    assert np.isfinite((Frame(n) | ALL).run(rng.integers(0, 3, 200))).all()


@pytest.mark.parametrize("gain", [1e-200, 1e-6, 1e200])
def test_ratios_and_shapes_ignore_gain_and_offset(rng, gain):
    x = rng.exponential(size=1000)
    np.testing.assert_allclose(ALL.run(gain * (x + 100))[:, 4:], ALL.run(x)[:, 4:], rtol=1e-8)
