import numpy as np

from sigkit.diagnosis import SensorValidator, ValidateSensors

# Healthy rows a little narrower than the laws' noise, so that both kinds of alarm occur.
_HEALTHY = 0.8 * np.random.default_rng(1).standard_normal((100, 3))
RECIPES = [ValidateSensors(SensorValidator(span=5).fit(_HEALTHY), keep="all")]
