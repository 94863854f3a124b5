"""How much time and memory a query may take."""

import math

from bnlang.planner.cost import Cost
from bnlang.planner.options import Options

DEFAULT_SECONDS = 30.0
DEFAULT_BYTES = 4_000_000_000
ALWAYS_FREE_BYTES = 100_000_000  # below this, the machine need not be asked


def budget_of(options: Options) -> Cost:
    return Cost(options.time or DEFAULT_SECONDS, options.memory or DEFAULT_BYTES)


def within_free_memory(budget: Cost) -> Cost:
    """The budget, cut down to what the machine has free.

    That is rounded down to a power of two, so that the plan does not change from run to run.
    """
    import psutil

    free = psutil.virtual_memory().available
    if free >= budget.peak_bytes:
        return budget
    return Cost(budget.seconds, max(ALWAYS_FREE_BYTES, 2 ** int(math.log2(free))))
