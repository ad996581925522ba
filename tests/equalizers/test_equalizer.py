import numpy as np
import pytest

from benchmarks.quality.equalizers import CHANNELS, QAM16, QPSK, blind, errors_on_b, trained
from sigkit import DivergenceError, InputError
from sigkit.adaptive import LMS, NLMS, RLS, Constellation, Equalizer, PartitionedNLMS, evm, symbol_error_rate
from sigkit.simulate import Fading, Multipath

ECHOES = [0.3 - 0.2j, 0.85, -0.3 + 0.2j, 0.1j]


@pytest.mark.parametrize("channel", CHANNELS)
def test_training_comes_near_the_wiener_solution(channel):
    assert 0 < trained(RLS(31), CHANNELS[channel], 2000, seed=0) < 0.3
    assert 0 < trained(NLMS(31, mu=0.1), CHANNELS[channel], 30_000, seed=0) < 1


def test_training_without_tracking_is_the_rule_itself():
    sent, rule = QPSK.random(300), NLMS(7, regularization=0)
    received = Multipath(ECHOES, snr=20).run(sent)
    expected = rule.run(received, np.pad(sent, (3, 0))[:300])[0][3:]
    np.testing.assert_allclose(
        Equalizer(QPSK, rule, training=sent, tracking=0).run(received)[:-3], expected, atol=1e-12
    )


@pytest.mark.parametrize("rule", [RLS(31), NLMS(31)])
def test_cma_opens_the_eye_of_16_qam(rule):
    assert blind(Equalizer(QAM16, rule, mode="cma"), seed=0) < -18


@pytest.mark.parametrize(
    "constellation", [*map(Constellation.psk, (2, 4, 8)), *map(Constellation.qam, (16, 64))], ids=repr
)
def test_a_blind_start_finds_the_carrier_and_goes_over_to_decisions(constellation):
    sent = constellation.random(20_000)
    received = Multipath(ECHOES, snr=35, offset=-5, phase=2).run(sent, fs=10_000)
    stream = Equalizer(constellation, taps=15).stream(fs=10_000)
    assert not stream.locked
    got = stream.process(received)
    assert stream.locked
    assert stream.frequency_offset == pytest.approx(-5, abs=0.5)
    assert evm(got[-2000:], constellation.nearest(got[-2000:])) < 0.04
    assert symbol_error_rate(got[-2000:], sent[-2000:], constellation, align=True) == 0


def test_a_blind_start_waits_through_silence_and_noise(rng):
    sent = QAM16.random(12_000)
    hiss = 0.01 * rng.standard_normal(16_000).view(complex)
    received = np.concatenate([np.zeros(500), hiss, Multipath(ECHOES, snr=30).run(sent)])
    got = Equalizer(QAM16, taps=15).run(received)
    assert evm(got[-2000:-20], sent[-2000:-20], align=True) < 0.07


@pytest.mark.parametrize("known", [0, 200])
def test_the_receiver_gain_does_not_matter(known):
    sent = QPSK.random(1000)
    received = Multipath(ECHOES, snr=25).run(sent)
    equalizer = Equalizer(QPSK, NLMS(9), feedback=2, training=sent[:known])
    for gain in (1e-6, 1e6):
        np.testing.assert_allclose(equalizer.run(gain * received), equalizer.run(received), atol=1e-8)


def test_decision_feedback_crosses_a_spectral_null():
    assert errors_on_b(4, seed=0) < 0.1 < 2 < errors_on_b(0, seed=0)


def test_feedback_follows_a_turning_carrier():
    sent = QAM16.random(3000)
    received = Multipath(CHANNELS["B"], snr=32, offset=1e-3).run(sent, fs=1)
    got = Equalizer(QAM16, taps=15, feedback=3, training=sent[:600]).run(received)
    assert symbol_error_rate(got[600:-20], sent[600:-20], QAM16) == 0


@pytest.mark.parametrize("taps", [22, 23])
def test_fractional_spacing_does_not_mind_the_sampling_phase(taps):
    sent, times = QPSK.random(2000), np.arange(-12, 13) / 2 - 0.5  # half a symbol off
    pulse = np.sinc(times) * np.exp(-((times / 3) ** 2))
    received = Multipath(pulse, snr=35).run(np.kron(sent, [1, 0]))
    half = Equalizer(QPSK, taps=taps, sps=2, delay=11, training=sent[:300]).run(received)
    whole = Equalizer(QPSK, taps=11, delay=11, training=sent[:300]).run(received[::2])
    assert len(half) == len(sent)
    assert evm(half[300:-20], sent[300:-20]) < 0.04 < 0.15 < evm(whole[300:-20], sent[300:-20])


def test_two_antennas_ride_through_fades():
    sent = QPSK.random(10_000)
    antennas = [Fading(2, [1, 0.3], snr=30, seed=seed).run(sent, fs=10_000) for seed in (1, 2)]
    got = Equalizer(QPSK, RLS(5, forgetting=0.97), training=sent[:100]).run(np.stack(antennas, axis=1))
    assert symbol_error_rate(got[100:-5], sent[100:-5], QPSK) < 1e-3


def test_freezing_holds_the_weights():
    received = Multipath(ECHOES, snr=25).run(QPSK.random(600))
    stream = Equalizer(QPSK, training=QPSK.random(100)).stream()
    stream.process(received[:300])
    weights = stream.weights
    stream.tune(frozen=True)
    stream.process(received[300:])
    np.testing.assert_array_equal(stream.weights, weights)


def test_divergence_and_unfit_rules_are_reported():
    sent = QPSK.random(500)
    stream = Equalizer(QPSK, LMS(31, mu=0.5), training=sent).stream()
    with pytest.raises(DivergenceError, match="stable bound"):
        stream.process(sent)
    assert not stream.weights.any()
    with pytest.raises(InputError, match="NLMS or RLS"):
        Equalizer(QPSK, PartitionedNLMS(256)).stream()
    with pytest.raises(InputError, match="delay"):
        Equalizer(QPSK, delay=31)
