"""The life of simulated pumps, a third of which are still running. They wear fastest away from their design flow."""

import matplotlib.pyplot as plt
import numpy as np

from sigkit.prognosis import CoxNetwork, HazardNetwork

rng = np.random.default_rng(0)


def typical_life(x):
    flow, heat = np.transpose(x)
    return 60 * np.exp(-5 * (flow - 1) ** 2 - (heat - 50) / 60)  # months


x = rng.uniform([0.5, 30], [1.5, 80], (1500, 2))  # flow as a share of the design's, and °C
life, watched = typical_life(x) * rng.weibull(2.5, 1500), rng.uniform(0, 100, 1500)
y = np.column_stack([np.minimum(life, watched), life < watched])

models = {"linear Cox": CoxNetwork(hidden=()), "Cox network": CoxNetwork(), "hazard network": HazardNetwork()}
months, pumps = np.linspace(0, 80, 200), [[1.0, 50], [1.4, 50]]
figure, axes = plt.subplots(1, 2, sharey=True, figsize=(10, 4), layout="constrained")
for ax, pump in zip(axes, pumps, strict=True):
    ax.plot(months, np.exp(-((months / typical_life(pump)) ** 2.5)), "k--", label="truth")
    ax.set(title=f"At {pump[0]:.0%} of the design flow", xlabel="months")
for name, model in models.items():
    model.set_params(random_state=0).fit(x[:1000], y[:1000])
    print(f"{name:15} C-index {model.score(x[1000:], y[1000:]):.3f}, median lives {model.predict_life(pumps).round()}")
    for ax, curve in zip(axes, model.predict_survival(pumps, months), strict=True):
        ax.plot(months, curve, label=name)
axes[0].set_ylabel("share still running")
axes[1].legend()
figure.savefig("pump_survival.png")
