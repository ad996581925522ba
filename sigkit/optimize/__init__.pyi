from .optimizer import Minimum as Minimum
from .optimizer import Optimizer as Optimizer
from .searches import PSO as PSO
from .searches import Annealing as Annealing
from .searches import Genetic as Genetic
from .searches import MutatingPSO as MutatingPSO
