from .enhancer import LineEnhancer as LineEnhancer
from .lms import LMS as LMS
from .lms import NLMS as NLMS
from .rls import RLS as RLS
from .rule import AdaptiveFilter as AdaptiveFilter
from .rule import OnChannels as OnChannels
from .stream import AdaptiveStream as AdaptiveStream
