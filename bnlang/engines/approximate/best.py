"""The best states that a beam search finds, where the exact ones are out of reach."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.approximate.choice import table_allowance
from bnlang.engines.approximate.minibuckets import MiniBuckets
from bnlang.engines.approximate.proposal import in_logs
from bnlang.engines.approximate.search import Beam, beam_search
from bnlang.engines.approximate.weighting import elimination_order
from bnlang.engines.problem import NoWeight, Problem, reduce_network
from bnlang.engines.quantities import log_and_error
from bnlang.engines.request import Beliefs, How, Ranking, Request
from bnlang.network.matching import findings_of
from bnlang.planner.cost import Cost

_MOST_TABLE_ENTRIES = 1 << 22
_STATE_BYTES_PER_SECOND = 2e8  # of the time budget; the beam then takes about a tenth of it
_WIDEST = 20_000
_SPARE_CANDIDATES = 2  # where bounds rank them only roughly


def best_found(
    request: Request, top: int, budget: Cost, weigh: Callable[[Request, float], Beliefs]
) -> Ranking:
    """`weigh(request, seconds)` gives a total weight, exactly or as an estimate.

    The ranking's `bound` is at least the posterior of the true best, given that total.
    """
    problem = reduce_network(request.network, request.findings, request.targets)
    candidates, log_bound = _candidates(problem, request, top, budget)
    plain = replace(request, maximised=())
    whole = weigh(plain, budget.seconds / 3)
    log_whole, whole_error = log_and_error(whole)
    rows = []
    for states in candidates:
        findings = findings_of(request.network, dict(zip(request.maximised, states)))
        try:
            part = weigh(
                replace(plain, findings=plain.findings + findings),
                budget.seconds / 3 / len(candidates),
            )
        except NoWeight:
            continue
        log_part, part_error = log_and_error(part)
        rows.append((min(0.0, log_part - log_whole), math.hypot(whole_error, part_error), states))
    if not rows:
        hint = "raise time or memory, or ask about fewer variables"
        raise BudgetExceeded("search found no possible state within its budget", hint=hint)
    rows = sorted(rows, key=lambda row: (-row[0], row[2]))[:top]
    log_bound = min(0.0, max(log_bound - log_whole, rows[0][0]))
    details = {**whole.how.details, "bound": math.exp(log_bound), "log_bound": log_bound}
    errors = [error for _, error, _ in rows] if any(error for _, error, _ in rows) else []
    return Ranking(How("search", False, details), [(s, log_p) for log_p, _, s in rows], errors)


def _candidates(
    problem: Problem, request: Request, top: int, budget: Cost
) -> tuple[list[tuple[int, ...]], float]:
    """Promising states, and a bound on the log weight of the true best."""
    maximised, factors = problem.task((), request.maximised).maximised, in_logs(problem.factors)
    order = elimination_order(factors, problem, maximised)
    entries = min(table_allowance(budget), _MOST_TABLE_ENTRIES)
    sites, log_scale = MiniBuckets(problem, factors, order, entries).bounding(maximised)
    width = min(_WIDEST, budget.seconds * _STATE_BYTES_PER_SECOND / (len(sites) + 1) ** 2)

    def search(count: int, most: int) -> tuple[Beam, list[tuple[int, ...]]]:
        """Over the first `count` sites, with the asked states of its best `most`."""
        beam = beam_search(sites[:count], log_scale, max(int(width), 2 * top))
        assert beam is not None
        columns = beam.states[:, np.argsort(-beam.log_weights)[:most]].T.tolist()
        places = [dict(zip((site.variable for site in sites), column)) for column in columns]
        return beam, [
            tuple(problem.domain(v)[p.get(v, 0)] for v in request.maximised) for p in places
        ]

    is_complete = len(maximised) == len(sites)
    beam, candidates = search(len(maximised), top + _SPARE_CANDIDATES * (not is_complete))
    if not len(beam.log_weights) and beam.log_left_out == -math.inf:
        raise NoWeight
    if not is_complete:  # bounds can favour states that are impossible, but whole states are not
        candidates += search(len(sites), top)[1]
    log_bound = max(beam.log_best_left_out, float(beam.log_weights.max(initial=-np.inf)))
    return list(dict.fromkeys(candidates)), log_bound
