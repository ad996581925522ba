"""Following lines through a time-frequency picture."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.checks import fits_in_memory, number, whole_number
from ..core.compiled import kernel
from ..core.errors import ShapeError
from ..core.signals import as_rows, in_dtype, require_finite, working_dtype


def track_ridges(
    rows: ArrayLike, frequencies: ArrayLike | None = None, *, count: int = 1, stiffness: float = 0.1, width: int = 3
) -> np.ndarray:
    """The strongest smooth paths through a transform: `(frames, count)`, strongest first.

    Each is the best of all paths, for the logarithm of the magnitude along it less a cost for each jump,
    so it bridges fades and ignores brief, louder events. The signal's gain makes no difference.

    Args:
        rows: One channel's `(frames, bins)`, real or complex, from any transform.
        frequencies: The axis, such as `spec.frequencies`. Without it the paths are in bins, with fractions.
        count: Ridges to find.
        stiffness: The cost of a jump of one bin; it grows with the square. Lower it for fast sweeps.
        width: Bins on each side of a ridge that later ridges gain nothing from.

    Example:
        >>> from sigkit.transforms import STFT
        >>> x = np.sin(2 * np.pi * (500 + 250 * np.arange(8000) / 8000) * np.arange(8000) / 8000)
        >>> stft = STFT(256, hop=100)
        >>> round(track_ridges(stft.run(x), stft.describe(x, fs=8000).frequencies)[40, 0])
        750
    """
    given = as_rows(rows, "rows")
    if given.ndim != 2 or not given.size:
        raise ShapeError(f"ridges need (frames, bins), not {given.shape}; pass one channel, as rows[:, channel]")
    frames, bins = given.shape
    axis = np.arange(float(bins)) if frequencies is None else np.asarray(frequencies, float)
    if axis.shape != (bins,):
        raise ShapeError(f"frequencies must hold one value for each of the {bins} bins, not {axis.shape}")
    count, width = whole_number("count", count, 1, bins), whole_number("width", width, 0)
    stiffness = number("stiffness", stiffness, least=1e-9, most=1e9)
    fits_in_memory("ridge tracking", 32.0 * given.size, "use a larger hop, or fewer bins")
    given = in_dtype(given, working_dtype(given.dtype))
    require_finite(given, "rows")
    order = np.argsort(axis)  # a complex signal's bins come in FFT order
    score = np.abs(given).take(order, axis=1).astype(float, copy=False)
    score /= score.mean(axis=1, keepdims=True) + np.finfo(float).tiny
    np.log1p(score, out=score)
    ridges, frame = np.empty((frames, count)), np.arange(frames)[:, None]
    for ridge in ridges.T:
        path = best_path(score, stiffness)[:, None]
        below, top, above = score[frame, np.clip(path + np.arange(-1, 2), 0, bins - 1)].T
        bend = below - 2 * top + above
        between = np.clip((below - above) / np.where(bend < 0, 2 * bend, np.inf), -0.5, 0.5)  # a parabola's peak
        ridge[:] = np.interp(path[:, 0] + between, np.arange(bins), axis[order])
        score[frame, np.clip(path + np.arange(-min(width, bins), min(width, bins) + 1), 0, bins - 1)] = 0
    return ridges


@kernel
def best_path(score: np.ndarray, stiffness: float) -> np.ndarray:
    """One column for each row of the finite `score`, with the most of it less `stiffness` times the squared steps.

    This is Viterbi's algorithm. Each column's offer to the next row is a parabola, and one sweep finds their
    upper envelope, so a row costs time in proportion to its columns and not to their square.
    """
    rows, columns = score.shape
    came_from, path = np.empty((rows, columns), np.int32), np.empty(rows, np.int64)
    total, before = np.zeros(columns), np.zeros(columns)
    leaders, starts = np.empty(columns, np.int64), np.empty(columns)  # the envelope's parabolas, and where each begins
    for row in range(rows):
        total, before = before, total
        top, leaders[0], starts[0] = 0, 0, -np.inf
        for column in range(1, columns):
            while True:
                rival = leaders[top]
                start = 0.5 * (column + rival + (before[rival] - before[column]) / (stiffness * (column - rival)))
                if top == 0 or start > starts[top]:
                    break
                top -= 1
            top += 1
            leaders[top], starts[top] = column, start
        for column in range(columns - 1, -1, -1):
            while starts[top] > column:
                top -= 1
            best = leaders[top]
            came_from[row, column] = best
            total[column] = score[row, column] + before[best] - stiffness * (column - best) ** 2
    best = 0
    for column in range(columns):
        if total[column] > total[best]:
            best = column
    for row in range(rows - 1, -1, -1):
        path[row] = best
        best = came_from[row, best]
    return path
