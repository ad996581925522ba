"""Calling a kernel that is chosen at run time from inside another.

A kernel passed as an argument misses Numba's disk cache, so it travels as the address of its C
entry point. Addresses hold for one process: they belong in settings, never in saved state.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic


@cache
def address(function: Any, result: type, *arguments: type | np.dtype) -> int:
    """Compile or load a kernel, and return its address. A dtype stands for a contiguous 1-D array of it."""
    types = (numba.from_dtype(kind)[::1] if isinstance(kind, np.dtype) else numba.typeof(kind()) for kind in arguments)
    compiled = function.get_compile_result(numba.typeof(result())(*types))
    return numba.types.CompileResultWAP(compiled).__wrapper_address__()


def _caller(result: Any) -> Any:
    @intrinsic
    def call(typing_context: Any, target: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = [builder.extract_value(values[1], i) for i in range(len(arguments))]
            kind = ir.FunctionType(context.get_value_type(result), [value.type for value in given])
            return builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

        return result(numba.intp, arguments), generate

    return call


#: `call_float(address, (a, b, ...))`, inside a kernel. The arguments must have the types given to `address`.
call_float = _caller(numba.float64)
call_int = _caller(numba.intp)
