import numpy as np
import pytest

from sigkit import InputError
from sigkit.features import track_turns
from sigkit.simulate import Machine, ShaftHarmonics
from sigkit.transforms import resample_by_angle, synchronous_average, tachometer_turns

TURNS = 60 * np.linspace(0.5, 1.5, 40_000) ** 2 - 15


def test_a_run_up_becomes_a_steady_wave():
    even = resample_by_angle(np.sin(2 * np.pi * 5 * TURNS), TURNS, per_turn=64)
    np.testing.assert_allclose(even[20:-20], np.sin(2 * np.pi * 5 * np.arange(len(even)) / 64)[20:-20], atol=2e-3)


def test_orders_above_the_new_nyquist_do_not_alias():
    assert np.abs(resample_by_angle(np.sin(2 * np.pi * 27 * TURNS), TURNS, per_turn=32)[20:-20]).max() < 5e-3


def test_the_average_keeps_shaft_orders_only():
    x = np.cos(2 * np.pi * 2 * TURNS) + np.cos(2 * np.pi * 3.585 * TURNS)
    np.testing.assert_allclose(synchronous_average(x, TURNS, 16), np.cos(2 * np.pi * 2 * np.arange(16) / 16), atol=0.02)


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_noisy_tachometer_with_a_lost_pulse_gives_the_angle(rng, polarity):
    pulses = (TURNS % 1 < 0.1) & (TURNS // 1 != 50)
    turns = tachometer_turns(polarity * 5 * pulses + 0.2 * rng.standard_normal(len(TURNS)))
    assert np.ptp((turns - TURNS)[2000:-2000]) < 0.01


def test_noise_is_not_taken_for_a_tachometer(rng):
    with pytest.raises(InputError, match="irregular"):
        tachometer_turns(rng.standard_normal(20_000))


@pytest.mark.parametrize("change", [{"end_rpm": 1800}, {"end_rpm": 500}, {"wander": 0.02}])
def test_the_angle_is_tracked_without_a_tachometer(change):
    machine = Machine(900, sources=(ShaftHarmonics((0.3,) * 10),), **change)
    truth = machine.turns(8, 8000)
    assert np.std(track_turns(machine.record(8, 8000), fs=8000, rpm=900) - truth) < 0.05
