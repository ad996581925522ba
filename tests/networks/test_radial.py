import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_friedman1

from sigkit import InputError, Predict
from sigkit.networks import GRNN, RBFClassifier, RBFRegressor, Scaling


@pytest.mark.parametrize("spread", [None, 1.2])
def test_exact_network_passes_through_every_row(rng, spread):
    x, y = rng.normal(size=(40, 4)), rng.normal(size=(40, 2))
    np.testing.assert_allclose(RBFRegressor("exact", spread=spread).fit(x, y).predict(x), y, atol=1e-6)


def test_given_centres_give_the_least_squares_fit(rng):
    x, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    design = np.c_[0.5 ** (cdist(x, x[:6]) / 1.2) ** 2, np.ones(50)]
    model = RBFRegressor(x[:6], spread=1.2, alpha=0, scaling=Scaling.none(2)).fit(x, y)
    np.testing.assert_allclose(model.predict(x), design @ np.linalg.lstsq(design, y)[0], atol=1e-9)


@pytest.mark.parametrize("centres", [None, 80])
def test_spread_and_ridge_are_chosen_to_generalise(centres):
    x, y = make_friedman1(500, 5, noise=1, random_state=0)
    assert RBFRegressor(centres, random_state=0).fit(x[:250], y[:250]).score(x[250:], y[250:]) > 0.88


def test_probabilities_are_near_the_true_ones(rng):
    labels = rng.integers(2, size=600)
    x = rng.normal(2 * labels - 1)[:, None]
    found = RBFClassifier(30, random_state=0).fit(x, labels).predict_proba(x)[:, 1]
    assert np.abs(found - 1 / (1 + np.exp(-2 * x[:, 0]))).mean() < 0.07


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_string_labels_unbalanced_classes_and_a_class_of_one_work(rng, class_weight):
    names = ["sound", "worn", "cracked"]
    labels = np.repeat(names, [200, 12, 1])
    x = rng.normal(size=(213, 3)) + 8 * (labels[:, None] == names)
    assert RBFClassifier(class_weight=class_weight).fit(x, labels).predict(x[[0, 200, 212]]).tolist() == names


def test_too_many_centres_are_refused(rng):
    with pytest.raises(InputError, match="over the limit"):
        RBFRegressor("exact").fit(rng.normal(size=(2001, 2)), np.zeros(2001))


def test_grnn_is_the_kernel_mean_and_far_away_the_nearest_row(rng):
    x, y, new = rng.normal(size=(30, 2)), rng.normal(size=30), rng.normal(size=(5, 2))
    shares = 0.5 ** (cdist(new, x) / 0.7) ** 2
    model = GRNN(0.7, scaling=Scaling.none(2)).fit(x, y)
    np.testing.assert_allclose(Predict(model).run(new), shares @ y / shares.sum(axis=1))
    assert model.predict([[1e6, 0]]) == pytest.approx(y[x[:, 0].argmax()])


def test_grnn_widens_with_the_noise(rng):
    x = rng.uniform(-3, 3, (150, 1))
    quiet, loud = (GRNN().fit(x, np.sin(x[:, 0]) + rng.normal(0, noise, 150)) for noise in (0.01, 0.5))
    assert loud.spread_ > 2 * quiet.spread_
    assert loud.score(x, np.sin(x[:, 0])) > 0.9
