from sigkit.adaptive import NLMS, RLS, Constellation, Equalizer, FilteredX
from sigkit.simulate import Duct, Fading, Multipath

QPSK = Constellation.psk(4)

RECIPES = [
    Equalizer(Constellation.qam(16), NLMS(taps=8), sps=2),
    Equalizer(QPSK, RLS(taps=5), training=QPSK.random(50), feedback=2),
    Multipath([1, 0, 0.5], snr=20),
    Fading(doppler=30, powers=[1, 0.5], rice=2, snr=20, offset=5),
    Duct(),
    FilteredX([0, 1, 0.5], taps=8, limit=2),
]
