import numpy as np
import pytest

from sigkit import InputError
from sigkit.optimize import PSO, Annealing, Genetic, MutatingPSO

every_search = pytest.mark.parametrize("search", [PSO(), MutatingPSO(), Genetic(), Annealing()], ids=repr)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)


@every_search
def test_finds_the_lowest_of_many_minima_whatever_the_units(search):
    units, centre = np.array([1e-6, 1e6]), np.array([1.3, -2.1])
    bounds = np.outer(units, [-5, 5])
    found = search.minimize(lambda x: 1e-9 * rastrigin(x / units - centre), bounds, vectorized=True, seed=0)
    np.testing.assert_allclose(found.x / units, centre, atol=0.01)
    assert found.evaluations == 50 * len(found.history) == 10_000
    assert (np.diff(found.history) <= 0).all()


@every_search
def test_stays_within_bounds_avoids_nan_and_repeats_with_a_seed(search):
    def function(x):
        assert 0 <= x[0] <= 1 and x[1] == 2
        return np.nan if x[0] < 0.7 else -x[0]

    first, again = (search.minimize(function, [(0, 1), (2, 2)], 30, seed=1) for _ in range(2))
    assert first.value == again.value == pytest.approx(-1, abs=0.01)


@every_search
def test_a_start_is_tried_and_a_target_stops_the_search(search):
    found = search.minimize(rastrigin, [(-4, 4)] * 9, start=np.zeros(9), target=1e-9)
    assert len(found.history) == 1


@pytest.mark.parametrize("bounds", [[], [(1, 0)], [(0, np.inf)], [(0, 1, 2)], "wide", [(0, 1), (0,)]], ids=str)
def test_impossible_bounds_are_refused(bounds):
    with pytest.raises(InputError, match="bounds must"):
        PSO().minimize(rastrigin, bounds)


def test_a_function_without_one_finite_number_is_refused():
    with pytest.raises(InputError, match="one number"):
        PSO().minimize(lambda x: x, [(0, 1)] * 2)
    with pytest.raises(InputError, match="NaN or infinite"):
        Annealing().minimize(lambda x: np.nan, [(0, 1)], 3)
