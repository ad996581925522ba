import numpy as np
import pytest
from scipy.signal import lfilter

from sigkit.separation import ICA, SOBI, sir

RNG = np.random.default_rng(0)
SOURCES = np.column_stack([lfilter([1], [1, a, 0.8], RNG.standard_normal(20_000)) for a in (-1.6, -0.6, 0.4, 1.3)])
MIXING = RNG.standard_normal((4, 4))
X = SOURCES / SOURCES.std(axis=0) @ MIXING.T


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lags", [100, (1, 2, 5)])
def test_coloured_gaussian_sources_separate_where_ica_cannot(lags):
    assert (
        sir(SOBI(lags=lags).fit(X).components_, MIXING) > 30 > 20 > sir(ICA(random_state=0).fit(X).components_, MIXING)
    )


def test_a_duplicated_channel_lowers_the_number_of_sources_and_they_project_back():
    x = np.c_[X, X[:, 0]]
    with pytest.warns(UserWarning, match="SOBI finds 4 sources, not 5"):
        sobi = SOBI().fit(x)
    np.testing.assert_allclose(sobi.transform(x).std(axis=0), 1)
    np.testing.assert_allclose(sobi.inverse_transform(sobi.transform(x)), x, atol=1e-9)
