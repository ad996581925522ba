import numpy as np
import pytest

from sigkit.core import InputError
from sigkit.transforms import EMD, HilbertSpectrum, instantaneous

FS = 1000
T = np.arange(2000) / FS


@pytest.mark.parametrize("hertz", [3.3, 50.7, 251.2, 470.4])
def test_a_tone_reads_true_to_its_very_ends(hertz):
    amplitude, frequency = instantaneous(2 * np.cos(2 * np.pi * hertz * T + 1), fs=FS)
    np.testing.assert_allclose(amplitude, 2, rtol=0.02)
    np.testing.assert_allclose(frequency, hertz, rtol=0.02)


def test_a_modulated_chirp_is_followed():
    envelope = 1 + 0.5 * np.sin(2 * np.pi * 1.3 * T)
    amplitude, frequency = instantaneous(envelope * np.cos(2 * np.pi * (50 * T + 40 * T**2)), fs=FS)
    np.testing.assert_allclose(amplitude, envelope, rtol=0.03)
    np.testing.assert_allclose(frequency, 50 + 80 * T, rtol=0.03)


@pytest.mark.parametrize("size", [1, 2, 3, 10, 64, 2000])
def test_frequency_stays_between_zero_and_nyquist(size, rng):
    modes = EMD().run(rng.standard_normal((size, 20)).astype(np.float32))
    amplitude, frequency = instantaneous(modes, fs=FS)
    assert (frequency.shape, frequency.dtype) == (modes.shape, np.float32)
    assert 0 <= frequency.min() <= frequency.max() <= FS / 2
    assert np.all(amplitude.max(axis=0) <= 4 * np.abs(modes).max(axis=0))


def test_the_spectrum_shows_each_tone_at_its_amplitude_and_frequency():
    x = np.sin(2 * np.pi * 80 * T) + 3 * np.sin(2 * np.pi * 10 * T) + 7
    block = HilbertSpectrum(bins=51)
    spec, marginal = block.describe(x, fs=FS), block.run(x, fs=FS).mean(axis=0)
    assert spec.times(len(x)) == pytest.approx(T)
    strong = {hertz: value for hertz, value in zip(spec.frequencies, marginal, strict=True) if value > 0.3}
    assert strong == pytest.approx({10: 3, 80: 1}, rel=0.1)


def test_what_lies_above_the_highest_bin_is_left_out():
    assert HilbertSpectrum(bins=11, highest=50).run(np.sin(2 * np.pi * 100 * T), fs=FS).max() < 0.01


def test_bad_input_is_refused():
    for x in ([], [1j, 2], [0, np.nan]):
        with pytest.raises(InputError):
            instantaneous(x)
    with pytest.raises(InputError, match="at most 500"):
        HilbertSpectrum(highest=600).run(T, fs=FS)
    with pytest.raises(InputError, match="sample rate"):
        HilbertSpectrum(highest=600).run(T)
