from .ica import ICA as ICA
from .scores import amari_index as amari_index
from .scores import sir as sir
