import numpy as np
import pytest

import sigkit
from benchmarks.quality.separation import auxiva_sir, echoing, image_sir, peer_auxiva_sir, swelling
from sigkit.core import InputError
from sigkit.separation import ICA, AuxIVA
from sigkit.testing import check_block

SOURCES = swelling(24_000, 2)
IMAGES = echoing(SOURCES)
X = IMAGES.sum(axis=2)


@pytest.fixture(scope="module")
def model():
    return AuxIVA().fit(X)


def test_echoes_are_undone_where_ica_fails():
    assert auxiva_sir(IMAGES, AuxIVA()) > 15 > 8 > image_sir(ICA(random_state=0).fit(X).components_ @ IMAGES)


@pytest.mark.parametrize("kind", ["laplace", "gauss"])
def test_separates_as_well_as_pyroomacoustics(kind):
    pytest.importorskip("pyroomacoustics")
    assert auxiva_sir(IMAGES, AuxIVA(size=256, model=kind, max_iter=30)) > peer_auxiva_sir(IMAGES, 256, 30, kind) - 1


def test_sources_come_strongest_first_as_their_strongest_sensors_read_them(model):
    powers = IMAGES.var(axis=0)
    order = np.argsort(-powers.sum(axis=0))
    assert np.array_equal(model.sensors_, powers.argmax(axis=0)[order])
    assert np.std(model.transform(X) - IMAGES[:, model.sensors_, order]) < 0.2 * IMAGES.std()
    assert np.std(model.project(X, keep=[1]) - IMAGES[:, :, order[1]]) < 0.2 * IMAGES.std()
    np.testing.assert_allclose(model.project(X) + model.mean_, X, atol=1e-9)


def test_more_sensors_than_sources_and_their_units_do_not_matter():
    images = echoing(SOURCES, channels=4) * np.logspace(-9, 9, 4)[:, None]
    assert auxiva_sir(images, AuxIVA(2, size=256)) > 15


@pytest.mark.parametrize("extra", [IMAGES[:, :1], 0 * IMAGES[:, :1]])
def test_a_redundant_channel_lowers_the_number_of_sources(extra):
    with pytest.warns(UserWarning, match="2 sources, not 3"):
        assert auxiva_sir(np.hstack([IMAGES, extra]), AuxIVA(size=256)) > 15


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["laplace", "gauss"])
def test_silence_and_empty_bins_give_nothing_wild(kind):
    tones = np.sin(np.outer(np.arange(8000), [np.pi / 4, np.pi / 8])) @ [[1, 0.5], [0.3, 1]]
    for x in (tones, np.r_[X[:4000], np.zeros((4000, 2))], np.c_[X[1:8000, 0], X[:7999, 0]]):
        assert np.abs(AuxIVA(size=64, model=kind).fit_transform(x)).max() < 5 * np.abs(x).max()


def test_a_fitted_model_streams_and_is_saved(model, tmp_path):
    check_block(model.block(), X[:2000])
    sigkit.save(model, tmp_path / "model")
    assert np.array_equal(sigkit.load(tmp_path / "model").transform(X), model.block().run(X))


@pytest.mark.parametrize(("bad", "message"), [(AuxIVA(size=8192), "lower size"), (AuxIVA(model="t"), "model")])
def test_impossible_parameters_are_refused(bad, message):
    with pytest.raises(InputError, match=message):
        bad.fit(X)
