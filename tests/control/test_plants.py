import numpy as np
import pytest
from scipy import signal

from sigkit import InputError
from sigkit.simulate import DCDrive, DeadTimePlant


def test_the_drive_has_the_textbook_transfer_functions(rng):
    volts, load = rng.standard_normal((2, 300))
    motor = 0.1925 * np.array([0.075 * 0.017, 0.075, 1])
    times = np.arange(300) / 1000
    expected = signal.lsim(([44], np.polymul(motor, [0.00167, 1])), volts, times, interp=False)[1]
    expected -= signal.lsim(([0.017, 1], motor), load, times, interp=False)[1]
    np.testing.assert_allclose(DCDrive().run(volts, load, fs=1000)[:-1], expected[1:], atol=1e-8)


@pytest.mark.parametrize("delay", [0, 0.3, 2, 2.75])
def test_dead_time_is_exact_between_samples(delay):
    since = np.maximum(np.arange(1, 31) / 2 - delay, 0)
    got = DeadTimePlant(gain=-3, lag=4, delay=delay).run(np.ones(30), fs=2)
    np.testing.assert_allclose(got, -3 * (1 - np.exp(-since / 4)), atol=1e-12)


def test_a_plant_drifts_without_a_jump():
    drive = DCDrive().stream(fs=1000)
    speed = drive.process(np.ones(2000))[-1]
    drive.tune(converter_gain=22)
    after = drive.process(np.ones(2000))
    assert after[[0, -1]] == pytest.approx([speed, speed / 2], rel=1e-3)


def test_a_plant_stands_in_a_chain(rng):
    x, plant = rng.standard_normal((50, 2)), DeadTimePlant(delay=3)
    np.testing.assert_allclose((np.negative | plant).run(x, fs=1), plant.run(*-x.T, fs=1))
    np.testing.assert_allclose((np.negative | plant).run(x[:, 0], fs=1), plant.run(-x[:, 0], fs=1))


def test_impossible_plants_are_refused():
    with pytest.raises(InputError, match="sample rate"):
        DCDrive().stream()
    with pytest.raises(InputError, match="armature"):
        DCDrive(armature=0)
    with pytest.raises(InputError, match="lower fs"):
        DeadTimePlant(delay=1e9).stream(fs=1000)
