"""The one way sigkit compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
# Numba compiles a kernel again for each literal that it is called with, but not for a NumPy scalar.
Whole = int | np.int64
Flag = bool | np.bool_


def kernel(function: Function) -> Function:
    """Compile `function` with Numba on first use: cached on disk, without the GIL.

    Sums may be reordered and fused, which is what lets dot products vectorise. NaN and
    infinity keep their meaning, and division by zero gives them instead of raising.

    The disk cache misses for closures and for kernels passed as arguments, and does not
    notice a change to a callee in another file: delete `__pycache__` after editing one.
    """
    compiled = numba.njit(nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        compiled.enable_caching()
    return cast(Function, compiled)
