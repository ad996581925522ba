import numpy as np
import pytest
import pywt

from sigkit import InputError
from sigkit.testing import check_block
from sigkit.transforms import DWT, StationaryDWT, WaveletPackets

pytestmark = pytest.mark.filterwarnings("ignore:Level value")
LENGTHS = (1, 2, 5, 31, 32, 33, 997, 9001)


def assert_same_bands(got, expected, atol=1e-11):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=atol, rtol=0, strict=True)


def packet_bands(x, wavelet, levels):
    nodes = pywt.WaveletPacket(x, wavelet, "zero", levels, axis=0).get_level(levels, "freq")
    return [node.data for node in nodes]


def test_every_discrete_wavelet_matches_pywavelets(rng):
    x = rng.standard_normal(301)
    for name in pywt.wavelist(kind="discrete"):
        dwt, expected = DWT(name, levels=3), pywt.wavedec(x, name, "zero", 3)
        rows = dwt.run(x)
        assert_same_bands(dwt.bands(rows, length=301), expected)
        assert_same_bands([dwt.inverse(length=301).run(rows)], [pywt.waverec(expected, name, "zero")[:301]])


@pytest.mark.parametrize("wavelet", ["haar", "db3", "db4", "bior3.5"])
@pytest.mark.parametrize("levels", [1, 2, 5])
@pytest.mark.parametrize("kind", [DWT, WaveletPackets])
def test_inverts_at_the_length_of_the_input(rng, kind, wavelet, levels):
    block = kind(wavelet, levels)
    for n in (0, *LENGTHS, *range(60, 100)):
        x = rng.standard_normal(n)
        assert_same_bands([(block | block.inverse()).run(x), block.inverse(length=n).run(block.run(x))], [x, x])


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_keeps_dtype_and_channels(rng, dtype, shape):
    atol = 300 * np.finfo(dtype).eps
    dwt, packets = DWT("db4", 5), WaveletPackets("db3", 3)
    for n in (*LENGTHS, 70_001):
        real, imaginary = rng.standard_normal((2, n, *shape))
        x = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
        assert_same_bands(dwt.bands(dwt.run(x), length=n), pywt.wavedec(x, "db4", "zero", 5, axis=0), atol)
        assert_same_bands(packets.bands(packets.run(x), length=n), packet_bands(x, "db3", 3), atol)
        assert_same_bands([(block | block.inverse()).run(x) for block in (dwt, packets)], [x, x], atol)


def test_packets_come_in_frequency_order_with_their_bands_in_hertz():
    packets, t = WaveletPackets("db20", 4), np.arange(8000) / 8000
    centres = packets.describe(t, fs=8000).frequencies
    np.testing.assert_allclose(packets.edges(8000), 250 * (np.arange(16)[:, None] + [0, 1]))
    np.testing.assert_allclose(centres, 125 + 250 * np.arange(16))
    loudest = [(packets.run(np.sin(2 * np.pi * f * t)) ** 2).sum(axis=0).argmax() for f in centres]
    assert loudest == list(range(16))


@pytest.mark.parametrize("block", [DWT(), WaveletPackets(), StationaryDWT()], ids=lambda block: type(block).__name__)
def test_the_defaults_invert_at_odd_prime_and_short_lengths(rng, block):
    for x in map(rng.standard_normal, (3, 33, 997)):
        assert_same_bands([(block | block.inverse()).run(x)], [x])


def test_default_packets_hold_a_tone_in_the_band_that_they_state():
    packets, t = WaveletPackets(), np.arange(4000) / 8000
    loudest = [(packets.run(np.sin(np.pi * band.sum() * t)) ** 2).sum(axis=0).argmax() for band in packets.edges(8000)]
    assert loudest == list(range(2**packets.levels))


def test_dwt_bands_are_octaves():
    assert DWT(levels=2).edges(800).tolist() == [[0, 100], [100, 200], [200, 400]]
    assert DWT(levels=2).stream(fs=800).spec.frequencies == (50, 150, 300, 300)


def test_takes_a_filter_bank_of_your_own(rng):
    wavelet, x = pywt.Wavelet("odd", filter_bank=rng.standard_normal((4, 5)).tolist()), rng.standard_normal(100)
    dwt = DWT(wavelet, 2)
    assert_same_bands(dwt.bands(dwt.run(x), length=100), pywt.wavedec(x, wavelet, "zero", 2))
    check_block(dwt, dtypes=["complex128"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DWT("morl"), "wavelet must be"),
        (lambda: DWT([[1, 2]]), "wavelet must be"),
        (lambda: DWT(None), "wavelet must be"),
        (lambda: WaveletPackets(levels=40), "levels"),
        (lambda: DWT().bands(DWT().run(np.ones(100)), length=500), "every row"),
        (lambda: DWT().inverse(length=500).run(DWT().run(np.ones(100))), "pass them all"),
        (lambda: DWT(levels=3).inverse().run(np.ones((5, 16))), "rows of 8"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("n", [1, 64, 65, 77])
def test_without_a_length_the_inverse_ends_in_zeros(rng, n):
    x = rng.standard_normal(n)
    back = DWT().inverse().run(DWT().run(x))
    np.testing.assert_allclose(back, np.pad(x, (0, len(back) - n)), atol=1e-12)
