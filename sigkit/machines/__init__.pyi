from .bearings import BEARING_FAULTS as BEARING_FAULTS
from .bearings import Bearing as Bearing
from .units import convert as convert
from .units import quantity as quantity
