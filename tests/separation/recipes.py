from sigkit import Frame
from sigkit.separation import OnlineICA, SingleChannelICA
from sigkit.transforms import EMD

RECIPES = [OnlineICA(size=1500, hop=1000), Frame(2000) | SingleChannelICA(EMD(2, 2))]
