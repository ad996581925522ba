"""Ten sensors on one plant: one drifts and another sticks. Find both as the rows arrive, and mend their readings."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.diagnosis import SensorValidator, ValidateSensors

rng = np.random.default_rng(0)
hidden = np.sin(np.arange(1600)[:, None] / [7.3, 12.1, 19.7])  # load, ambient and flow, which nothing measures
truth = np.tanh(hidden @ rng.normal(0, 0.6, (3, 10)))
healthy, readings = np.split(truth + rng.normal(0, 0.015, truth.shape), [1200])
readings[100:, 2] += np.linspace(0, 0.5, 300)
readings[220:320, 7] = readings[220, 7]

live = ValidateSensors(SensorValidator().fit(healthy), keep="all").stream()
rows = np.vstack([live.process(chunk) for chunk in np.split(readings, 40)])
corrected, faulty = rows[:, :10], rows[:, 10:20]

figure, axes = plt.subplots(3, sharex=True, figsize=(9, 7), layout="constrained")
for axis, sensor, fault in zip(axes, (2, 7), ("drifts from row 100", "sticks in rows 220 to 319"), strict=False):
    before, after = (np.std(x[:, sensor] - truth[1200:, sensor]) for x in (readings, corrected))
    print(f"Sensor {sensor} {fault}: its error falls from {before:.3f} to {after:.3f}")
    axis.plot(readings[:, sensor], color="tab:red", linewidth=1, label="reading")
    axis.plot(corrected[:, sensor], color="tab:blue", linewidth=1.5, label="corrected")
    axis.plot(truth[1200:, sensor], "k:", linewidth=1, label="truth")
    axis.set(title=f"Sensor {sensor} {fault}", ylabel="value")
axes[2].imshow(faulty.T, aspect="auto", cmap="Reds", interpolation="nearest", origin="lower")
axes[2].set(title="Sensors blamed", xlabel="row", ylabel="sensor")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
figure.savefig("sensor_validation.png")
