"""Control a process whose dead time is twice its lag, with a Smith predictor around fuzzy rules that learn."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.control import PID, FuzzyNeural, SmithPredictor
from sigkit.simulate import DeadTimePlant

FS, CYCLES, LIMITS = 2, 40, (-1, 4)

model = DeadTimePlant(gain=1, lag=10, delay=20)
plant = DeadTimePlant(gain=1.1, lag=11, delay=21)  # the model is not quite right
setpoint = np.tile(np.repeat([1.5, 0.5], 150 * FS), CYCLES)
controllers = {
    "PID tuned for the model": PID(0.68, 0.035, 4.0, limits=LIMITS),
    "Smith, PI": SmithPredictor(PID(1, 0.1, limits=LIMITS), model),
    "Smith, fuzzy neural": SmithPredictor(FuzzyNeural(1, 0.1, limits=LIMITS, scale=1), model),
}

figure, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
t = np.arange(len(setpoint) // CYCLES) / FS
for name, controller in controllers.items():
    stream = controller.stream(FS)
    output = stream.close_loop(plant.stream(FS), setpoint).output
    errors = np.abs(setpoint - output).reshape(CYCLES, -1).sum(axis=1) / FS
    print(f"{name}: integrated absolute error {errors[-1]:.1f} in the last cycle")
    axes[0].plot(t, output[-len(t) :], label=name)
    axes[1].plot(range(1, CYCLES), errors[1:], label=name)
axes[0].plot(t, setpoint[-len(t) :], "k:")
axes[0].set(title="The last cycle", xlabel="s", ylabel="output")
axes[0].legend()
axes[1].set(title="Integrated absolute error", xlabel="cycle")
image = axes[2].imshow(FuzzyNeural.rules(stream).gains[..., 1].T, origin="lower")
axes[2].set(title="Each rule's learnt ki (0.1 at first)", xlabel="set of the error", ylabel="set of its trend")
figure.colorbar(image)
figure.savefig("smith_fuzzy_control.png")
