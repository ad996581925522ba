import numpy as np
import pytest
from scipy.special import erfc, j0

from sigkit import InputError
from sigkit.adaptive import Constellation, evm, symbol_error_rate
from sigkit.simulate import Fading, Multipath


@pytest.mark.parametrize(("kind", "order", "symmetry"), [("psk", 2, 2), ("psk", 8, 8), ("qam", 32, 4), ("qam", 64, 4)])
def test_decisions_are_the_nearest_points(kind, order, symmetry, rng):
    constellation = getattr(Constellation, kind)(order)
    points, values = constellation.array, rng.standard_normal(2000).view(complex)
    assert (len(points), constellation.symmetry, repr(constellation)) == (
        order,
        symmetry,
        f"Constellation.{kind}({order})",
    )
    assert np.mean(abs(points) ** 2) == pytest.approx(1)
    np.testing.assert_array_equal(constellation.nearest(values), points[abs(values[:, None] - points).argmin(axis=1)])


def test_error_rate_and_evm_in_noise_follow_theory():
    qam = Constellation.qam(16)
    sent = qam.random(100_000)
    received = Multipath([1], snr=14).run(sent)
    each_axis = 0.75 * erfc(np.sqrt(10**1.4 / 10))
    assert symbol_error_rate(received, sent, qam) == pytest.approx(1 - (1 - each_axis) ** 2, rel=0.05)
    assert evm(received, sent) == pytest.approx(10**-0.7, rel=0.01)


@pytest.mark.parametrize("late", [-7, 0, 3])
def test_alignment_removes_delay_gain_and_phase(late):
    sent = Constellation.psk(8).random(200)
    assert evm((2 - 3j) * np.roll(sent, late), sent, align=True) < 1e-12


def test_multipath_is_convolution_on_a_turning_carrier(rng):
    x, response = rng.standard_normal(1000), [0.5, 0, 1j]
    expected = np.convolve(x, response)[:1000] * np.exp(1j * (0.4 + 2 * np.pi * 7 * np.arange(1000) / 100))
    np.testing.assert_allclose(Multipath(response, offset=7, phase=0.4).run(x, fs=100), expected, atol=1e-10)


def test_fading_is_rayleigh_with_the_doppler_spectrum():
    gain = Fading(doppler=20).run(np.ones(100_000), fs=1000)
    lags = np.arange(1, 60, 6)
    correlation = [np.vdot(gain[:-lag], gain[lag:]).real / len(gain) for lag in lags]
    np.testing.assert_allclose(correlation, j0(2 * np.pi * 0.02 * lags), atol=0.03)
    assert np.mean(abs(gain) ** 2 < 0.1) == pytest.approx(1 - np.exp(-0.1), rel=0.1)
    steady = Fading(doppler=20, rice=3).run(np.ones(20_000), fs=1000).mean()
    assert abs(steady) ** 2 == pytest.approx(0.75, abs=0.03)


def test_bad_input_is_refused():
    for call, message in [
        (lambda: Constellation.qam(12), "order"),
        (lambda: Constellation([1, 1]), "different"),
        (lambda: evm([1, 2], [1]), "as many"),
        (lambda: Multipath([0, 0]), "not all zero"),
        (lambda: Multipath([1], offset=3).run([1]), "sample rate"),
        (lambda: Fading(600).stream(fs=1000), "half the sample rate"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
