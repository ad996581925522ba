from .survival import CoxNetwork as CoxNetwork
from .survival import HazardNetwork as HazardNetwork
from .survival import concordance_index as concordance_index
