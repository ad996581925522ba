"""Statistics of the waveform."""

from dataclasses import dataclass

import numpy as np

from ..core import SegmentBlock, Spec
from ..core.compiled import kernel
from ..core.segments import Analysis

_LEVELS = ("mean", "rms", "peak", "peak_to_peak")
_RATIOS = ("skewness", "kurtosis", "crest_factor", "shape_factor", "impulse_factor", "clearance_factor")


@dataclass(frozen=True)
class Statistics(SegmentBlock):
    """Ten statistics of each frame, or of a whole signal: `(frames, 10)` or `(frames, channels, 10)`.

    All but `mean` are taken about the mean, so a sensor's offset does not change them.
    `mean`, `rms`, `peak` and `peak_to_peak` are in the signal's unit. The others are ratios, and zero
    for a constant frame: `skewness`, `kurtosis` (3 for Gaussian noise), `crest_factor` (peak / rms),
    `shape_factor` (rms / mean |x|), `impulse_factor` (peak / mean |x|) and
    `clearance_factor` (peak / (mean √|x|)²).

    Example:
        >>> x = np.sin(2 * np.pi * np.arange(1000) / 100)
        >>> row = dict(zip(Statistics().describe(x).columns, Statistics().run(x)[0].round(3).tolist()))
        >>> row["rms"], row["kurtosis"], row["crest_factor"]
        (0.707, 1.5, 1.414)
    """

    def plan(self, signal: Spec, size: int) -> tuple[Spec, Analysis]:
        columns = _LEVELS + _RATIOS

        def analyse(segments: np.ndarray) -> np.ndarray:
            table = np.zeros((len(segments), len(columns)))
            _summarise(segments, table)
            return table

        return signal.with_axis(len(columns), columns=columns, unit=None), analyse


@kernel
def _summarise(segments: np.ndarray, table: np.ndarray) -> None:
    size = segments.shape[1]
    for s in range(len(segments)):
        x, row = segments[s], table[s]
        least, most, total = x[0], x[0], 0.0
        for i in range(size):
            least, most = min(least, x[i]), max(most, x[i])
            total += x[i]
        if least == most:
            row[0] = least
            continue
        mean = total / size
        peak = max(most - mean, mean - least)
        roots = absolute = squares = cubes = fourths = 0.0
        for i in range(size):
            value = (x[i] - mean) / peak  # within ±1, so that its powers neither overflow nor vanish
            square = value * value
            roots += np.sqrt(abs(value))
            absolute += abs(value)
            squares += square
            cubes += square * value
            fourths += square * square
        rms, average = np.sqrt(squares / size), absolute / size
        row[0], row[1], row[2], row[3] = mean, rms * peak, peak, most - least
        row[4], row[5] = cubes / (squares * rms), fourths / (squares * rms * rms)
        row[6], row[7], row[8], row[9] = 1 / rms, rms / average, 1 / average, (size / roots) ** 2
