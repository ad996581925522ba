import numpy as np
import pytest

from sigkit import Frame
from sigkit.features import IMFEnergies


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-9, 0), (1e9, 5e9)])
def test_two_tones_share_the_energy_as_their_amplitudes_squared(gain, offset):
    t = np.arange(8000)
    x = gain * (np.sin(0.4 * t) + 2 * np.sin(0.05 * t)) + offset
    row = dict(zip(IMFEnergies(3).describe(x).columns, IMFEnergies(3).run(x)[0], strict=True))
    entropy = -(0.2 * np.log(0.2) + 0.8 * np.log(0.8)) / np.log(4)
    expected = {"imf_1": 0.2, "imf_2": 0.8, "imf_3": 0, "imf_residue": 0, "imf_entropy": entropy}
    assert row == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("level", [0.0, 0.1])
def test_silence_gives_zeros(level):
    assert np.array_equal((Frame(100) | IMFEnergies()).run(np.full(300, level)), np.zeros((3, 8)))
