"""Pick 50 of a wind turbine's 140 variables for a 50-10-1 network that detects a fault."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sigkit.features import ReliefF
from sigkit.networks import BPClassifier

rng = np.random.default_rng(0)
x = rng.normal(size=(1500, 140)) + 0.4 * rng.normal(size=(1500, 3)) @ rng.normal(size=(3, 140))  # wind and weather
faulty, yaw = rng.random(1500) < 0.5, rng.choice([-1, 1], (1500, 1))
x[faulty, :15] += 0.4  # these shift with the fault
x[faulty, 15:30] += 0.9 * yaw[faulty]  # these swing either way, so their means tell nothing

selector = ReliefF(50)
models = {
    "50 variables": make_pipeline(selector, BPClassifier(10, random_state=0)),
    "all 140": BPClassifier(10, random_state=0),
}
for name, model in models.items():
    print(f"{name}: accuracy {model.fit(x[:1000], faulty[:1000]).score(x[1000:], faulty[1000:]):.3f}")

scores = selector.feature_importances_
figure, axes = plt.subplots(figsize=(9, 4), layout="constrained")
groups = np.split(np.arange(140), [15, 30])
for name, columns in zip(("shift with the fault", "swing with the fault", "unrelated"), groups, strict=True):
    axes.bar(columns, scores[columns], label=name)
axes.axhline(np.sort(scores)[-50], color="black", linewidth=0.8, linestyle="--", label="the best 50 are kept")
axes.set(title="ReliefF on 140 turbine variables", xlabel="variable", ylabel="score")
axes.legend()
figure.savefig("relief_selection.png")
