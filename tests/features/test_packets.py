import numpy as np
import pytest
import pywt
from scipy import stats

from sigkit import Frame, InputError
from sigkit.features import BandEnergies


@pytest.mark.parametrize("size", [20, 512, 1001])
def test_each_frame_matches_pywavelets(rng, size):
    x = rng.standard_normal((3 * size, 2))
    frames = Frame(size).run(x)
    packets = pywt.WaveletPacket(frames - frames.mean(axis=-1, keepdims=True), "db4", "zero", 4, axis=-1)
    energies = np.stack([(node.data**2).sum(axis=-1) for node in packets.get_level(4, "freq")], axis=-1)
    table = (Frame(size) | BandEnergies()).run(x)
    np.testing.assert_allclose(table[..., :-1], energies / energies.sum(axis=-1, keepdims=True))
    np.testing.assert_allclose(table[..., -1], stats.entropy(energies, base=16, axis=-1))


def test_a_tone_falls_in_the_column_named_for_its_band():
    x = np.sin(2 * np.pi * 2875 * np.arange(4000) / 8000)
    assert BandEnergies().describe(x).columns[BandEnergies().run(x)[0, :-1].argmax()] == "band_11"


def test_an_unknown_wavelet_is_refused_when_the_block_is_made():
    with pytest.raises(InputError, match="wavelet must be"):
        BandEnergies(wavelet="db999")
