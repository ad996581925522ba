import numpy as np
import pytest

from benchmarks.quality.separation import SPEECH_MIXING, matched_sir, three_kinds, turning
from sigkit.core import InputError
from sigkit.separation import ICA, OnlineICA

SOURCES = three_kinds(40_000)
BLOCK = OnlineICA(size=2048)


def gains(found, sources):
    return np.linalg.lstsq(sources, found)[0]


def test_a_turning_mixture_is_followed_without_swaps_or_changes_of_sign():
    found = BLOCK.run(turning(SOURCES, 0.5))
    assert matched_sir(found, SOURCES) > 18
    assert (
        np.abs(np.corrcoef(found.T, SOURCES.T)[:3, 3:]).max(axis=0).min() > 0.9
    )  # their loudness changes as they turn


def test_sources_keep_their_places_in_a_live_stream_with_default_settings():
    stream = OnlineICA().stream()
    found = np.concatenate([*map(stream.process, np.array_split(turning(SOURCES, 0.25), 77)), stream.flush()])
    parts = np.array([gains(*pair) for pair in zip(np.split(found, 10), np.split(SOURCES, 10), strict=True)])
    places = np.abs(parts).argmax(axis=2)
    assert (places == places[0]).all() and sorted(places[0]) == [0, 1, 2]
    assert np.ptp(np.sign(parts[:, range(3), places[0]]), axis=0).max() == 0


def test_order_and_sign_are_ica_s_and_the_scale_is_that_at_the_sensors():
    x = SOURCES * [1, 3, -2] @ SPEECH_MIXING.T
    ica = ICA(random_state=0).fit(x)
    expected = np.linalg.norm(ica.mixing_, axis=0)
    np.testing.assert_allclose(gains(BLOCK.run(x), ica.transform(x)) / expected, np.eye(3), atol=0.05)


@pytest.mark.filterwarnings("ignore:OnlineICA finds")
@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("paused", [[0], [1, 2], [0, 1, 2]])
def test_sources_return_to_their_places_after_a_pause(paused, noise, rng):
    sources = SOURCES.copy()
    sources[10_000:30_000, paused] = 0
    sources[30_000:] *= [3, 1, 0.5]
    found = BLOCK.run(sources @ SPEECH_MIXING.T + noise * rng.standard_normal(sources.shape))
    before, after = (gains(found[part], sources[part]) for part in (slice(8000), slice(32_000, None)))
    np.testing.assert_allclose(after, before, atol=0.2)


def test_units_of_the_channels_do_not_matter():
    assert matched_sir(BLOCK.run(SOURCES @ SPEECH_MIXING.T * [1e-9, 1, 1e9]), SOURCES) > 20


def test_a_duplicated_channel_leaves_a_column_empty():
    x = SOURCES[:10_000] @ SPEECH_MIXING.T
    with pytest.warns(UserWarning, match="3 sources, not 4") as warned:
        found = BLOCK.run(np.c_[x, x[:, 0]])
    assert len(warned) == 1 and not found[:, 3].any()
    assert matched_sir(found[:, :3], SOURCES[:10_000]) > 20


@pytest.mark.parametrize(("x", "message"), [(SOURCES.T, r"\(channels, n\)"), (SOURCES[:, 0], "SingleChannelICA")])
def test_wrong_shapes_are_refused(x, message):
    with pytest.raises(InputError, match=message):
        BLOCK.run(x)
