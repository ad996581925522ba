from .bands import BandPass as BandPass
from .bands import Envelope as Envelope
