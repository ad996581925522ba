import numpy as np
import polars
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import sigkit
from sigkit import InputError
from sigkit.features import ReliefF


@parametrize_with_checks([ReliefF()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_are_those_of_skrebate(rng, classes):
    skrebate = pytest.importorskip("skrebate")
    x = rng.normal(size=(120, 8))
    y = np.digitize(x[:, 0] * x[:, 1] + x[:, 2], [-0.7, 0.5][: classes - 1])
    ours, peer = ReliefF().fit(x, y), skrebate.ReliefF(n_neighbors=10).fit(x.copy(), y)
    np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-12)
    assert ours.top_features_.tolist() == peer.top_features_.tolist()


def test_a_case_worked_by_hand():
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert ReliefF(n_neighbors=1).fit(x, ["a", "a", "b", "b"]).feature_importances_.tolist() == [1, -1]


def test_tied_neighbours_make_the_order_of_rows_irrelevant(rng):
    x, order = rng.integers(0, 4, (200, 5)), rng.permutation(200)
    y = (x[:, 0] + x[:, 1]) % 2
    scores = ReliefF().fit(x, y).feature_importances_
    np.testing.assert_allclose(ReliefF().fit(x[order], y[order]).feature_importances_, scores, atol=1e-12)


def test_scales_and_constant_columns_change_nothing(rng):
    x = rng.normal(size=(200, 4))
    y = x[:, 1] * x[:, 3] > 0
    wide = ReliefF().fit(np.column_stack([np.full(200, 7.0), x * [1e9, 1e-9, 1, 1e300]]), y)
    np.testing.assert_allclose(wide.feature_importances_, [0, *ReliefF().fit(x, y).feature_importances_], atol=1e-12)
    assert wide.top_features_[-1] == 0


def test_string_labels_a_class_of_one_named_columns_and_saving(rng, tmp_path):
    table = polars.DataFrame(rng.normal(size=(100, 3)), schema=["a", "b", "c"])
    labels = ["odd", *np.where(table["b"].to_numpy()[1:] > 1, "worn", "healthy")]
    sigkit.save(ReliefF(1).fit(table, labels), tmp_path / "selector")
    selector = sigkit.load(tmp_path / "selector")
    assert selector.get_feature_names_out().tolist() == ["b"]
    with pytest.raises(ValueError, match="same order"):
        selector.transform(table.select("c", "b", "a"))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[0], [1]], [1, 1], "one class"),
        ([[0], [np.nan]], [0, 1], "row 1, column 0"),
        ([[0], [1]], [0.5, 0.7], "continuous"),
        (np.zeros((1_100_000, 1)), np.arange(1_100_000) % 2, "at most 1,000,000"),
    ],
)
def test_refusals(x, y, message):
    with pytest.raises(InputError, match=message):
        ReliefF().fit(x, y)


def test_selecting_keeps_the_type_of_the_values(rng):
    x = rng.integers(2**60, size=(40, 3))
    np.testing.assert_array_equal(ReliefF(1).fit(x, x[:, 1] > 2**59).transform(x), x[:, 1:2], strict=True)
