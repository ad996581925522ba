import time

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.signal import argrelmax, argrelmin

from sigkit import Frame
from sigkit.core import InputError
from sigkit.transforms import EMD

T = np.arange(2000)
NOISE = np.random.default_rng(0).standard_normal(len(T))
AWKWARD = {
    "noise": NOISE,
    "tone": np.sin(2 * np.pi * T / 20),
    "constant": np.full(100, 0.1),
    "monotone": np.sqrt(T),
    "clipped": np.clip(np.sin(0.1 * T) + np.sin(0.023 * T), -0.8, 0.8),
    "quantised": np.round(2 * np.sin(0.01 * T) + 0.2 * NOISE),
    "alternating": (-1.0) ** T,
    "bursts": NOISE * (T % 1000 > 800),
    "three samples": np.array([0.0, 1.0, 0.0]),
    "one sample": np.array([2.0]),
}


@pytest.mark.parametrize("sifts", [1, 10])
def test_fixed_sifts_agree_with_emd_signal(sifts, rng):
    peer = pytest.importorskip("PyEMD").EMD(FIXE=sifts)
    for size in [*range(5, 50), 3000]:  # short ones meet every case of the mirroring
        x = rng.standard_normal(size)
        peer.emd(x, max_imf=8)
        unused = np.zeros((8 - len(peer.imfs), size))
        np.testing.assert_allclose(EMD(8, sifts).run(x).T, np.vstack([peer.imfs, unused, peer.residue]), atol=1e-11)


def test_level_tops_agree_with_emd_signal():
    x = np.clip(np.sin(0.1 * T) + np.sin(0.023 * T), -1.3, 1.3)
    expected = pytest.importorskip("PyEMD").EMD(FIXE=1).emd(x, max_imf=1)
    np.testing.assert_allclose(EMD(1, 1).run(x).T, expected, atol=1e-11)


@pytest.mark.parametrize("x", AWKWARD.values(), ids=AWKWARD)
def test_gain_scales_the_modes_and_an_offset_changes_only_the_residue(x):
    modes = EMD().run(x)
    for gain in (1e-9, -3.3, 1e9):
        np.testing.assert_allclose(EMD().run(gain * x) / gain, modes, atol=1e-9)
    modes[:, -1] += 100
    np.testing.assert_allclose(EMD().run(x + 100), modes, atol=1e-9)


@pytest.mark.parametrize("x", AWKWARD.values(), ids=AWKWARD)
def test_modes_sum_to_the_input_and_do_not_dwarf_it(x):
    modes = EMD().run(x)
    np.testing.assert_allclose(modes.sum(axis=1), x, atol=1e-12)
    assert np.abs(modes).max() <= 4 * np.abs(x).max()


@pytest.mark.parametrize(("name", "imfs"), [("constant", 0), ("monotone", 0), ("three samples", 0), ("tone", 1)])
def test_unused_columns_are_zero(name, imfs):
    assert np.count_nonzero(EMD().run(AWKWARD[name])[:, :-1].any(axis=0)) == imfs


@pytest.mark.parametrize("name", ["constant", "monotone", "clipped", "quantised", "three samples"])
def test_awkward_signals_end_promptly(name):
    EMD().run(NOISE[:50])  # compiles
    began = time.thread_time()
    EMD().run(AWKWARD[name])
    assert time.thread_time() - began < 0.5


def test_the_ends_do_not_swing(rng):
    for first, second in rng.uniform(0, 2 * np.pi, (30, 2)):
        fast = np.sin(0.3 * T + first)
        imf = EMD().run(fast + np.sin(0.04 * T + second))[:, 0]
        assert np.abs(imf).max() < 1.4
        assert np.abs(imf - fast)[100:-100].max() < 0.05


def test_two_tones_separate_wherever_emd_signal_separates_them():
    peer, fast, separated = pytest.importorskip("PyEMD").EMD(), np.cos(0.25 * T), 0
    for amplitude in (0.03, 0.1, 0.3, 1, 3, 10):
        for ratio in np.arange(0.1, 0.9, 0.1):
            x = fast + amplitude * np.cos(0.25 * ratio * T + 1)
            imfs = np.stack([peer.emd(x, max_imf=1)[0], EMD(1).run(x)[:, 0]])
            theirs, ours = (imfs - fast)[:, 250:-250].std(axis=1) < 0.35 * min(1, amplitude)
            assert ours or not theirs
            separated += ours
    assert separated >= 20


@pytest.mark.parametrize("sifts", [None, 10])
def test_white_noise_meets_a_dyadic_filter_bank(sifts, rng):
    crossings = np.diff(EMD(7, sifts).run(rng.standard_normal(16_384))[:, :-1] > 0, axis=0).sum(axis=0)
    np.testing.assert_allclose(crossings[:-1] / crossings[1:], 2, atol=0.3)


def sifted(x, count):
    return EMD(1, count).run(x)[:, 0] if count else x


def is_settled(x, count):
    return np.sum((sifted(x, count) - sifted(x, count - 1)) ** 2) < 1e-3 * np.sum(sifted(x, count) ** 2)


def is_symmetric(x, count):
    imf = sifted(x, count)
    upper, lower = (CubicSpline(at, imf[at])(T[: len(x)]) for at in (argrelmax(imf)[0], argrelmin(imf)[0]))
    ratio = np.abs((upper + lower) / (upper - lower))
    return np.mean(ratio > 0.02) <= 0.05


def is_steady(x, count):
    imfs = [sifted(x, k) for k in range(max(0, count - 2), count + 1)]
    counts = {(len(argrelmax(m)[0]) + len(argrelmin(m)[0]), np.count_nonzero(np.diff(m > 0))) for m in imfs}
    return len(imfs) == 3 and len({e for e, _ in counts}) == 1 and all(abs(e - z) <= 1 for e, z in counts)


@pytest.mark.parametrize(
    ("stop", "threshold", "met"),
    [("energy", 1e-3, is_settled), ("rilling", 0.02, is_symmetric), ("s_number", 3, is_steady)],
)
def test_sifting_stops_when_the_chosen_rule_is_first_met(stop, threshold, met):
    x = np.cos(0.3 * T) + 1.2 * np.cos(0.14 * T)
    count = next(count for count in range(1, 30) if met(x, count))
    assert count > 1
    np.testing.assert_allclose(EMD(1, stop=stop, threshold=threshold).run(x)[:, 0], sifted(x, count))
    np.testing.assert_allclose(EMD(1, 1, stop=stop, threshold=threshold).run(x)[:, 0], sifted(x, 1))


def test_threads_do_not_change_the_modes(rng):
    x = rng.standard_normal((5000, 5))
    assert np.array_equal(EMD(2, 2, workers=1).run(x), EMD(2, 2, workers=3).run(x))


def test_frames_and_channels_are_decomposed_one_by_one():
    x = NOISE.reshape(-1, 2).astype(np.float32)
    modes = (Frame(500) | EMD(3)).run(x)
    assert (modes.shape, modes.dtype) == ((2, 2, 500, 4), np.float32)
    assert np.array_equal(modes[1, 0], EMD(3).run(x[500:, 0]))


@pytest.mark.parametrize(
    "parameters", [{"max_imfs": 0}, {"max_imfs": 65}, {"sifts": 0}, {"sifts": 2.5}, {"stop": "never"}, {"threshold": 0}]
)
def test_impossible_parameters_are_refused(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        EMD(**parameters)
