"""A DC drive is coupled to three times the inertia that its PID was tuned for, and a network retunes the gains."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.control import BPPID, PID
from sigkit.simulate import DCDrive

FS, CYCLES, QUARTER = 1000, 40, 250
TUNED = {"kp": 0.244, "ki": 18.2, "kd": 0.0013, "limits": (-10, 10)}  # the best for the drive as it was

setpoint = np.repeat([900.0, 1100.0], 2 * QUARTER)
load = np.repeat([10.0, 40.0, 40.0, 10.0], QUARTER)
figure, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
for name, controller in {"fixed PID": PID(**TUNED), "BP-PID": BPPID(**TUNED, scale=1000)}.items():
    stream, drive, errors, gains = controller.stream(FS), DCDrive().stream(FS), [], []
    for cycle in range(CYCLES):
        if cycle == 5:
            drive.tune(mechanical=0.225)
        speed = stream.close_loop(drive, setpoint, load).output
        errors.append(np.abs(setpoint - speed).sum() / FS)
        gains.append(stream.gains / [TUNED["kp"], TUNED["ki"], TUNED["kd"]])
    print(f"{name}: integrated absolute error {errors[-1]:.1f} r/min · s in the last cycle")
    axes[0].plot(np.arange(len(speed)) / FS, speed, label=name)
    axes[1].plot(range(1, CYCLES), errors[1:], label=name)
axes[0].plot(np.arange(len(speed)) / FS, setpoint, "k:", label="setpoint")
axes[0].set(title="The last cycle, with load changes", xlabel="s", ylabel="r/min")
axes[1].set(title="Integrated absolute error", xlabel="cycle", ylabel="r/min · s")
axes[2].plot(gains, label=["kp", "ki", "kd"])
axes[2].set(title="BP-PID's gains at rest, over the first", xlabel="cycle")
for ax in axes:
    ax.legend()
figure.savefig("bp_pid.png")
