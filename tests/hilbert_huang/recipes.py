from sigkit import Overlapped
from sigkit.features import IMFEnergies
from sigkit.transforms import CEEMDAN, EEMD, EMD, VMD, HilbertSpectrum, MarginalSpectrum, MaskedEMD, SelectModes

RECIPES = [
    EMD(),
    EMD(max_imfs=3, sifts=4, stop="rilling"),
    EEMD(2, 2, trials=2, workers=1),
    CEEMDAN(2, 2, trials=2, workers=1),
    MaskedEMD(2, 2, frequencies=(2000,), phases=2),
    VMD(2, max_iter=10),
    HilbertSpectrum(bins=17, highest=2000, emd=EMD(2, 3)),
    MarginalSpectrum(bins=17, emd=EMD(2, 3)),
    SelectModes(emd=EMD(2, 3)),
    IMFEnergies(),
    Overlapped(EMD(2, 3), 500, 60),
]
