import numpy as np
import pytest
from scipy import signal, stats

from sigkit.features import SpectralShape


def measures(x):
    names = [name.removeprefix("spectral_") for name in SpectralShape().describe(x).columns]
    return dict(zip(names, SpectralShape().run(x, fs=8000)[0], strict=True))


def test_white_noise_is_uniform_up_to_nyquist(rng):
    found = measures(rng.standard_normal(200_000))
    expected = {"centroid": 2000, "spread": 4000 / 12**0.5, "rolloff": 3400, "kurtosis": 1.8}
    expected["flatness"] = np.exp(-np.euler_gamma)  # of a periodogram's exponential scatter
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("n", [1000, 1001])
def test_matches_the_moments_of_scipys_periodogram(rng, n):
    x = signal.lfilter([1], [1, -0.8], rng.standard_normal(n))
    hertz, power = signal.periodogram(x, 8000, "hann")
    mean, variance, skewness, excess = stats.rv_discrete(values=(hertz, power / power.sum())).stats(moments="mvsk")
    expected = {
        "centroid": mean,
        "spread": variance**0.5,
        "peak": hertz[power.argmax()],
        "rolloff": np.quantile(hertz, 0.85, weights=power, method="inverted_cdf").item(),
        "skewness": skewness,
        "kurtosis": excess + 3,
        "flatness": stats.gmean(power) / power.mean(),
        "entropy": stats.entropy(power, base=len(power)),
    }
    assert measures(x) == pytest.approx(expected)
