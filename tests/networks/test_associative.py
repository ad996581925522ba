import numpy as np
from sklearn.decomposition import PCA

from sigkit import Predict
from sigkit.networks import AutoAssociative


def test_one_unit_follows_a_curve_that_one_principal_component_cannot(rng):
    load = rng.uniform(-1, 1, 600)
    x = np.c_[load, 1e6 * load**2, np.sin(2 * load), np.full(600, 7.0)]
    model = AutoAssociative(random_state=0).fit(x[:400])
    scaled = model.network_.inputs.apply(x)
    linear = PCA(1).fit(scaled)
    assert -model.score(x[400:]) < 0.02 * np.mean((scaled - linear.inverse_transform(linear.transform(scaled))) ** 2)
    assert abs(np.corrcoef(model.transform(x)[:, 0], load)[0, 1]) > 0.95
    assert np.median(model.score_samples(x + np.array([0, 6e5, 0, 0]))) < model.score_samples(x).min()
    np.testing.assert_allclose(Predict(model, "transform").run(x), model.transform(x))
