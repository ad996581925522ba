import numpy as np

from sigkit.networks import ElmanClassifier, ElmanRegressor, Recurrent

x = np.random.default_rng(0).normal(size=(50, 2))
RECIPES = [
    Recurrent(ElmanRegressor(4, max_epochs=2, random_state=0).fit(x, x[:, 0])),
    Recurrent(ElmanClassifier((4, 3), max_epochs=2, random_state=0).fit(x, x[:, 0] > 0), "predict_proba"),
]
