"""Spreads large work over the cores. NumPy and the kernels release the interpreter lock."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

Unit = TypeVar("Unit")
Outcome = TypeVar("Outcome")


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel(work: Callable[[Unit], Outcome], units: Iterable[Unit]) -> list[Outcome]:
    """The outcomes in the order of the units. No thread outlives the call."""
    units = list(units)
    if min(len(units), core_count()) < 2:
        return [work(unit) for unit in units]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(core_count())
    try:
        return list(pool.map(work, units))
    finally:
        pool.shutdown(cancel_futures=True)


def shares(count: int) -> list[slice]:
    """`range(count)`, cut into one part for each core."""
    step = -(-count // core_count())
    return [slice(start, start + step) for start in range(0, count, step)]
