import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from sigkit import Apply, Frame, Predict

rows = np.random.default_rng(0).standard_normal((40, 8))
labels = np.where(rows[:, 0] > 0, "loud", "quiet or still")


def peak(frames):
    return frames.max(axis=-1)


RECIPES = [
    Frame(64, hop=48),
    Frame(7, hop=20, pad=True),
    Frame(100, hop=1, pad=True),
    Apply(np.abs) & np.square,
    (Frame(16, hop=4) | peak) & (Frame(64, hop=4) | peak),
    Predict(LinearRegression().fit(rows, rows[:, :2])),
    Frame(8) | Predict(LogisticRegression().fit(rows, labels)),
]
