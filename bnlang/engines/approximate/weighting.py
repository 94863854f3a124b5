"""Samplers that weigh independent particles: they differ only in their proposal."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from bnlang.engines.approximate.choice import table_allowance
from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.estimator import (
    FIRST_ROUND,
    NO_SAMPLES,
    Sampler,
    Tally,
    Unit,
    scaled_weights,
)
from bnlang.engines.approximate.minibuckets import MiniBuckets
from bnlang.engines.approximate.program import Counter
from bnlang.engines.approximate.proposal import (
    Proposal,
    core_and_tail,
    from_the_prior,
    in_logs,
)
from bnlang.engines.problem import Problem
from bnlang.engines.progress import report
from bnlang.engines.request import Request
from bnlang.network import Factor, Scope
from bnlang.network.graph import ancestors
from bnlang.planner.cost import Cost
from bnlang.planner.ordering import search_order

Candidate = TypeVar("Candidate", bound=Sampler)

_TABLE_SIZES = (1 << 17, 1 << 20, 1 << 23)  # entries of the proposals tried in turn
_PILOT_SAMPLES = 2048
_CROWD = 512  # particles; resampling among fewer gains little
_GOOD_ENOUGH = 0.3  # the share of a pilot's samples that are effective
_ORDER_SECONDS = 0.1


class WeightingSampler:
    chains = 0

    def __init__(
        self,
        method: str,
        problem: Problem,
        wanted: Sequence[Scope],
        proposal: Proposal,
        resamples: bool = False,
    ) -> None:
        self.method, self.resamples = method, resamples
        self.first_round = _CROWD if resamples else FIRST_ROUND
        self.drawer = Drawer(proposal, problem.sizes)
        self.counter = Counter(problem, wanted, self.drawer.rows)
        self.seconds_per_sample = (
            self.drawer.seconds_per_particle + self.counter.seconds_per_particle
        )

    def __call__(self, unit: Unit) -> tuple[Tally, Any]:
        tally, rng = NO_SAMPLES, unit.rng()
        for count in blocks(unit.count, self.drawer.block):
            states = self.drawer.blank(count)
            if self.resamples:
                found, weights = scaled_weights(*self.drawer.draw_resampling(states, rng))
            else:
                found, weights = scaled_weights(self.drawer.draw(states, rng))
            tally = tally.plus(found._replace(counts=self.counter.count(states, weights)))
        return tally, None


def blocks(count: int, size: int) -> list[int]:
    return [min(size, count - start) for start in range(0, count, size)]


def rejection_sampler(method: str, request: Request) -> WeightingSampler:
    """Draws every variable from its own table, and keeps the particles that fit the findings.

    A likelihood keeps a particle by the toss of a coin.
    """
    network, observed = request.network, [finding.variable for finding in request.findings]
    relevant = ancestors(network, [*request.targets, *observed])
    factors = [network.conditionals[variable] for variable in relevant]
    for coin, (_, variable, weights) in enumerate(request.findings, len(network.variables)):
        chances = weights / weights.max()
        factors.append(Factor((variable, coin), np.stack([1 - chances, chances], axis=1), True))
        factors.append(Factor((coin,), np.array([0, weights.max()])))
    problem = Problem(factors, network.sizes, {})
    proposal = from_the_prior(in_logs(factors))
    return WeightingSampler(method, problem, request.wanted, proposal)


def importance_sampler(
    problem: Problem, request: Request, budget: Cost, seed: int
) -> WeightingSampler:
    """Mini-buckets on the part that the evidence bears on, then the rest from their own tables."""
    core, tail = core_and_tail(problem, request)
    is_directed = not request.network.potentials
    orders = [elimination_order(core, problem)]
    if is_directed:  # this one is likelihood weighting that looks ahead
        orders.append([factor.scope[-1] for factor in reversed(core) if factor.is_conditional])

    def sampler(proposal: Proposal) -> WeightingSampler:
        whole = proposal._replace(sites=proposal.sites + tail)
        return WeightingSampler("importance", problem, request.wanted, whole, resamples=True)

    def candidates(entries: float) -> Iterator[WeightingSampler]:
        if entries <= _TABLE_SIZES[0] and is_directed:
            yield sampler(from_the_prior(core))
        for order in orders:
            yield sampler(MiniBuckets(problem, core, order, entries).matched())

    return best_by_pilot(candidates, pilot_unit(seed), budget)


def pilot_unit(seed: int, samples: int = _PILOT_SAMPLES) -> Unit:
    """A pilot's samples are its own, and are not used again."""
    return Unit((seed, 1 << 40), samples)


class _Trial(NamedTuple):
    sampler: Any
    effective_share: float
    log_total: float

    @property
    def worth(self) -> float:
        """Effective samples for each predicted second."""
        return float(self.effective_share / self.sampler.seconds_per_sample)


def best_by_pilot(
    candidates: Callable[[float], Iterator[Candidate]], pilot: Unit, budget: Cost
) -> Candidate:
    """Tries samplers with larger and larger tables, until a short run shows even weights."""
    most, tried = table_allowance(budget), []
    for entries in sorted({min(size, most) for size in _TABLE_SIZES}):
        for sampler in candidates(entries):
            report("building a proposal")
            tally, _ = sampler(pilot)
            log_total = tally.log_scale + np.log(tally.total) if tally.total else -np.inf
            tried.append(_Trial(sampler, tally.effective / tally.samples, log_total))
            # A proposal that misses heavy states can look even, but finds too little weight.
            plausible = max(trial.log_total for trial in tried) - 1
            tried = [max((t for t in tried if t.log_total >= plausible), key=lambda t: t.worth)]
            if tried[0].effective_share > 0.9:
                break
        if tried[0].effective_share > _GOOD_ENOUGH:
            break
    return cast(Candidate, tried[0].sampler)


def elimination_order(
    factors: Sequence[Factor], problem: Problem, last: frozenset[int] = frozenset()
) -> list[int]:
    scopes = [factor.scope for factor in factors]
    return search_order(scopes, problem.sizes, last, _ORDER_SECONDS).order
