import numpy as np
import pytest

from sigkit.core import InputError
from sigkit.separation import SingleChannelICA
from sigkit.transforms import VMD, MaskedEMD, WaveletPackets

T = np.arange(6001)
TONE = np.cos(0.11 * T)
IMPACTS = 2 * np.exp(-(T % 150) / 20) * np.sin(2.2 * (T % 150))
X = TONE + IMPACTS + 0.05 * np.random.default_rng(0).standard_normal(len(T))


@pytest.mark.parametrize("through", [WaveletPackets("db20", 3), MaskedEMD(), VMD(2, 200)], ids=repr)
def test_a_tone_and_impacts_come_apart(through):
    parts = SingleChannelICA(through).run(X)
    assert np.corrcoef(parts[:, 0], TONE)[0, 1] > 0.95 and np.corrcoef(parts[:, 1], IMPACTS)[0, 1] > 0.9
    np.testing.assert_allclose(parts.sum(axis=1), X, atol=1e-12)


def test_components_are_in_the_signal_s_unit_and_strongest_first():
    found = SingleChannelICA().components(1e-9 * (X + 5))
    np.testing.assert_allclose(1e9 * found.sum(axis=1), X - X.mean(), atol=0.01)
    assert np.all(np.diff(found.std(axis=0)) <= 0)


def test_no_source_is_invented_in_noise_or_silence(rng):
    for x in (rng.standard_normal(6000), np.ones(100), [1.0]):
        assert not SingleChannelICA().run(x)[:, :2].any()


def test_too_many_bands_are_refused():
    with pytest.raises(InputError, match="up to 6 levels"):
        SingleChannelICA(WaveletPackets(levels=7))
