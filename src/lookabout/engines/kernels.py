"""What the engines' Numba loops share."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    jit = partial(numba.njit, function, nogil=True, fastmath=True, error_model="numpy")
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # No folder may be written to, so each process compiles for itself.
        return cast(Function, jit())


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(context: Any, value: Any) -> Any:
    """The processor's population count of a uint64. Only for use in compiled functions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate
