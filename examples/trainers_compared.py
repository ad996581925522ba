"""One small network, from one start, under each trainer."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_friedman1

from sigkit import networks as nn

x, y = make_friedman1(600, n_features=5, noise=0.3, random_state=0)
trainers = {
    "plain BP": nn.Momentum(0.05, momentum=0, batch=None),
    "momentum": nn.Momentum(0.05, batch=None),
    "variable rate": nn.VariableRate(),
    "logarithmic rate": nn.LogarithmicRate(),
    "Adam": nn.Adam(batch=32),
    "L-BFGS": nn.LBFGS(),
    "Levenberg–Marquardt": nn.LevenbergMarquardt(),
    "Bayesian LM": nn.LevenbergMarquardt(bayesian=True),
    "PSO": nn.PSO(),
    "PSO, then LM": nn.Then(nn.PSO(), nn.LevenbergMarquardt()),
}

figure, ax = plt.subplots(figsize=(9, 5), layout="constrained")
for name, trainer in trainers.items():
    model = nn.BPRegressor(10, trainer=trainer, alpha=0, max_epochs=200, random_state=0).fit(x[:200], y[:200])
    print(f"{name:20} R² on new rows {model.score(x[200:], y[200:]):.3f}")
    ax.semilogy(model.history_.loss, label=name)
ax.set(title="An epoch's cost differs: a swarm's is 50 passes over the rows", xlabel="epoch", ylabel="objective")
figure.legend(loc="outside right center")
figure.savefig("trainers_compared.png")
