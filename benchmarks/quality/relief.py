"""Does keeping 50 of 140 turbine variables help a 50-10-1 network? On 20 simulated turbines."""

import numpy as np
from sklearn.feature_selection import SelectKBest

from sigkit.features import ReliefF
from sigkit.networks import BPClassifier

TELLING = 30  # the first variables; the rest know nothing of the fault


def turbine(seed, rows=1500):
    """Variables that follow the wind and the weather. A fault shifts 15, and makes 15 swing with the yaw error."""
    rng = np.random.default_rng(seed)
    faulty, yaw = rng.random(rows) < 0.5, rng.choice([-1, 1], (rows, 1))
    x = rng.normal(size=(rows, 140)) + 0.4 * rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 140))
    x[faulty, :15] += 0.4 * rng.choice([-1, 1], 15)
    x[faulty, 15:TELLING] += 0.9 * yaw[faulty] * rng.choice([-1, 1], 15)
    return x, faulty


def trial(seed):
    x, y = turbine(seed)
    train, test = slice(1000), slice(1000, None)
    choices = {
        "ReliefF's 50": ReliefF(50).fit(x[train], y[train]).get_support(indices=True),
        "F-test's 50": SelectKBest(k=50).fit(x[train], y[train]).get_support(indices=True),
        "all 140": np.arange(140),
    }
    for name, kept in choices.items():
        network = BPClassifier(10, random_state=seed).fit(x[train][:, kept], y[train])
        yield name, (network.score(x[test][:, kept], y[test]), np.sum(kept < TELLING))


def main():
    trials = [dict(trial(seed)) for seed in range(20)]
    for name in trials[0]:
        accuracy, found = np.array([one[name] for one in trials]).T
        print(f"{name:13} accuracy {accuracy.mean():.3f} ± {accuracy.std():.3f}, {found.mean():.1f} of 30 telling kept")


if __name__ == "__main__":
    main()
