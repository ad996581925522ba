import numpy as np
from sklearn.datasets import make_blobs
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score

from sigkit.networks import Competitive, Delta, Hebb


def test_hebb_finds_the_principal_components_in_order(rng):
    x = rng.normal(size=(500, 5)) * [5, 2, 1, 0.3, 0.1] @ rng.normal(size=(5, 5))
    components = np.linalg.eigh(np.corrcoef(x.T))[1][:, :-3:-1]
    np.testing.assert_allclose(abs(Hebb(2, random_state=0).fit(x).weights_ @ components), np.eye(2), atol=0.03)


def test_delta_reaches_least_squares_and_then_follows_a_change(rng):
    x = rng.normal(size=(300, 3))
    y = x @ [1, -2, 3] + 5 + rng.normal(size=300)
    model = Delta(random_state=0).fit(x, y)
    np.testing.assert_allclose(model.predict(x), LinearRegression().fit(x, y).predict(x), atol=0.1)
    np.testing.assert_allclose(model.partial_fit(x, x[:, 0]).predict(x), x[:, 0], atol=0.01)


def test_competitive_units_find_the_clusters_online():
    x, truth = make_blobs(400, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
    model = Competitive(4, random_state=0)
    for rows in np.split(x, 8):
        model.partial_fit(rows)
    assert adjusted_rand_score(truth, model.predict(x)) == 1


def test_single_rows_in_any_unit_are_scaled_as_the_whole_table_would_be(rng):
    x, model = (
        5 + 1e-3 * (rng.normal(size=(300, 1)) + 0.1 * rng.normal(size=(300, 3))),
        Hebb(1, rate=0.2, random_state=0),
    )
    for row in x:
        model.partial_fit([row])
    np.testing.assert_allclose(model.inputs_.spread, x.std(axis=0))
    np.testing.assert_allclose(abs(model.weights_), 3**-0.5, atol=0.05)
