from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.quality.control import DRIVE, PROCESS
from sigkit import DivergenceError, InputError, Stream
from sigkit.control import BPPID, PID, FuzzyNeural, SmithPredictor, learning
from sigkit.simulate import DCDrive, DeadTimePlant

BEST = PID(0.24369, 18.166, 0.001298, limits=(-10, 10))  # from the search in benchmarks/quality/control.py
LEARNERS = pytest.mark.parametrize("kind", [BPPID, FuzzyNeural])


def test_pid_without_limits_is_the_positional_law(rng):
    setpoint, measured = rng.standard_normal((2, 100))
    error = setpoint - measured
    expected = 7 + 2 * error + 3 * np.cumsum(error) / 10 - 0.5 * np.diff(measured, prepend=measured[0]) * 10
    np.testing.assert_allclose(PID(2, 3, 0.5, initial=7).run(setpoint, measured, fs=10), expected)


@pytest.mark.parametrize(
    "controller", [BEST, BPPID(**asdict(BEST), scale=1000), FuzzyNeural(**asdict(BEST), scale=1000)]
)
def test_nothing_winds_up_at_a_limit(controller):
    setpoint = np.repeat([5000, 2000], [5000, 300])  # the first is out of reach
    speed, volts = controller.simulate(DCDrive(), setpoint, fs=1000)
    assert abs(volts).max() == 10
    assert abs(speed[5100:] - 2000).max() < 5


def test_stepping_by_hand_equals_the_compiled_loop_and_survives_saving(tmp_path, rng):
    plant = DeadTimePlant(delay=3.5)
    smith, load = SmithPredictor(BPPID(1, 0.1, scale=1), plant), rng.normal(0, 0.1, 60)
    controller, process, measured, outputs = smith.stream(fs=1).warm_up(), plant.stream(fs=1), 0.0, []
    for n, disturbance in enumerate(load):
        outputs.append(measured)
        measured = process.step(controller.step(1, measured), disturbance)
        if n == 30:
            controller.save(tmp_path / "state")
            controller = Stream.load(tmp_path / "state")
    np.testing.assert_allclose(outputs, smith.simulate(plant, np.ones(60), load=load, fs=1).output)


def test_a_true_smith_predictor_only_delays_the_response(rng):
    pid, plant, setpoint = PID(4, 0.5, limits=(-1, 2)), DeadTimePlant(delay=20), np.repeat(rng.random(5), 40)
    prompt = pid.simulate(replace(plant, delay=0), setpoint, fs=1).output
    delayed = SmithPredictor(pid, plant).simulate(plant, setpoint, fs=1).output
    np.testing.assert_allclose(delayed[20:], prompt[:-20], atol=1e-10)


@LEARNERS
def test_without_learning_it_is_the_fixed_pid(kind, rng):
    signals = rng.standard_normal((2, 200))
    np.testing.assert_allclose(
        kind(2, 3, 0.1, scale=1, rate=0).run(*signals, fs=10), PID(2, 3, 0.1).run(*signals, fs=10)
    )


@LEARNERS
def test_the_gradient_is_that_of_the_command(kind, rng):
    stream = kind(2, 3, 0.1, scale=1, rate=0).stream(fs=10)
    stream.process(*rng.normal(0, 0.1, (2, 5)))
    stage = stream.stage
    count = int(stage.settings[learning.COUNT])
    stage.memory[learning.ROWS :][:count] += rng.normal(0, 0.3, count)

    def command(index, nudge):
        memory = stage.memory.copy()
        memory[learning.ROWS + index] += nudge
        return stage.law(0.2, 0.15, stage.settings, memory)

    expected = [(command(index, 1e-6) - command(index, -1e-6)) / 2e-6 for index in range(count)]
    stream.step(0.2, 0.15)
    np.testing.assert_allclose(stage.memory[learning.ROWS + learning.GRADIENT * count :][:count], expected, atol=1e-8)


@LEARNERS
def test_learning_does_not_depend_on_units_or_the_sign_of_the_plant(kind):
    setpoint = np.repeat([1.0, 2, 1, 3], 100)
    plain = kind(1, 0.1, scale=1).simulate(DeadTimePlant(1, 10, 1), setpoint, fs=1).output
    scaled = kind(-1e-6, -1e-4, scale=1e6).simulate(DeadTimePlant(-1e6, 0.01, 0.001), 1e6 * setpoint, fs=1000).output
    np.testing.assert_allclose(scaled / 1e6, plain, atol=1e-8)


@LEARNERS
def test_a_loop_that_rings_is_calmed(kind):
    plant, hot, setpoint = DeadTimePlant(1, 10, 5), PID(3.6, 0.2, limits=(-5, 5)), np.ones(20_000)
    assert hot.simulate(plant, setpoint, fs=1).output[-200:].std() > 0.3
    assert kind(**asdict(hot), scale=1).simulate(plant, setpoint, fs=1).output[-200:].std() < 1e-3


def test_bp_pid_beats_the_best_fixed_pid_on_a_drifting_drive():
    for seed in range(4):
        cost, stream, drive = DRIVE.run(BPPID(**asdict(BEST), scale=1000, seed=seed), seed, drift=True)
        assert cost < DRIVE.run(BEST, seed, drift=True)[0]
        assert not DRIVE.unstable(stream, drive)


def test_fast_ringing_on_a_much_lighter_drive_is_stopped():
    light, setpoint = DCDrive(mechanical=0.02), np.full(6000, 800)
    assert np.ptp(BEST.simulate(light, setpoint, fs=1000).output[-200:]) > 10
    assert np.ptp(BPPID(**asdict(BEST), scale=1000).simulate(light, setpoint, fs=1000).output[-200:]) < 6


def test_fuzzy_sets_and_rules_are_learnt_inside_a_smith_predictor():
    smith = SmithPredictor(FuzzyNeural(1, 0.1, scale=1), PROCESS.plant)
    stream, setpoint = smith.stream(fs=1), np.repeat([1, 2] * 15, 150)
    before = FuzzyNeural.rules(stream)
    errors = abs(setpoint - stream.close_loop(PROCESS.plant.stream(fs=1), setpoint).output).reshape(30, -1).sum(axis=1)
    assert errors[-1] < 0.92 * errors[1]
    assert all(abs(new - old).max() > 1e-3 for new, old in zip(FuzzyNeural.rules(stream), before, strict=True))
    assert stream.gains[1] > 0.1


def test_tuning_makes_no_bump():
    stream, drive = BEST.stream(fs=1000), DCDrive().stream(fs=1000)
    volts = stream.close_loop(drive, np.full(1000, 800)).command[-1]
    stream.tune(kp=0.1, ki=5)
    assert stream.close_loop(drive, np.full(10, 800)).command == pytest.approx(volts)
    assert stream.gains[:2].tolist() == [0.1, 5]


def test_a_loop_that_runs_away_raises_and_changes_nothing():
    stream, drive = PID(100).stream(fs=1000), DCDrive().stream(fs=1000)
    with pytest.raises(DivergenceError, match="lower the loop's gain"):
        stream.close_loop(drive, np.ones(10_000))
    assert (stream.position, stream.step(0, 0), drive.step(0)) == (0, 0, 0)


def test_bad_input_is_refused():
    stream = BEST.stream(fs=1000)
    stream.step(1, 0)
    for call, message in [
        (lambda: stream.step(1, np.nan), "the measurement is nan at sample 1"),
        (lambda: stream.step(1e300, 0), "scale it down"),
        (lambda: stream.step(1j, 0), "real numbers"),
        (lambda: stream.step(1), "two signals"),
        (lambda: stream.process([1, 2], [1, 2, 3]), "one length"),
        (lambda: stream.close_loop(DCDrive().stream(fs=500), [1]), "one rate"),
        (lambda: stream.close_loop(DCDrive(), [1]), "plant.stream"),
        (lambda: PID(1, -1), "one sign"),
        (lambda: PID(1, limits=(1, 0)), "upper limit"),
        (lambda: BPPID(1, scale=1), "other than 0"),
        (lambda: SmithPredictor(BEST, DCDrive()), "DeadTimePlant"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
