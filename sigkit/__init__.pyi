from . import adaptive as adaptive
from . import core as core
from . import filters as filters
from . import io as io
from . import networks as networks
from . import separation as separation
from . import testing as testing
from . import transforms as transforms
from .core import Apply as Apply
from .core import Block as Block
from .core import DivergenceError as DivergenceError
from .core import Frame as Frame
from .core import InputError as InputError
from .core import Predict as Predict
from .core import Spec as Spec
from .core import Stream as Stream
from .core import load as load
from .core import save as save

__version__: str
