"""Predicts the time and memory of a schedule from its sizes alone."""

from typing import NamedTuple

from bnlang.diagnostics.wording import byte_size, duration
from bnlang.planner.schedule import Schedule

# Rates measured on a current server core. They are fixed, so that a plan repeats.
SECONDS_PER_STEP = 8e-6
_SECONDS_PER_ENTRY_MOVED = 2e-9
_SECONDS_PER_PRODUCT = 1e-10
_SECONDS_PER_COMPARISON = 1.5e-9  # maximising has no BLAS
_BYTES_PER_ENTRY = 8


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{byte_size(self.peak_bytes)} and {duration(self.seconds)}"

    def fits(self, budget: "Cost") -> bool:
        return self.seconds <= budget.seconds and self.peak_bytes <= budget.peak_bytes


def last_reads(schedule: Schedule, keep_all: bool) -> list[int]:
    """For each slot, the step after which its table may be dropped; -1 for never."""
    last = [-1] * len(schedule.scopes)
    if not keep_all:
        for place, step in enumerate(schedule.steps):
            last[step.left] = last[step.right] = place
        for slot in (schedule.root, *schedule.outputs):
            last[slot] = -1
    return last


def cost_of(schedule: Schedule, keep_all: bool) -> Cost:
    """`keep_all` holds every table to the end, as tracing back the best states needs."""
    entries, last = schedule.entries, last_reads(schedule, keep_all)
    held = [0] * len(entries)  # the model's own tables are there already
    live = peak = moved = products = comparisons = 0
    for place, (left, right, out, layout, maximises) in enumerate(schedule.steps):
        touched = entries[left] + entries[right] + entries[out]
        peak = max(peak, live + touched)  # each operand may be copied into its layout
        held[out] = entries[out]
        live += (
            held[out] - held[left] * (last[left] == place) - held[right] * (last[right] == place)
        )
        moved += touched
        products += layout.products
        comparisons += layout.products * maximises
    seconds = (
        len(schedule.steps) * SECONDS_PER_STEP
        + moved * _SECONDS_PER_ENTRY_MOVED
        + products * _SECONDS_PER_PRODUCT
        + comparisons * _SECONDS_PER_COMPARISON
    )
    return Cost(seconds, peak * _BYTES_PER_ENTRY)


def least_cost(clique_entries: list[int]) -> Cost:
    """A floor under the time of any schedule on these cliques, and the size of the largest."""
    products = min(sum(clique_entries), 10**300)
    return Cost(products * _SECONDS_PER_PRODUCT, max(clique_entries, default=0) * _BYTES_PER_ENTRY)
