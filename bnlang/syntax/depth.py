"""Room on Python's stack for the deepest nesting that the language allows.

A level with several operators costs dozens of frames, and Python allows 1,000. Its limit belongs
to the whole process, so it is raised only for work that has hit it, and is put back afterwards.
"""

import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")

_EXTRA_FRAMES = 10_000
_changing_limit = threading.RLock()
_is_last_try: ContextVar[bool] = ContextVar("is_last_try", default=False)


def with_room_to_nest(work: Callable[[], Result]) -> Result:
    """Do `work`; if it runs out of stack, do it again from the start with more."""
    try:
        return work()
    except RecursionError:
        if _is_last_try.get():
            raise
    with _changing_limit:
        limit, token = sys.getrecursionlimit(), _is_last_try.set(True)
        sys.setrecursionlimit(limit + _EXTRA_FRAMES)
        try:
            return work()
        finally:
            sys.setrecursionlimit(limit)
            _is_last_try.reset(token)


def is_last_try() -> bool:
    """Whether running out of stack now is the model's fault, and so an error to report."""
    return _is_last_try.get()
