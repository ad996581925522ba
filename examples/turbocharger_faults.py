"""How severe is each of a turbocharger's five faults? BP, RBF and Elman networks on eight simulated readings."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.networks import ElmanRegressor, LevenbergMarquardt, RBFRegressor, Scaling, SeverityRegressor

FAULTS = ["air filter", "compressor", "cooler", "turbine", "bearing"]
# Exhaust and charge temperatures (°C); boost, peak and exhaust pressures (bar); two pressure drops (kPa); krpm.
HEALTHY = np.array([380, 45, 2.4, 140, 2.0, 0.8, 1.5, 18])
EFFECTS = np.array(  # illustrative: the change in each reading at full severity
    [
        [25, 0, -0.25, -6, -0.15, 1.6, -0.1, 0.2],
        [35, 4, -0.35, -9, -0.2, -0.1, -0.2, 0.5],
        [20, 16, -0.1, -3, -0.05, 0, 1.4, -0.1],
        [45, 1, 0.1, 2, 0.4, 0.05, 0.1, 0.9],
        [30, -1, -0.3, -8, -0.15, -0.15, -0.2, -1.8],
    ]
)
rng = np.random.default_rng(0)


def readings(severity):
    noise = 0.02 * np.abs(EFFECTS).max(axis=0) * rng.normal(size=(len(severity), 8))
    return HEALTHY + severity**1.3 @ EFFECTS + noise


states = np.vstack([np.zeros(5), 0.5 * np.eye(5), np.eye(5)])  # healthy, then each fault half and fully developed
known, later = (np.repeat(states[rng.permutation(np.arange(count) % 11)], 4, axis=0) for count in (44, 22))
x, new = readings(known), readings(later)
scaling = Scaling.deviation(HEALTHY, limits=HEALTHY + EFFECTS)
models = {
    "BP": SeverityRegressor(12, trainer=LevenbergMarquardt(), max_epochs=60, scaling=scaling, random_state=0),
    "exact RBF": RBFRegressor("exact", spread=1.2, scaling=scaling),
    "Elman": ElmanRegressor(15, scaling=scaling, random_state=0),
}

figure, axes = plt.subplots(5, sharex=True, sharey=True, figsize=(9, 8), layout="constrained")
for ax, fault, truth in zip(axes, FAULTS, later.T, strict=True):
    ax.fill_between(range(len(truth)), truth, step="mid", color="0.85", label="truth")
    ax.set_ylabel(fault)
for name, model in models.items():
    found = model.fit(x, known).predict(new)
    print(f"{name}: severity is off by {np.sqrt(np.mean((found - later) ** 2)):.3f} RMS on new readings")
    for ax, severity in zip(axes, found.T, strict=True):
        ax.plot(severity, linewidth=1, drawstyle="steps-mid", label=name)
axes[0].set_title("Severity of each fault")
axes[-1].set_xlabel("reading")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
figure.savefig("turbocharger_faults.png")
