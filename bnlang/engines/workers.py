"""Runs units of work on this machine's cores or, within `on_cluster`, on a Dask cluster.

The work and its units are the same either way, and so are the answers.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from bnlang.engines.threads import in_parallel

Unit = TypeVar("Unit")
Outcome = TypeVar("Outcome")

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def spread(
    work: Callable[[Unit], Outcome],
) -> Iterator[Callable[[Iterable[Unit]], list[Outcome]]]:
    """Gives a function from units to their outcomes, in order."""
    yield partial(in_parallel, work)
