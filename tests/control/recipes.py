from sigkit.control import BPPID, PID, FuzzyNeural, SmithPredictor
from sigkit.simulate import DCDrive, DeadTimePlant

SHORT = DeadTimePlant(gain=2, lag=0.01, delay=0.0031)

RECIPES = [
    DCDrive(),
    SHORT,
    PID(1, 200, 1e-4, limits=(-2, 3)),
    BPPID(1, 200, 1e-4, limits=(-2, 3), scale=1),
    SmithPredictor(FuzzyNeural(1, 200, scale=1, sets=3), SHORT),
]
