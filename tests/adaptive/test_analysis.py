"""The analysis against closed forms and direct least squares, and its figures."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from sigkit import DivergenceError, InputError, adaptive, plot
from sigkit.adaptive import LMS, NLMS, SignLMS


@pytest.mark.parametrize("unit", [1, 1j])
def test_the_wiener_solution_is_least_squares_on_the_whole_windows(rng, unit):
    x = (rng.standard_normal((300, 2)) + unit * rng.standard_normal((300, 2))) * [1, 1e-7]
    d = rng.standard_normal(300) + unit * np.roll(x[:, 0], 2)
    rows = np.array([x[n - 4 : n + 1][::-1].ravel() for n in range(4, 300)])
    weights, residual = np.linalg.lstsq(rows, d[4:])[:2]
    best = adaptive.wiener(x, d, taps=5)
    assert_allclose(best.weights, weights.reshape(5, 2), rtol=1e-5)
    assert best.mse == pytest.approx(residual[0] / 296)


def test_a_tone_gets_the_smallest_weights_that_fit():
    x = np.cos(np.pi / 2 * np.arange(403))
    assert_allclose(adaptive.wiener(x, x, taps=4).weights, [0.5, 0, -0.5, 0], atol=1e-9)
    assert adaptive.eigenvalue_spread(x, taps=4) == np.inf


def test_the_eigenvalues_of_an_autoregression(rng):
    x = lfilter([0.6], [1, -0.8], rng.standard_normal(200_000))
    expected = np.linalg.eigvalsh(toeplitz(0.8 ** np.arange(6)))[::-1]
    assert_allclose(adaptive.correlation_eigenvalues(x, 6), expected, rtol=0.03)
    assert adaptive.eigenvalue_spread(x, 6) == pytest.approx(expected[0] / expected[-1], rel=0.03)
    assert adaptive.step_bound(x, 6, "mean") == pytest.approx(2 / expected[0], rel=0.03)


def test_lms_is_stable_below_the_step_bound_and_not_above(rng):
    x = 3 * rng.standard_normal(20_000)
    bound = adaptive.step_bound(x, 32)
    assert np.abs(LMS(32, 0.8 * bound).run(x, x)[1][-100:]).max() < 1e-6
    assert adaptive.misadjustment(LMS(32, 1.3 * bound), x) == np.inf
    with pytest.raises(DivergenceError):
        LMS(32, 1.3 * bound).run(x, x)


def test_the_learning_curve_and_the_weights_follow_theory():
    def trial(rng):
        x = rng.standard_normal(300)
        return x, x

    curve = adaptive.learning_curve(LMS(1, mu=0.005), trial, runs=400)
    assert_allclose(curve.reshape(6, 50).mean(axis=1), (1 - 0.01 + 3 * 0.005**2) ** np.arange(25, 300, 50), rtol=0.05)
    samples, weights = adaptive.weight_track(LMS(1, mu=0.1), np.ones(25), np.ones(25), every=10)
    assert samples.tolist() == [0, 10, 20, 25]
    assert_allclose(weights[:, 0], 1 - 0.9**samples)


def test_figures_draw_their_numbers_on_the_callers_axes():
    first, second, third = Figure().subplots(3)
    assert plot.learning_curves({"a": [1, 1, 0.1]}, first, floor=0.01, predicted={"a": 9}, smooth=2) is first
    assert_allclose([line.get_ydata() for line in first.lines], [[0, -10], [-10, -10], [-20, -20]])
    track = adaptive.WeightTrack(np.arange(2), np.array([[0, 0], [0.1, -2]]))
    plot.weight_tracks(track, second, truth=[0, -3], most=1)
    assert_allclose([line.get_ydata() for line in second.lines], [[0, -2], [-3, -3]])
    plot.correlation_spectrum(np.full(50, 10), 1, third)
    assert_allclose(third.lines[0].get_ydata(), [20])


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda x: adaptive.wiener(x, x, taps=60), "at least 119 samples"),
        (lambda x: adaptive.wiener(x, x * np.nan, taps=2), "d is nan"),
        (lambda x: adaptive.step_bound(x, 5000), "4,096"),
        (lambda x: adaptive.step_bound(0 * x, 2), "silent"),
        (lambda x: adaptive.misadjustment(SignLMS(), x), "no formula"),
        (lambda x: adaptive.learning_curve(NLMS(), (x, x)), "function"),
        (lambda x: plot.learning_curves([x]), "a name"),
    ],
)
def test_misuse_is_explained(misuse, words):
    with pytest.raises(InputError, match=words):
        misuse(np.ones(100))
