import itertools

import numpy as np
import pytest

from sigkit import InputError
from sigkit.transforms import STFT, Mask, track_ridges
from sigkit.transforms.ridges import best_path

FS = 8000
T = np.arange(2 * FS) / FS


@pytest.mark.parametrize("stiffness", [1e-9, 0.2, 3.0])
def test_the_path_is_the_best_of_all(rng, stiffness):
    paths = np.array(list(itertools.product(range(6), repeat=5)))
    for score in rng.standard_normal((20, 5, 6)):
        worth = score[np.arange(5), paths].sum(axis=1) - stiffness * (np.diff(paths) ** 2).sum(axis=1)
        np.testing.assert_array_equal(best_path(score, stiffness), paths[worth.argmax()])


def test_two_sweeps_are_followed_through_noise_and_a_louder_beep_at_any_gain(rng):
    hertz = np.column_stack([600 + 400 * T, 2500 + 300 * np.sin(5 * T)])
    x = np.sin(2 * np.pi * np.cumsum(hertz, axis=0) / FS) @ [2, 1] + rng.standard_normal(len(T))
    x[8000:8300] += 5 * np.sin(2 * np.pi * 3600 * T[:300])
    rows, axis = STFT(256).run(x), STFT(256).describe(x, fs=FS).frequencies
    ridges = track_ridges(rows, axis, count=2)
    assert abs(ridges[:-1] - hertz[::64]).max() < FS / 256
    assert abs(ridges[:-1] - hertz[::64]).mean() < 0.15 * FS / 256
    np.testing.assert_allclose(track_ridges(1e-9 * rows, axis, count=2), ridges)


def test_a_complex_sweep_is_followed_through_zero():
    x, stft = np.exp(2j * np.pi * 200 * (T - 1) ** 2), STFT(256)
    ridge = track_ridges(stft.run(x), stft.describe(x, fs=FS).frequencies)[:-1, 0]
    np.testing.assert_allclose(ridge, 400 * (T[::64] - 1), atol=10)


def test_a_mask_that_follows_time_removes_a_sweep_in_a_stream():
    sweep, tone, stft = np.sin(2 * np.pi * (500 * T + 400 * T**2)), np.sin(2 * np.pi * 3000 * T), STFT(256)
    notch = Mask(lambda seconds, hertz, rows: abs(hertz - 500 - 800 * seconds) > 200)
    stream = (stft | notch | stft.inverse()).stream(fs=FS)
    out = np.concatenate([*map(stream.process, np.array_split(sweep + tone, 41)), stream.flush()])
    np.testing.assert_allclose(out[256:-256], tone[256:-256], atol=2e-3)


def test_a_mask_can_be_replaced_in_mid_run():
    stream = (STFT(8) | Mask(np.ones(5))).stream()
    assert stream.process(np.ones(20)).any()
    stream.tune(gains=np.zeros(5))
    assert not stream.process(np.ones(20)).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: track_ridges(np.ones((9, 2, 5))), "one channel"),
        (lambda: track_ridges(np.full((9, 5), np.nan)), "nan"),
        (lambda: track_ridges(np.ones((9, 5)), [1, 2]), "each of the 5"),
        (lambda: Mask([1, 0]).run(T), "transform"),
        (lambda: Mask(np.ones((3, 3))), "function"),
        (lambda: (STFT(8) | Mask([1, 0])).run(T), "2 gains"),
        (lambda: (STFT(8) | Mask(lambda *_: np.nan)).run(T), "finite"),
        (lambda: (STFT(8) | Mask(lambda *_: [1, 0])).run(T), "broadcast"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
