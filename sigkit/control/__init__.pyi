from .controller import Controller as Controller
from .fuzzy import FuzzyNeural as FuzzyNeural
from .neural import BPPID as BPPID
from .pid import PID as PID
from .smith import SmithPredictor as SmithPredictor
