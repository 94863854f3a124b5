"""Samplers that weigh independent particles: they differ only in their proposal."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bnlang.engines.approximate.blind_spot import BlindSpot
from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.pilots import best_by_pilot, pilot_unit
from bnlang.engines.approximate.program import Counter
from bnlang.engines.approximate.proposal import (
    Proposal,
    core_and_tail,
    from_the_prior,
    in_logs,
)
from bnlang.engines.approximate.tally import (
    FIRST_ROUND,
    NO_SAMPLES,
    Tally,
    Unit,
    blocks,
    scaled_weights,
)
from bnlang.engines.problem import Problem
from bnlang.engines.request import Request
from bnlang.network import Factor, Scope
from bnlang.network.graph import ancestors
from bnlang.planner.cost import Cost
from bnlang.planner.ordering import search_order

_CROWD = 512  # particles; resampling among fewer gains little
_EVEN = 2.0  # in nats: no weight within this span can hide much
_GUIDE_BYTES = 1_000_000
_ORDER_SECONDS = 0.1


class WeightingSampler:
    chains = 0
    blind_spot: BlindSpot | None = None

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
    orders = [elimination_order(core, problem)]
    if not request.network.potentials:  # this one is likelihood weighting that looks ahead
        orders.append([factor.scope[-1] for factor in reversed(core) if factor.is_conditional])

    def sampler(proposal: Proposal) -> WeightingSampler:
        whole = proposal._replace(sites=proposal.sites + tail)
        return WeightingSampler("importance", problem, request.wanted, whole, resamples=True)

    # The prior is no candidate: where it misses a rare cause, its weights look perfectly even.
    return best_by_pilot(problem, core, orders, sampler, pilot_unit(seed), budget)


def fixed_sampler(
    method: str, proposal: Proposal, problem: Problem, request: Request, budget: Cost, seed: int
) -> WeightingSampler:
    """For a proposal that was not built from the evidence, and so may miss what explains it."""
    sampler = WeightingSampler(method, problem, request.wanted, proposal)
    weights = [weight.table for site in proposal.sites for weight in site.corrections]
    if sum(np.ptp(table[table > -np.inf]) for table in weights if table.max() > -np.inf) > _EVEN:
        modest = Cost(budget.seconds, min(budget.peak_bytes, _GUIDE_BYTES))
        guide = importance_sampler(problem, request, modest, seed).drawer
        sampler.blind_spot = BlindSpot(proposal, guide, pilot_unit(seed))
    return sampler


def elimination_order(
    factors: Sequence[Factor], problem: Problem, last: frozenset[int] = frozenset()
) -> list[int]:
    scopes = [factor.scope for factor in factors]
    return search_order(scopes, problem.sizes, last, _ORDER_SECONDS).order
