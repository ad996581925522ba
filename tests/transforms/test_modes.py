import numpy as np
import pytest
from scipy.stats import kurtosis

from sigkit import Frame
from sigkit.core import InputError
from sigkit.transforms import EMD, VMD, HilbertSpectrum, MarginalSpectrum, SelectModes

T = np.arange(4000)
IMPACTS = np.exp(-(T % 200) / 25) * np.sin(2 * (T % 200))
TONE = 2 * np.cos(0.1 * T)
X = IMPACTS + TONE + 0.02 * np.random.default_rng(0).standard_normal(len(T))


def test_scores_are_kurtosis_and_correlation():
    modes = EMD(3).run(X)
    np.testing.assert_allclose(SelectModes().scores(modes), kurtosis(modes[:, :3], fisher=False))
    np.testing.assert_allclose(SelectModes("correlation").scores(modes), np.corrcoef(X, modes[:, :3].T)[0, 1:])


@pytest.mark.parametrize(("by", "wanted"), [("kurtosis", IMPACTS), ("correlation", TONE)])
def test_the_wanted_part_is_rebuilt(by, wanted):
    assert np.corrcoef(SelectModes(by, emd=VMD(2, 200)).run(X), wanted)[0, 1] > 0.95


def test_count_and_least_limit_the_choice():
    modes = np.random.default_rng(0).standard_normal((5000, 5)) * [1, 3, 2, 0, 1]
    assert SelectModes("correlation", 4).chosen(modes).tolist() == [1, 2, 0]
    assert SelectModes("correlation", least=0.4).chosen(modes).tolist() == [1, 2]
    assert not SelectModes(least=1000).run(X).any()
    assert not SelectModes().run(np.ones(50)).any()


def test_the_marginal_spectrum_is_the_hilbert_spectrum_s_mean_over_time():
    whole = (Frame(1000) | HilbertSpectrum(20, 300)).run(X, fs=1000)
    np.testing.assert_allclose((Frame(1000) | MarginalSpectrum(20, 300)).run(X, fs=1000), whole.mean(axis=1))


@pytest.mark.parametrize("parameters", [{"by": "size"}, {"count": 0}, {"emd": "vmd"}])
def test_impossible_parameters_are_refused(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        SelectModes(**parameters)
