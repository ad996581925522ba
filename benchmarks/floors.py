"""Work that no way of doing a job can avoid. Each function returns `{name: work}`, for a `Case`'s floors."""

import numpy as np

from sigkit.core import fft

from .timing import Work

_SIDE, _TILE = 96, 16


def copy(*arrays: np.ndarray) -> dict[str, Work]:
    """Reading the first of `arrays`, and writing new ones like the others."""
    given, *made = arrays
    words = given.ravel().view(np.uint8)
    return {"memory copy": lambda: (words.max(), [np.full_like(array, 1) for array in made])}


def ffts(count: int, size: int, dtype: np.dtype, *, back: int = 0) -> dict[str, Work]:
    """`count` transforms of `size` values of `dtype` and `back` inverse ones, by the fastest FFT here, in the cache."""
    tile = min(_TILE, max(count, back))
    frames = np.ones((tile, size), dtype)
    forward, inverse = (fft.fft, fft.ifft) if frames.dtype.kind == "c" else (fft.rfft, fft.irfft)
    spectra, samples = forward(frames), frames.copy()

    def work() -> None:
        for _ in range(round(count / tile)):
            forward(frames, size, spectra)
        for _ in range(round(back / tile)):
            inverse(spectra, size, samples)

    return {"bare FFTs": work}


def operations(count: int, dtype: np.dtype) -> dict[str, Work]:
    """`count` multiply-adds at the pace of a matrix product, which a recursion cannot reach."""
    rows, repeats = max(1, count // _SIDE**2), 1 + count // (2 * _SIDE**3)
    left, right = np.ones((max(1, rows // repeats), _SIDE), dtype), np.ones((_SIDE, _SIDE), dtype)
    return {"operation count": lambda: [left @ right for _ in range(repeats)]}


def network(products: int, units: int, dtype: np.dtype) -> dict[str, Work]:
    """So many multiply-adds, and the `tanh` of so many units, all in the cache."""
    (multiply,), values = operations(products, dtype).values(), np.linspace(-2, 2, min(units, _SIDE**2), dtype=dtype)
    return {"products and tanh": lambda: (multiply(), [np.tanh(values) for _ in range(units // len(values))])}
