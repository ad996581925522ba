from .adaptive import correlation_spectrum as correlation_spectrum
from .adaptive import learning_curves as learning_curves
from .adaptive import weight_tracks as weight_tracks
from .diagnosis import diagnosis_figure as diagnosis_figure
from .tuning import range_chart as range_chart
