from itertools import product

import numpy as np
import pytest
import pywt
from scipy.special import entr

import sigkit
from sigkit.transforms import DWT, PacketBasis, best_basis


def bases(level, deepest):
    """Every way to split a band of `level`."""
    halves = bases(level + 1, deepest) if level < deepest else []
    return [(level,)] * bool(level) + [low + high for low, high in product(halves, halves)]


@pytest.mark.parametrize(("cost", "measure"), [("entropy", lambda c: entr(c**2).sum()), ("l1", lambda c: abs(c).sum())])
def test_no_basis_costs_less(rng, cost, measure):
    t = np.arange(600)
    x = np.sin(2.1 * t) * (t < 300) + 9 * (t == 450) + np.sin(0.3 * t) + 0.1 * rng.standard_normal(600)
    x /= np.linalg.norm(x)
    least = min(measure(PacketBasis("db3", depths).run(x)) for depths in bases(0, 3))
    assert measure(best_basis(1e-200 * x, "db3", 3, cost=cost).run(x)) == pytest.approx(least)


def test_a_tone_gets_a_narrow_band_and_clicks_wide_ones():
    t = np.arange(4096)
    basis = best_basis(np.sin(2 * np.pi * 2690 * t / 8000), "db10", 5)
    assert [2625, 2750] in basis.edges(8000).tolist()
    assert best_basis(t % 512 == 100, "haar", 5).depths == (1, 1)


def test_a_basis_has_pywavelets_nodes_and_inverts(rng, tmp_path):
    x, basis = rng.standard_normal((997, 2)), PacketBasis("db4", (2, 3, 3, 3, 4, 4, 2))
    root, rows = pywt.WaveletPacket(x, "db4", "zero", 4, axis=0), basis.run(x)
    for band, depth, (low, _) in zip(basis.bands(rows, 997), basis.depths, basis.edges(2), strict=True):
        np.testing.assert_allclose(band, root.get_level(depth, "freq")[int(low * 2**depth)].data, atol=1e-12)
    np.testing.assert_allclose(basis.inverse(997).run(rows), x, atol=1e-12)
    np.testing.assert_array_equal(PacketBasis("db4", (2, 2, 1)).run(x), DWT("db4", 2).run(x))
    sigkit.save(basis, tmp_path / "basis")
    assert sigkit.load(tmp_path / "basis") == basis


@pytest.mark.parametrize("depths", [(), (1,), (2, 1, 2), (1, 1, 1), (0,), 3, "ab"])
def test_bands_that_do_not_tile_are_refused(depths):
    with pytest.raises(sigkit.InputError, match="depth"):
        PacketBasis("db4", depths)
