import numpy as np
import pytest
from scipy.signal import fftconvolve

from sigkit import InputError
from sigkit.testing import check_block
from sigkit.transforms import CWT, Morlet, Morse, SynchrosqueezedCWT

FS = 1000
T = np.arange(8000) / FS
MIDDLE = slice(3000, 5000)
GRID = np.geomspace(10, 320, 61)


@pytest.mark.parametrize("wavelet", ["morlet", "morse", Morlet(12), Morse(4, 2)])
def test_a_sine_reads_its_amplitude_and_phase_at_every_scale(wavelet):
    frequencies = np.array([10, 31.7, 100, 250, 400, 480, 495])
    phases = 2 * np.pi * T[:, None] * frequencies + 0.7
    rows = CWT(frequencies, wavelet).run(3 * np.cos(phases), fs=FS)
    np.testing.assert_allclose(np.einsum("tkk->tk", rows)[MIDDLE], 3 * np.exp(1j * phases[MIDDLE]), atol=1e-5)


def test_nyquist_and_complex_sines_read_their_amplitude():
    for hertz, x in ((500, np.cos(1000 * np.pi * T)), (50, np.exp(100j * np.pi * T))):
        np.testing.assert_allclose(CWT([hertz]).run(x, fs=FS)[MIDDLE, 0], x[MIDDLE], atol=1e-6)


@pytest.mark.parametrize(("length", "dtype"), [(1, "f8"), (37, "f8"), (997, "f4"), (70_001, "f8")])
def test_equals_convolution_with_the_sampled_morlet_wavelet(rng, length, dtype):
    x, frequencies = rng.standard_normal(length).astype(dtype), rng.permutation(np.geomspace(3, 200, 11))
    rows = CWT(frequencies, workers=2).run(x, fs=FS)
    assert (rows.shape, rows.real.dtype) == ((length, 11), dtype)
    for column, hertz in zip(rows.T, frequencies, strict=True):
        scale, lags = 6 * FS / (2 * np.pi * hertz), np.arange(-2500, 2501)
        wavelet = np.exp(6j * lags / scale - (lags / scale) ** 2 / 2) * np.sqrt(2 / np.pi) / scale
        np.testing.assert_allclose(column, fftconvolve(x, wavelet, "same"), atol=2e-6)


def test_threads_change_nothing(rng):
    x = rng.standard_normal(8000)
    np.testing.assert_array_equal(CWT(GRID, workers=1).run(x, fs=FS), CWT(GRID, workers=3).run(x, fs=FS))


# Where two components cancel, the phase turns out of the range, and squeezing drops that small coefficient.
@pytest.mark.parametrize(("kind", "error"), [(CWT, 1e-3), (SynchrosqueezedCWT, 1e-2)])
@pytest.mark.parametrize("wavelet", ["morlet", "morse"])
def test_the_inverse_returns_what_lay_within_the_frequencies(kind, error, wavelet):
    x = np.sin(2 * np.pi * (30 * T + 5 * T**2)) + 0.5 * np.cos(2 * np.pi * 150 * T)
    block = kind(GRID[::-1], wavelet)
    back = (block | block.inverse()).run(x + 7, fs=FS)
    np.testing.assert_allclose(back[MIDDLE], x[MIDDLE], atol=error)
    np.testing.assert_allclose(block.inverse().run(block.run(x + 7, fs=FS), fs=FS), back, atol=1e-6, strict=True)


def test_complex_signals_stream_and_invert():
    cwt, x = CWT(GRID[::2]), np.exp(2j * np.pi * 60 * T)
    np.testing.assert_allclose((cwt | cwt.inverse()).run(x, fs=FS)[MIDDLE], x[MIDDLE], atol=1e-3)
    check_block(CWT([1000, 3000]), dtypes=["complex128"])


def test_the_cone_of_influence_is_where_an_impulse_at_the_end_has_fallen_to_one_over_e():
    for wavelet in ("morlet", "morse"):
        cwt = CWT([5, 20], wavelet)
        modulus, cone = abs(cwt.run(T == 0, fs=FS)), cwt.cone_of_influence(len(T), FS)
        spoiled = (np.array(cwt.frequencies) < cone[:, None])[:4000]
        assert abs(spoiled.sum(axis=0) - (modulus > modulus[0] / np.e).sum(axis=0)).max() <= 1
        np.testing.assert_array_equal(cone, cone[::-1])


def test_squeezing_gathers_a_chirp_at_its_frequency():
    x, hertz = np.cos(2 * np.pi * (30 * T + 5 * T**2)), (30 + 10 * T)[MIDDLE]
    near = abs(np.log2(GRID / hertz[:, None])) < 1 / 12
    plain, squeezed = (abs(kind(GRID).run(x, fs=FS))[MIDDLE] for kind in (CWT, SynchrosqueezedCWT))
    assert (plain * near).sum() < 0.35 * plain.sum()
    assert (squeezed * near).sum() > 0.999 * squeezed.sum()
    np.testing.assert_allclose(squeezed @ GRID / squeezed.sum(axis=1), hertz, rtol=2e-3)


@pytest.mark.parametrize(("gain", "dtype"), [(1, "f8"), (1e-25, "f4"), (1e25, "f4"), (0, "f8")])
def test_a_squeezed_sine_reads_its_amplitude_and_phase_in_one_column(gain, dtype):
    phase = 2 * np.pi * GRID[30] * T
    rows = SynchrosqueezedCWT(GRID).run((gain * np.cos(phase)).astype(dtype), fs=FS)[MIDDLE]
    expected = gain * np.exp(1j * phase[MIDDLE, None]) * (np.arange(61) == 30)
    np.testing.assert_allclose(rows, expected, atol=1e-3 * gain)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CWT([100, 501]).run(T, fs=FS), "above Nyquist"),
        (lambda: CWT([100]).run(T), "sample rate"),
        (lambda: CWT([]), "frequencies"),
        (lambda: CWT([[1, 2]]), "frequencies"),
        (lambda: CWT([0, 1]), "above 0"),
        (lambda: CWT([1], "db4"), "wavelet must be"),
        (lambda: Morlet(2), "omega"),
        (lambda: CWT([1e-6]).run(T, fs=FS), "resample"),
        (lambda: CWT([10, 100]).inverse().run(np.ones((5, 2)), fs=FS), "too far apart"),
        (lambda: SynchrosqueezedCWT([10, 10]), "all different"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
