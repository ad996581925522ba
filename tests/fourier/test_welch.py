import numpy as np
import pytest
from scipy import signal

from sigkit import Frame, InputError
from sigkit.testing import check_block
from sigkit.transforms import STFT, Coherence, CrossSpectrum, Spectrogram, Welch

FS = 500


@pytest.mark.parametrize(("size", "hop", "window"), [(256, 128, "hann"), (101, 17, ("kaiser", 8))])
def test_spectra_and_coherence_match_scipy(rng, size, hop, window):
    x = rng.standard_normal((20_001, 3))
    x[:, 0] += np.roll(x[:, 1], 3)
    peer = {"fs": FS, "window": window, "nperseg": size, "noverlap": size - hop, "detrend": False}
    hertz, density = signal.welch(x.T, **peer)
    np.testing.assert_allclose(Welch(size, hop, window).run(x, fs=FS), density[None], strict=True)
    np.testing.assert_allclose(Welch(size).describe(x, fs=FS).frequencies, hertz)
    for block, function in ((CrossSpectrum, signal.csd), (Coherence, signal.coherence)):
        ours = block(size, hop, window, reference=1).run(x, fs=FS)[0]
        np.testing.assert_allclose(ours, function(x[:, 1], x.T, **peer)[1], atol=1e-12)


@pytest.mark.parametrize("n", [5000, 1024, 511])
def test_amplitude_scaling_reads_a_sine_and_density_obeys_parseval(n):
    x = 3 * np.sin(2 * np.pi * np.arange(n) / 8)
    assert Welch(scaling="amplitude").run(x)[0, 128] == pytest.approx(3)
    assert Welch().run(x, fs=FS).sum() * FS / 1024 == pytest.approx(4.5)
    assert Welch().run(3 * np.exp(-1j * np.arange(n)), fs=FS).sum() * FS / 1024 == pytest.approx(9)


def test_spectrogram_is_the_magnitude_of_the_stft(rng):
    x = rng.standard_normal((3000, 2))
    np.testing.assert_allclose(Spectrogram(64).run(x), abs(STFT(64).run(x)))
    density = Spectrogram(64, scaling="density").run(x, fs=FS)
    np.testing.assert_allclose(density, abs(STFT(64, scaling="density").run(x, fs=FS)) ** 2)


def test_a_stream_gives_the_whole_signals_row_on_flush(rng):
    x, stream = rng.standard_normal(9000), Welch(128).stream(fs=FS)
    assert not any(len(stream.process(chunk)) for chunk in np.array_split(x, 7))
    np.testing.assert_allclose(stream.flush(), Welch(128).run(x, fs=FS))
    assert Welch(128).run([]).shape == (0, 65)
    check_block(Welch(128), x)


def test_groups_and_frames_give_the_same_rows_at_the_same_times(rng):
    x, grouped, framed = rng.standard_normal((4000, 2)), Welch(64, average=4), Frame(160, hop=128) | Welch(64)
    np.testing.assert_allclose(grouped.run(x, fs=FS)[1], Welch(64).run(x[128:288], fs=FS)[0])
    np.testing.assert_allclose(grouped.run(x, fs=FS), framed.run(x, fs=FS), strict=True)
    np.testing.assert_allclose(grouped.describe(x).times(3), framed.describe(x).times(3))
    check_block(framed)


def test_a_silent_channel_has_no_coherence(rng):
    assert not Coherence(32).run(np.column_stack([rng.standard_normal(500), np.zeros(500)]))[0, 1].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Coherence().run(np.ones(5000)), "column_stack"),
        (lambda: Coherence().run(np.ones((1500, 2))), "at least 4 frames"),
        (lambda: Coherence(average=1), "average"),
        (lambda: CrossSpectrum(reference=2).run(np.ones((5000, 2))), "at least 3"),
        (lambda: (Frame(4096) | Welch(average=2)).stream(), "leave out average"),
        (lambda: Welch(scaling="power"), "scaling"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
