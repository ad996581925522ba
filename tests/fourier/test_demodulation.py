import numpy as np
import pytest
from scipy import signal, stats

from sigkit import InputError, read
from sigkit.filters import FIR, Envelope
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics
from sigkit.transforms import (
    CepstralWhitening,
    Cepstrum,
    SpectralKurtosis,
    cyclic_coherence,
    kurtogram,
    minimum_entropy_deconvolution,
)

FS, SECONDS = 12_000, 3
GEARS = ShaftHarmonics((20, 15, 10, 10, 8), order=23)
FAULTY = Machine(sources=(GEARS, BearingFault("outer_race", level=1.5)))
FAULT_HZ = 30 * FAULTY.bearing.bpfo


def shows_the_fault(envelope):
    """Whether the strongest line is the fault's, or one of its harmonics, which sharp impacts make as high."""
    lines = abs(np.fft.rfft((envelope - envelope.mean()) * np.hanning(len(envelope))))
    hertz = (10 * SECONDS + lines[10 * SECONDS :].argmax()) / SECONDS
    return abs(hertz - FAULT_HZ * np.arange(1, 9)).min() < 1


def test_the_cepstrum_of_an_echo_is_the_series_of_its_logarithm():
    x, k = np.zeros(4001), np.arange(1, 6)
    x[0], x[50] = 3, 1.5
    np.testing.assert_allclose(Cepstrum().run(x)[[0, *50 * k]], [np.log(3), *-((-0.5) ** k) / (2 * k)])


@pytest.mark.parametrize("level", [0.0, 0.1])
def test_a_constant_whitens_to_nothing(level):
    assert not CepstralWhitening().run(np.full(101, level)).any()
    assert np.isfinite(Cepstrum().run(np.full(101, level))).all()


@pytest.mark.parametrize("seed", range(3))
def test_each_tool_uncovers_a_fault_that_gear_tones_hide(seed):
    x = FAULTY.record(SECONDS, FS, seed)
    assert not shows_the_fault(Envelope().run(x))
    white, impacts = CepstralWhitening().run(x), minimum_entropy_deconvolution(x, 64)[0]
    assert white.std() == pytest.approx(1, abs=0.01)
    assert shows_the_fault(white**2)
    assert shows_the_fault(impacts**2)
    assert shows_the_fault(kurtogram(x, fs=FS).envelope().run(x, fs=FS))
    found = cyclic_coherence(x, fs=FS)
    assert found.rates[found.envelope_spectrum().argmax()] == pytest.approx(FAULT_HZ, abs=0.5)


def test_a_sound_machine_with_loud_tones_shows_no_impacts():
    x = 1000 + Machine(sources=(ShaftHarmonics((300, 200), order=23.017),)).record(SECONDS, FS)
    assert kurtogram(x, fs=FS).kurtosis.max() < 0.5
    assert abs(stats.kurtosis(CepstralWhitening().run(x))) < 0.3
    assert abs(stats.kurtosis(minimum_entropy_deconvolution(x)[0])) < 0.3
    spectrum = cyclic_coherence(x, fs=FS).envelope_spectrum()
    assert spectrum.max() < 2 * np.median(spectrum)


@pytest.mark.parametrize("hertz", [700, 2600, 5300])
def test_the_kurtogram_finds_the_resonance_at_any_gain(rng, hertz):
    ring = np.exp(-np.arange(200) / 20) * np.sin(2 * np.pi * hertz * np.arange(200) / FS)
    x = rng.standard_normal(30_011) + 4 * np.convolve(np.arange(30_011) % 601 == 0, ring, "same")
    found = kurtogram(x, fs=FS)
    low, high = found.band
    assert low <= hertz <= high <= low + 1500
    np.testing.assert_allclose(kurtogram(1e-12 * x, fs=FS).kurtosis, found.kurtosis, atol=1e-9)


def test_spectral_kurtosis_of_noise_that_is_on_a_quarter_of_the_time(rng):
    noise = rng.standard_normal(200_000)
    assert abs(SpectralKurtosis().run(noise)).max() < 0.2
    assert np.median(SpectralKurtosis().run(noise * (np.arange(200_000) < 50_000))) == pytest.approx(6, abs=0.1)


def test_deconvolution_finds_the_inverse_of_a_resonance(rng):
    clicks = (rng.random(8000) < 0.01) * 1.0
    x = signal.lfilter([1], [1, -1.6, 0.95], clicks)
    impacts, weights = minimum_entropy_deconvolution(x, taps=8)
    np.testing.assert_allclose(weights / weights[2], [0, 0, 1, -1.6, 0.95, 0, 0, 0], atol=0.02)
    assert np.corrcoef(impacts[8:-8], clicks[8:-8])[0, 1] > 0.999
    assert np.corrcoef(impacts[8:-8], FIR(weights, delay=2).run(x)[8:-8])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(("rate", "size"), [(20, 128), (140, 128), (590, 128), (300, 65)])
def test_cyclic_coherence_of_modulated_noise_matches_the_closed_form(rng, rate, size):
    t = np.arange(8 * FS) / FS
    found = cyclic_coherence((1 + 0.8 * np.cos(2 * np.pi * rate * t)) * rng.standard_normal(len(t)), fs=FS, size=size)
    spectrum = found.envelope_spectrum(1000, 5500)
    assert found.rates[spectrum.argmax()] == pytest.approx(rate, abs=0.1)
    # Up to 15 % is lost where the rate falls between two rows.
    assert 0.83 < spectrum.max() / (0.8 / (1 + 0.8**2 / 2)) < 1.03
    assert spectrum[abs(found.rates % rate - rate / 2) < rate / 2 - 2].max() < 0.1


@pytest.mark.parametrize(
    "tool", [lambda x: kurtogram(x, fs=FS), lambda x: cyclic_coherence(x, fs=FS), minimum_entropy_deconvolution]
)
@pytest.mark.parametrize(
    ("x", "message"), [(np.ones(9000), "constant"), (np.arange(99), "longer"), (np.eye(9000, 2), "one real channel")]
)
def test_bad_input_is_refused(tool, x, message):
    with pytest.raises(InputError, match=message):
        tool(x)


def test_the_function_kurtogram_is_not_hidden_by_its_module():
    from sigkit.transforms import Kurtogram, kurtogram

    assert isinstance(kurtogram(np.sin(np.arange(512)), fs=1), Kurtogram)


def test_each_tool_finds_a_real_inner_race_fault(data):
    recording = read(data / "vibration/cwru/105_IR007_0hp.wav")
    x, fs, fault = recording.samples[:, 0], recording.fs, 5.4152 * 1797 / 60
    hertz, found = np.fft.rfftfreq(len(x), 1 / fs), cyclic_coherence(x, fs=fs, highest=200)
    shown = (hertz > 80) & (hertz < 200)  # above the shaft's first harmonics
    band = kurtogram(x, fs=fs).envelope().run(x, fs=fs)
    for y in (band, CepstralWhitening().run(x), minimum_entropy_deconvolution(x)[0]):
        assert hertz[shown][abs(np.fft.rfft(y**2))[shown].argmax()] == pytest.approx(fault, rel=0.01)
    assert found.rates[found.envelope_spectrum().argmax()] == pytest.approx(fault, rel=0.01)
