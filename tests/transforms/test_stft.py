import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, get_window

from sigkit import InputError
from sigkit.testing import check_block
from sigkit.transforms import STFT


@pytest.mark.parametrize(("size", "hop", "window"), [(256, 64, "hann"), (101, 17, ("kaiser", 8))])
@pytest.mark.parametrize("scaling", ["amplitude", "density"])
def test_matches_scipy(rng, size, hop, window, scaling):
    x, stft = rng.standard_normal((9001, 2)), STFT(size, hop, window, scaling)
    scale_to = "magnitude" if scaling == "amplitude" else "psd"
    peer = ShortTimeFFT(get_window(window, size), hop, 500, fft_mode="onesided2X", scale_to=scale_to, phase_shift=None)
    frames, spec = len(x) // hop + 1, stft.describe(x, fs=500)
    np.testing.assert_allclose(stft.run(x, fs=500), peer.stft(x.T, 0, frames).transpose(2, 0, 1), atol=1e-12)
    np.testing.assert_allclose(spec.frequencies, peer.f)
    np.testing.assert_allclose(spec.times(frames), peer.t(len(x), 0, frames))
    np.testing.assert_allclose(stft.inverse(len(x)).run(stft.run(x, fs=500), fs=500), x, atol=1e-12)


def test_amplitude_scaling_reads_a_sine_a_constant_and_a_complex_tone():
    phase = 2 * np.pi * np.arange(2000) / 16
    assert abs(STFT(256).run(2 + 3 * np.sin(phase))[10, [0, 16]]) == pytest.approx([2, 3])
    tone = 3 * np.exp(-1j * phase)
    column = STFT(256).describe(tone, fs=16).frequencies.index(-1)
    assert abs(STFT(256).run(tone)[10, column]) == pytest.approx(3)


@pytest.mark.parametrize("part", [0, 1j])
def test_density_scaling_obeys_parseval(rng, part):
    x = np.pad(1 + rng.standard_normal(3000) + part * rng.standard_normal(3000), 256)
    density = abs(STFT(256, 64, scaling="density").run(x, fs=1000)) ** 2
    assert density.sum() * (1000 / 256) * 64 == pytest.approx((abs(x) ** 2).sum())


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("stft", [STFT(), STFT(64, 32), STFT(33, 24), STFT(16, 16, "boxcar"), STFT(8, 1)], ids=repr)
def test_inverts_at_the_length_of_the_input(rng, stft, dtype):
    for shape in [*((n,) for n in (*range(70), 997, 70_001)), (5, 1), (9001, 3)]:
        real, imaginary = rng.standard_normal((2, *shape))
        x = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
        for back in ((stft | stft.inverse()).run(x), stft.inverse(length=len(x)).run(stft.run(x))):
            np.testing.assert_allclose(back, x, atol=100 * np.finfo(dtype).eps, rtol=0, strict=True)


def test_a_mask_between_transform_and_inverse_streams():
    t, stft = np.arange(4000) / 8000, STFT(256)
    low, high = np.sin(2 * np.pi * 500 * t), np.sin(2 * np.pi * 3000 * t)
    chain = stft | (lambda spectra: spectra * (np.arange(129) < 50)) | stft.inverse()
    stream = chain.stream(fs=8000)
    out = np.concatenate([*map(stream.process, np.array_split(low + high, 37)), stream.flush()])
    assert out.shape == low.shape
    np.testing.assert_allclose(out[256:-256], low[256:-256], atol=1e-9)


def test_without_a_length_the_inverse_stops_at_the_last_centre(rng):
    x = rng.standard_normal(1000)
    np.testing.assert_allclose(STFT(64).inverse().run(STFT(64).run(x)), x[:992], atol=1e-12)


def test_complex_streams_obey_the_laws():
    check_block(STFT(64).inverse(), dtypes=["complex128"])


def test_the_default_window_does_not_import_scipy_signal():
    code = "import sys, sigkit.transforms as t; t.STFT().run([1.0]); sys.exit('scipy.signal' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: STFT(window="nope"), "window"),
        (lambda: STFT(8, window=np.hanning(8)), "not a list or an array"),
        (lambda: STFT(hop=0), "hop"),
        (lambda: STFT(64, 64).inverse(), "smaller hop"),
        (lambda: STFT(64).inverse().run(np.ones((33, 7))), "rows of 33"),
        (lambda: STFT(64).inverse(length=999).run(np.ones((7, 33))), "pass them all"),
        (lambda: (STFT(64, 8) | STFT(64, 16).inverse()).stream(), "not from"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
