import numpy as np
import pytest

from sigkit.core import InputError
from sigkit.separation import amari_index, sir


def test_order_sign_and_scale_cost_nothing(rng):
    mixing = rng.standard_normal((3, 3))
    unmixing = np.array([[2], [-1], [0.1]]) * np.linalg.inv(mixing)[::-1]
    assert amari_index(unmixing, mixing) < 1e-12
    assert sir(unmixing, mixing) > 240


def test_even_leakage_has_a_closed_form():
    unmixing = 0.01 + 0.99 * np.eye(3)
    assert amari_index(unmixing, np.eye(3)) == pytest.approx(0.01)
    assert sir(unmixing, np.eye(3)) == pytest.approx(40 - 10 * np.log10(2))


@pytest.mark.parametrize("score", [amari_index, sir])
@pytest.mark.parametrize("unmixing", [np.eye(3), np.zeros((2, 2)), np.full((2, 2), np.nan)])
def test_unusable_matrices_are_refused(score, unmixing):
    with pytest.raises(InputError):
        score(unmixing, np.eye(2))
