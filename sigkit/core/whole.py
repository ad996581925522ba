"""Taking a whole signal through a stage, in batches small enough for the cache and for Ctrl-C."""

from functools import lru_cache

import numpy as np

from .checks import fits_in_memory, number
from .signals import in_dtype, require_finite, working_dtype
from .spec import Spec
from .stage import BATCH_VALUES, Stage

_SPARE_ROWS = 4  # a transform may add a partial row at each end
_shared_spec = lru_cache(maxsize=64)(Spec)  # one object for equal inputs, which blocks find their plans by


def whole_spec(rows: np.ndarray, fs: float | None) -> Spec:
    """The spec of a signal that is all at hand."""
    rate = fs if fs is None or type(fs) in (int, float) else number("the sample rate fs", fs, above=0)
    return _shared_spec(rate, rows.shape[1:], working_dtype(rows.dtype), length=len(rows))


def run_whole(stage: Stage, given: Spec, rows: np.ndarray) -> np.ndarray:
    """All the output of a fresh `stage`, opened for `given`, as one array."""
    spec, count = stage.spec, len(rows)

    def checked(start: int, stop: int) -> np.ndarray:
        chunk = in_dtype(rows[start:stop], given.dtype)
        if not stage.takes_gaps:
            require_finite(chunk, start=start)
        return chunk

    expected, row_bytes = spec.most_rows(count) + _SPARE_ROWS, spec.width * spec.dtype.itemsize
    fits_in_memory("the output", expected * row_bytes, "use block.stream() on chunks, or ask for fewer rows or columns")
    batch = max(1, min(stage.batch, BATCH_VALUES // max(1, given.width)))
    if count <= batch:
        return stage.flush(checked(0, count), count)
    result, filled = spec.empty(expected), 0

    def in_place(wanted: int) -> np.ndarray:
        stage.allocate = spec.empty  # only the first array of a call can lie in the result
        return result[filled : filled + wanted] if filled + wanted <= len(result) else spec.empty(wanted)

    for start in range(0, count + batch, batch):
        if start < count:
            stage.allocate = in_place
            piece = stage.process(checked(start, start + batch))
        else:
            stage.allocate = spec.empty
            if not filled:  # it gathers the whole signal first, so its own array will do
                result = spec.empty()  # frees the room that was made for its rows
                return stage.flush(given.empty(), count)
            piece = stage.flush(given.empty(), count)
        if filled + len(piece) > len(result):
            result = np.concatenate([result[:filled], spec.empty(filled + len(piece))])
        result[filled : filled + len(piece)] = piece  # free when the stage wrote there itself
        filled += len(piece)
    return result[:filled]
