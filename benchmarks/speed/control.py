"""Closed loops in compiled code, beside the same PID loop in NumPy."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np

from benchmarks.blocks import swept
from benchmarks.timing import Case
from sigkit.control import BPPID, PID, FuzzyNeural, SmithPredictor
from sigkit.simulate import DCDrive, DeadTimePlant

SAMPLES, FS = 20_000, 1000

_GAINS = {"kp": 1, "ki": 200, "limits": (-2, 3)}
_SHORT = DeadTimePlant(gain=2, lag=0.01, delay=0.003)

SUBJECTS = [
    swept(block, usual=2**14, many=1)
    for block in (
        PID(**_GAINS),
        BPPID(**_GAINS, scale=1),
        FuzzyNeural(**_GAINS, scale=1),
        SmithPredictor(PID(**_GAINS), _SHORT),
        DCDrive(),
        _SHORT,
    )
]


def cases() -> Iterator[Case]:
    from scipy import signal

    setpoint = np.repeat(np.random.default_rng(0).uniform(500, 1500, SAMPLES // 500), 500)
    drive, pid = DCDrive(), PID(0.02, 0.3, 0.0003, limits=(-10, 10))
    motor = drive.emf * np.array([drive.mechanical * drive.armature, drive.mechanical, 1])
    continuous = signal.tf2ss([drive.converter_gain], np.polymul(motor, [drive.converter_lag, 1]))
    a, b, c, _, _ = signal.cont2discrete(continuous, 1 / FS)

    def numpy_loop():
        state, command, error, speed, change = np.zeros(3), 0.0, 0.0, 0.0, 0.0
        for target in setpoint.tolist():
            now = float(c[0] @ state)
            command += pid.kp * (target - now - error) + pid.ki * (target - now) / FS
            command = min(max(command - pid.kd * FS * (now - speed - change), -10), 10)
            error, speed, change = target - now, now, now - speed
            state = a @ state + b[:, 0] * command

    def simulation(controller, plant=drive):
        return partial(controller.simulate, plant, setpoint, fs=FS)

    def steps(stream):
        for target in setpoint.tolist():
            stream.step(target, 1000.0)

    bp, fuzzy = BPPID(**asdict(pid), scale=1000), FuzzyNeural(**asdict(pid), scale=1000)
    process = DeadTimePlant(gain=200, lag=0.1, delay=0.2)
    yield Case("PID and drive, closed loop", simulation(pid), {"NumPy loop": numpy_loop}, units=SAMPLES)
    yield Case("BP-PID and drive, closed loop", simulation(bp), {}, units=SAMPLES)
    yield Case("Smith and fuzzy, closed loop", simulation(SmithPredictor(fuzzy, process), process), {}, units=SAMPLES)
    yield Case("BP-PID step", partial(steps, bp.stream(FS)), {}, units=SAMPLES)
