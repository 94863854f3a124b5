"""Search for the heaviest states, with guaranteed bounds on all that it leaves out."""

import math
import time
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.approximate.choice import table_allowance, tolerance_of
from bnlang.engines.approximate.minibuckets import MiniBuckets
from bnlang.engines.approximate.program import Counter, uncertain_entries
from bnlang.engines.approximate.proposal import Proposal, Site, core_and_tail
from bnlang.engines.approximate.weighting import elimination_order
from bnlang.engines.problem import NoWeight, Problem
from bnlang.engines.progress import report
from bnlang.engines.request import Beliefs, How, Quantity, Request
from bnlang.engines.wide import ARITHMETIC
from bnlang.kernels.arrays import States
from bnlang.network import Array, Factor
from bnlang.planner.cost import Cost
from bnlang.planner.options import Options

_FIRST_WIDTH, _WIDENING = 64, 4
_ROUNDING = 1e-11  # bounds are widened by this share, to hold in floating point too
_UNDERFLOW = 1e-300  # and by this much, for the states that are too light for a float
_MOST_TABLE_ENTRIES = 1 << 20


class Beam(NamedTuple):
    states: States  # (sites, kept)
    log_weights: Array
    log_left_out: float  # bounds the weight of all other states together
    log_best_left_out: float  # and of the heaviest among them


def beam_search(
    sites: Sequence[Site], log_scale: float, width: int, deadline: float = math.inf
) -> Beam | None:
    """Keeps the `width` partial states with the highest bounds at each site. None if time is up."""
    rows = {site.variable: row for row, site in enumerate(sites)}
    widest = max((site.tables[0].table.shape[-1] for site in sites), default=1)
    states: States = np.zeros((0, 1), np.uint8 if widest <= 256 else np.uint32)
    bounds, left_out, best_left_out = np.array([log_scale]), -math.inf, -math.inf

    def at(factor: Factor, axes: int) -> Array:
        entries: Array = factor.table[tuple(states[rows[v]] for v in factor.scope[:axes])]
        return entries

    for site in sites:
        if time.perf_counter() > deadline:
            return None
        bounds = bounds + sum(at(c, len(c.scope)) for c in site.corrections)
        grown = bounds[:, None] + sum(at(table, -1) for table in site.tables)
        kept: NDArray[np.intp] = np.flatnonzero(grown > -np.inf)
        if len(kept) > width:
            order = np.argpartition(-grown.flat[kept], width)
            dropped, kept = grown.flat[kept[order[width:]]], np.sort(kept[order[:width]])
            top = float(dropped.max())
            best_left_out = max(best_left_out, top)
            left_out = np.logaddexp(left_out, top + np.log(np.exp(dropped - top).sum()))
        parents, own = np.divmod(kept, grown.shape[1])
        states = np.concatenate([states.take(parents, axis=1), own.astype(states.dtype)[None]])
        bounds = grown.flat[kept]
    return Beam(states, bounds, float(left_out), best_left_out)


def bounding_proposal(problem: Problem, request: Request, entries: float) -> tuple[Proposal, bool]:
    """Also whether it is exact, as it is where the junction tree fits in `entries`."""
    core, tail = core_and_tail(problem, request)
    buckets = MiniBuckets(problem, core, elimination_order(core, problem), entries)
    sites, log_scale = buckets.bounding()
    return Proposal(sites + tail, log_scale), buckets.is_exact


def search(
    problem: Problem, request: Request, options: Options, budget: Cost, deadline: float
) -> Beliefs:
    """Searches again with a wider beam until the bounds are tight, or the budget is spent."""
    entries = min(table_allowance(budget), _MOST_TABLE_ENTRIES)
    (sites, log_scale), _ = bounding_proposal(problem, request, entries)
    counter = Counter(problem, request.wanted, {s.variable: row for row, s in enumerate(sites)})
    uncertain = uncertain_entries(problem, request.wanted)
    tolerance = tolerance_of(options)
    bytes_each = 3 * len(sites) + 48 * max(problem.sizes.values(), default=1)
    limits = {"samples": options.samples or math.inf, "memory": budget.peak_bytes // bytes_each + 1}
    width, found, stopped_by = _FIRST_WIDTH, None, "time"
    try:
        while beam := beam_search(sites, log_scale, int(min(width, *limits.values())), deadline):
            if len(beam.log_weights):
                found, gap = _bounded(beam, counter, uncertain, request, found)
                report("search", 1 - gap)
            elif beam.log_left_out == -math.inf:
                raise NoWeight
            reached = [name for name, limit in limits.items() if width >= limit]
            if (found and gap <= 2 * tolerance) or reached:
                stopped_by = "tolerance" if found and gap <= 2 * tolerance else reached[0]
                break
            width *= _WIDENING
    except KeyboardInterrupt:
        if found is None:
            raise
        stopped_by = "interrupt"
    if found is None:
        hint = "raise time or memory, or try method = importance"
        raise BudgetExceeded("search found no possible state within its budget", hint=hint)
    details = {**found.how.details, "stopped_by": stopped_by}
    return found._replace(how=found.how._replace(details=details))


def _bounded(
    beam: Beam, counter: Counter, uncertain: Array, request: Request, before: Beliefs | None
) -> tuple[Beliefs, float]:
    """The beliefs, with bounds no looser than before, and the share of weight not accounted for."""
    top = float(beam.log_weights.max())
    weights = np.exp(beam.log_weights - top)
    log_found = top + math.log(weights.sum())
    log_most = float(np.logaddexp(log_found, beam.log_left_out))
    gap = math.exp(beam.log_left_out - log_most)
    how = How("search", False, {"states": len(weights)})
    if not request.wanted:
        value, lower, upper = (
            ARITHMETIC.exp(Decimal(log))
            for log in (log_found, log_found - _ROUNDING, log_most + _ROUNDING)
        )
        return Beliefs(how, np.zeros(0), Quantity(value, bounds=(lower, upper))), gap
    values = np.minimum(counter.count(beam.states, weights / weights.sum()), 1)
    values = np.where(uncertain, values, values.round())
    least = (values - (values * (gap + _ROUNDING) + _UNDERFLOW) * uncertain).clip(0)
    most = np.minimum(least + (gap + 2 * (_ROUNDING * values + _UNDERFLOW)) * uncertain, 1)
    if before and before.bounds:
        least, most = np.maximum(least, before.bounds[0]), np.minimum(most, before.bounds[1])
    return Beliefs(how, values.clip(least, most), bounds=(least, most)), gap
