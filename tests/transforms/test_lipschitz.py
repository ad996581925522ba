import numpy as np
import pytest

from sigkit import InputError
from sigkit.transforms import singularities

T = np.arange(4096.0)


@pytest.mark.parametrize("exponent", [0.2, 0.5, 1, 1.5])
def test_a_cusp_has_its_place_and_exponent(exponent):
    (found,) = singularities(abs(T - 2000.3) ** exponent, fs=1000)
    assert (found.time, found.exponent) == (pytest.approx(2, abs=1e-3), pytest.approx(exponent, abs=0.04))


@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_a_step_an_impulse_and_a_kink_are_told_apart_in_noise(rng, gain):
    x = 3 * np.sin(T / 300) + (T >= 1000) + 3 * (T == 2000) + 0.02 * np.maximum(T - 3000, 0) + 100
    found = singularities(gain * (x + 0.01 * rng.standard_normal(4096)))
    np.testing.assert_allclose([each.time for each in found], [1000, 2000, 3000], atol=4)
    np.testing.assert_allclose([each.exponent for each in found], [0, -1, 1], atol=0.15)


def test_noise_and_smooth_signals_have_none(rng):
    noise = rng.standard_normal(4096)
    for x in ([], [1, 2, 5], 0 * T, T, T**2, noise, np.sin(T / 50), np.sin(T / 5) + 0.3 * noise):
        assert singularities(x) == []


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="one real channel"):
        singularities(np.ones((100, 2)))
    with pytest.raises(InputError, match="coarsest"):
        singularities(T, coarsest=10)
