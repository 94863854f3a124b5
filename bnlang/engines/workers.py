"""Runs units of work on this machine's cores or, within `on_cluster`, on a Dask cluster.

The work and its units are the same either way, and so are the answers.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from bnlang.diagnostics import Error
from bnlang.engines.threads import core_count, in_parallel

Unit = TypeVar("Unit")
Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 30

_client: ContextVar[Any] = ContextVar("client", default=None)


def is_on_cluster() -> bool:
    return _client.get() is not None


@contextmanager
def on_cluster(scheduler: Any) -> Iterator[None]:
    """`scheduler` is an address, a Dask client, or None for this machine alone."""
    if scheduler is None:
        yield
        return
    client = _connected(scheduler) if isinstance(scheduler, str) else scheduler
    if not hasattr(client, "submit") or not hasattr(client, "nthreads"):
        raise Error("scheduler must be a Dask scheduler's address, or a Dask client")
    token = _client.set(client)
    try:
        _wait_for_a_worker(client)
        yield
    finally:
        _client.reset(token)
        if client is not scheduler:
            client.close()


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        hint = 'install the cluster extra: pip install ".[cluster]" in a clone of bnlang'
        raise Error("a scheduler needs Dask, which is not installed", hint=hint) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "start one with `dask scheduler`, and give the address that it prints"
        raise Error(f"cannot reach a Dask scheduler at {address}", None, hint, str(error)) from None


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        hint = "start one with `dask worker ADDRESS`"
        raise Error("the Dask scheduler has no workers", hint=hint) from None


@contextmanager
def spread(
    work: Callable[[Unit], Outcome],
) -> Iterator[Callable[[Iterable[Unit]], list[Outcome]]]:
    """Gives a function from units to their outcomes, in order. `work` is sent to a worker once."""
    client = _client.get()
    if client is None:
        yield partial(in_parallel, work)
        return
    # As a task, and not as scattered data, it is made again if its worker is lost.
    sent = client.submit(_Sealed(work), pure=False)

    def run_all(units: Iterable[Unit]) -> list[Outcome]:
        return _gathered(client, [client.submit(_apply, sent, unit, pure=False) for unit in units])

    yield run_all


def streamed(
    work: Callable[[Unit], Outcome], units: Iterable[Unit], one_at_a_time: bool = False
) -> Iterator[Outcome]:
    """The outcomes in order, with only a few held at once.

    `one_at_a_time` is for units that each take this machine's whole memory budget.
    """
    client = _client.get()
    if client is None and one_at_a_time:
        yield from map(work, units)
        return
    window = 2 * (sum(client.nthreads().values()) or 1 if client else core_count())
    pending = iter(units)
    with spread(work) as run_all:
        while some := list(itertools.islice(pending, window)):
            yield from run_all(some)


def held(work: Callable[[Unit], Outcome], units: Iterable[Unit]) -> list[Any]:
    """The outcomes, or on a cluster, handles that stand for them in the units of later work."""
    client = _client.get()
    if client is None:
        return list(streamed(work, units))
    sent = client.submit(_Sealed(work), pure=False)
    return [client.submit(_apply, sent, unit, pure=False) for unit in units]


class _Sealed:
    """Keeps Dask from looking through a large object for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __call__(self) -> Any:
        return self.content


def _apply(work: Callable[[Unit], Outcome], unit: Unit) -> Outcome:
    return work(unit)


def _gathered(client: Any, futures: list[Any]) -> list[Any]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    def outcome(future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=_WORKER_SECONDS)
            except TimeoutError:
                _wait_for_a_worker(client)

    try:
        return list(map(outcome, futures))
    except (KilledWorker, CancelledError, OSError) as error:
        raise Error("the cluster could not finish the work", None, None, str(error)) from None
