import numpy as np
import pytest
import pywt

from sigkit import InputError
from sigkit.transforms import Multiresolution, StationaryDWT


def wrapped(rows, first, length):
    """The periodic transform: what rings out beyond one end comes back at the other."""
    total = np.zeros((length, *rows.shape[1:]), rows.dtype)
    np.add.at(total, (np.arange(len(rows)) - first) % length, rows)
    return total


@pytest.mark.filterwarnings("ignore:norm=True")
@pytest.mark.parametrize("wavelet", ["haar", "db2", "db3", "sym8", "bior3.5"])
@pytest.mark.parametrize("levels", [1, 4])
def test_matches_pywavelets(rng, wavelet, levels):
    x, swt = rng.standard_normal((4800, 2)), StationaryDWT(wavelet, levels)
    expected = np.stack(pywt.swt(x, wavelet, levels, axis=0, trim_approx=True, norm=True), axis=-1)
    np.testing.assert_allclose(wrapped(swt.run(x), swt.inside(4800).start, 4800), expected, atol=1e-12)
    assert swt.describe(x, fs=100).times(len(x))[swt.inside(1)] == 0


@pytest.mark.parametrize("wavelet", ["haar", "db3", "bior3.5"])
@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_inverts_at_the_length_of_the_input(rng, wavelet, dtype):
    swt = StationaryDWT(wavelet, 5)
    for shape in [(0,), (1,), (2,), (31,), (997, 3), (70_001,)]:
        real, imaginary = rng.standard_normal((2, *shape))
        x = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
        parts = Multiresolution(wavelet, 5).run(x)
        for back in ((swt | swt.inverse()).run(x), swt.inverse().run(swt.run(x)), parts.sum(axis=-1)):
            np.testing.assert_allclose(back, x, atol=300 * np.finfo(dtype).eps, strict=True)


def test_keeps_the_energy_and_follows_a_shift(rng):
    x, swt = rng.standard_normal(101), StationaryDWT("db4", 3)
    assert np.sum(swt.run(x) ** 2) == pytest.approx(x @ x)
    np.testing.assert_allclose(swt.run(np.r_[0, x])[1:], swt.run(x), atol=1e-12)


def test_multiresolution_matches_pywavelets(rng):
    x = np.pad(rng.standard_normal((384, 2)), ((64, 64), (0, 0)))
    expected = np.stack(pywt.mra(x, "db3", 3, axis=0, transform="swt"), axis=-1)
    np.testing.assert_allclose(Multiresolution("db3", 3).run(x), expected, atol=1e-12)
    spec = Multiresolution(levels=2).describe(x, fs=800)
    assert (spec.offset, spec.frequencies, spec.columns) == (0, (50, 150, 300), ("smooth", "detail_2", "detail_1"))


def test_too_few_rows_are_refused():
    swt = StationaryDWT()
    with pytest.raises(InputError, match="pass them all"):
        swt.inverse(length=500).run(swt.run(np.ones(500))[swt.inside(500)])
