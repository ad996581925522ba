from .bearings import BEARING_FAULTS as BEARING_FAULTS
from .bearings import Bearing as Bearing
