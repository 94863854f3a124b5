"""Collapsed (Rao-Blackwellised) samplers: draw a cutset, and sum the rest out with a circuit."""

import copy
import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.approximate.choice import table_allowance
from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.gates import gates_among
from bnlang.engines.approximate.gibbs import burn_in_of, tied_scopes
from bnlang.engines.approximate.pilots import best_by_pilot, pilot_unit
from bnlang.engines.approximate.proposal import Proposal, Site, in_logs, inverse
from bnlang.engines.approximate.tally import (
    FIRST_ROUND,
    GROUPS,
    NO_SAMPLES,
    Tally,
    Unit,
    blocks,
    scaled_weights,
)
from bnlang.engines.approximate.weighting import elimination_order
from bnlang.engines.exact.batch import Batch
from bnlang.engines.exact.circuit import Circuit
from bnlang.engines.exact.template import template_of
from bnlang.engines.problem import NoWeight, Problem
from bnlang.engines.request import Request
from bnlang.kernels.arrays import Ints
from bnlang.network import Array
from bnlang.network.graph import connected_parts
from bnlang.planner.cost import Cost
from bnlang.planner.options import Options
from bnlang.planner.ordering import search_order
from bnlang.planner.plan import plan_task

_CHEAP = 3  # by default the rest may cost this many times the model's own tables
_PILOT_SAMPLES = 512


class _Collapsed:
    first_round = FIRST_ROUND

    def __init__(
        self, method: str, problem: Problem, request: Request, cutset: list[int], budget: Cost
    ) -> None:
        self.method, self.cutset = method, cutset
        template = template_of(replace(request, also_total=True), frozenset(cutset), frozenset())
        plan = plan_task(template.task(), "exact", Cost(budget.seconds / 100, budget.peak_bytes))
        if not plan.fits or plan.sliced:
            raise BudgetExceeded(
                f"each sample of {method} would sum out a part of treewidth {plan.treewidth}",
                hint="raise sampled, or use method = importance",
            )
        self.batch = Batch(Circuit(template, plan), cutset)
        self.domains = [np.array(problem.domain(variable)) for variable in cutset]

    def _tally(self, cases: Ints, log_chances: Array | None) -> Tally:
        """`log_chances` are those of drawing each case. A chain's cases weigh the same."""
        posteriors, log_totals = self.batch.run(cases)
        if log_chances is None and log_totals.min() == -np.inf:
            raise NoWeight
        log_weights = np.zeros(len(log_totals)) if log_chances is None else log_totals - log_chances
        tally, weights = scaled_weights(log_weights)
        return tally._replace(counts=np.einsum("ij,j->i", posteriors, weights))


class CollapsedWeighting(_Collapsed):
    chains = 0
    drawer: Drawer
    seconds_per_sample: float

    @classmethod
    def best(
        cls, problem: Problem, request: Request, options: Options, budget: Cost
    ) -> "CollapsedWeighting":
        """With the best of the proposals that draw the cutset first."""
        cutset = choose_cutset(problem, [[v] for v in problem.sizes], options.sampled, budget)
        plain = cls("collapsed_weighting", problem, request, cutset, budget)
        factors = in_logs(problem.factors)
        orders = [elimination_order(factors, problem, frozenset(cutset))]
        if not request.network.potentials:
            upwards = [factor.scope[-1] for factor in reversed(factors) if factor.is_conditional]
            orders.append(sorted(upwards, key=set(cutset).__contains__))

        def sampler_of(proposal: Proposal) -> CollapsedWeighting:
            return plain._drawing_from(proposal.sites[: len(cutset)], problem)

        affordable = int(budget.seconds / 100 / plain.batch.seconds_per_case) + 8
        pilot = pilot_unit(options.seed or 0, min(_PILOT_SAMPLES, affordable))
        return best_by_pilot(problem, factors, orders, sampler_of, pilot, budget)

    def _drawing_from(self, sites: list[Site], problem: Problem) -> "CollapsedWeighting":
        # With these corrections, a particle's weight is one over its chance.
        sites = [Site(v, tables, list(map(inverse, tables))) for v, tables, _ in sites]
        twin = copy.copy(self)
        twin.drawer = Drawer(Proposal(sites), problem.sizes)
        twin.seconds_per_sample = self.batch.seconds_per_case + twin.drawer.seconds_per_particle
        return twin

    def __call__(self, unit: Unit) -> tuple[Tally, Any]:
        tally, rng = NO_SAMPLES, unit.rng()
        for count in blocks(unit.count, self.batch.block):
            places = self.drawer.blank(count)
            log_weights = self.drawer.draw(places, rng)
            cases = [d[places[self.drawer.rows[v]]] for v, d in zip(self.cutset, self.domains)]
            log_chances = np.where(log_weights > -np.inf, -log_weights, np.inf)
            tally = tally.plus(
                self._tally(np.array(cases, np.int64).reshape(-1, count), log_chances)
            )
        return tally, None


class CollapsedGibbs(_Collapsed):
    """Of variables that zeros tie together, at most one is sampled. So the chain is regular."""

    def __init__(self, problem: Problem, request: Request, options: Options, budget: Cost) -> None:
        gates, factors = gates_among(in_logs(problem.factors), request.network)
        factors += [factor for gate in gates if not gate.is_leaky() for factor in gate.factors]
        summed = {helper for gate in gates if gate.is_leaky() for helper in gate.helpers}
        tied = [*tied_scopes(factors), *((v,) for v in problem.sizes if v not in summed)]
        cutset = choose_cutset(problem, connected_parts(tied), options.sampled, budget)
        super().__init__("collapsed_gibbs", problem, request, cutset, budget)
        self.chains, self.thin = options.chains or GROUPS, options.thin or 1
        runs = sum(problem.full_sizes[variable] for variable in cutset)
        sweep = runs * self.batch.seconds_per_lone_case
        self.burn_in = burn_in_of(options, sweep, budget) if len(cutset) > 1 else 0
        self.seconds_per_sample = sweep * self.thin + self.batch.seconds_per_case

    def __call__(self, unit: Unit) -> tuple[Tally, Any]:
        tally, rng = NO_SAMPLES, unit.rng()
        state = self._start(rng) if unit.state is None else unit.state
        for count in blocks(unit.count, self.batch.block):
            cases = self.batch.sweep(state, count, self.thin, rng)
            tally, state = tally.plus(self._tally(cases, None)), cases[:, -1]
        return tally, state

    def _start(self, rng: Generator) -> Ints:
        """Scattered possible states: with the others free, each variable alone decides."""
        state = np.array([rng.choice(domain) for domain in self.domains], np.int64)
        return self.batch.sweep(state, 1, self.burn_in + 1, rng)[:, 0]


def choose_cutset(
    problem: Problem, groups: list[list[int]], share: float | None, budget: Cost
) -> list[int]:
    """At most one variable of each group, those that narrow the rest most first.

    It is that `share` of the groups, or by default enough to make the rest cheap.
    """
    group_of = {variable: group for group in groups for variable in group}
    count = len(groups) if share is None else math.ceil(share * len(groups))
    own_entries = sum(factor.table.size for factor in problem.factors)
    cheap = min(_CHEAP * own_entries, table_allowance(budget))
    cutset: dict[int, None] = {}
    while len(cutset) < count:
        scopes = [tuple(v for v in f.scope if v not in cutset) for f in problem.factors]
        rest = search_order(scopes, problem.sizes, frozenset(), 0)
        if share is None and cutset and rest.table_entries <= cheap:
            break
        weight = Counter(variable for scope in scopes for variable in scope)
        for variable, entries in () if rest.is_hopeless else rest.entries.items():
            weight.update(dict.fromkeys((variable, *rest.sepsets[variable]), entries))
        wanted = min(count, len(cutset) + 1 + len(cutset) // 6)
        for variable, _ in weight.most_common():
            if variable in group_of and len(cutset) < wanted:
                cutset[variable] = None
                for tied in group_of[variable]:
                    del group_of[tied]
    return list(cutset)
