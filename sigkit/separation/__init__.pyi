from .auxiva import AuxIVA as AuxIVA
from .ica import ICA as ICA
from .online import OnlineICA as OnlineICA
from .scores import amari_index as amari_index
from .scores import sir as sir
from .single import SingleChannelICA as SingleChannelICA
from .sobi import SOBI as SOBI
