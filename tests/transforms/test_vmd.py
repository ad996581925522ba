import tracemalloc

import numpy as np
import pytest

from sigkit.core import InputError
from sigkit.transforms import VMD

T = np.arange(1001) / 1000
TONES = np.cos(2 * np.pi * np.outer(T, [288, 24, 2])) * [1 / 16, 1 / 4, 1]
X = TONES.sum(axis=1)


@pytest.mark.parametrize("start", [(), (0, 300, 50)])
def test_odd_lengths_are_kept_and_modes_come_highest_first(start):
    modes = VMD(3, start=start).run(X, fs=1000)
    assert modes.shape == (1001, 4)
    np.testing.assert_allclose(VMD.centres(modes[:, :3], fs=1000), [288, 24, 2], atol=0.5)
    assert np.abs(modes[:, :3] - TONES)[50:-50].max() < 0.01


@pytest.mark.parametrize("tau", [0, 0.5])
def test_agrees_with_vmdpy(tau, rng):
    x = X[:400] + 0.02 * rng.standard_normal(400)
    x -= x.mean()
    modes, _, centres = pytest.importorskip("vmdpy").VMD(x, 2000, tau, 3, False, 1, 1e-9)
    block = VMD(3, tau=tau, start=np.arange(3) / 6, tol=0, max_iter=len(centres) - 1)
    np.testing.assert_allclose(block.run(x, fs=1)[:, :3], modes[np.argsort(-centres[-1])].T, atol=2e-3)


def test_the_default_start_finds_tones_wherever_they_lie(rng):
    for _ in range(20):
        hertz = np.sort(rng.choice(np.arange(20, 490, 30), 4, replace=False))[::-1]
        x = np.cos(2 * np.pi * np.outer(T, hertz) + rng.uniform(0, 6, 4)) @ rng.uniform(0.2, 1, 4)
        modes = VMD(4).run(x + 0.05 * rng.standard_normal(len(T)))
        np.testing.assert_allclose(VMD.centres(modes[:, :4], fs=1000), hertz, atol=2)


def test_memory_does_not_grow_with_iterations(rng):
    x, peaks = rng.standard_normal(2000), []
    for iterations in (1, 2, 1000):
        tracemalloc.start()
        VMD(tol=0, max_iter=iterations).run(x)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + x.nbytes


@pytest.mark.parametrize("parameters", [{"modes": 0}, {"alpha": 0}, {"tau": -1}, {"start": (1, 2)}, {"start": "ab"}])
def test_impossible_parameters_are_refused(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        VMD(**parameters)
