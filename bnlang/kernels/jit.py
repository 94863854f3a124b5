"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Within a kernel, `int` keeps the width and sign of its argument. These two change them.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)

# No fastmath: it would reorder sums and drop the handling of infinities.
_SETTINGS = {"nogil": True, "error_model": "numpy"}


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Compiling takes seconds, so front ends get to say why. A kernel in the cache is no event."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            logging.getLogger("bnlang").info("compiling kernels: later runs will not wait for this")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile on the first call, and keep the machine code on disk where a folder allows it."""
    try:
        return cast(Function, numba.njit(cache=True, **_SETTINGS)(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(Function, numba.njit(**_SETTINGS)(function))


def inlined(function: Function) -> Function:
    """A part of a kernel. A call that passes arrays would cost more than its body."""
    return cast(Function, numba.njit(inline="always", **_SETTINGS)(function))
