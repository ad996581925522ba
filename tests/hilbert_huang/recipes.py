from sigkit import Overlapped
from sigkit.features import IMFEnergies
from sigkit.transforms import EMD, HilbertSpectrum

RECIPES = [
    EMD(),
    EMD(max_imfs=3, sifts=4),
    HilbertSpectrum(bins=17, highest=2000, emd=EMD(2, 3)),
    IMFEnergies(),
    Overlapped(EMD(2, 3), 500, 60),
]
