"""Gibbs sampling, in blocks where zeros or near-zeros tie variables together.

If every factor with a zero lies within one block, the possible states are a product over the
blocks. Each can then be reached from each other in one sweep, so the chain is regular.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnlang.diagnostics import BudgetExceeded
from bnlang.diagnostics.wording import magnitude
from bnlang.engines.approximate.choice import table_allowance
from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.gates import without_small_gates
from bnlang.engines.approximate.program import Counter, Tables, as_rows, last_axis
from bnlang.engines.approximate.proposal import Proposal, Site, core_and_tail, log_product
from bnlang.engines.approximate.tally import (
    FIRST_ROUND,
    GROUPS,
    NO_SAMPLES,
    Tally,
    Unit,
    blocks,
    scaled_weights,
)
from bnlang.engines.exact.cliques import log_marginal
from bnlang.engines.problem import NoWeight, Problem
from bnlang.engines.request import Request
from bnlang.kernels.sampling import gibbs_sweeps
from bnlang.network import Factor, Scope
from bnlang.network.graph import connected_parts
from bnlang.planner.cost import Cost
from bnlang.planner.options import Options
from bnlang.planner.ordering import search_order
from bnlang.planner.triangulation import Triangulation

DEFAULT_BURN_IN = 200
_NEAR_ZERO = math.log(0.02)  # against a table's largest entry
_SPARE_WORK = 30  # how many times dearer than single sites the blocks of near-zeros may be
_SECONDS_PER_ENTRY = 3e-8
_ORDER_SECONDS = 0.2


def tied_scopes(factors: Sequence[Factor], log_ratio: float = -math.inf) -> list[Scope]:
    """Of the factors, in logs, with an entry that is zero or that far below their largest."""
    return [f.scope for f in factors if f.scope and f.table.min() <= f.table.max() + log_ratio]


def burn_in_of(options: Options, seconds_per_sweep: float, budget: Cost) -> int:
    sweeps = DEFAULT_BURN_IN if options.burn_in is None else options.burn_in
    seconds = (sweeps + (options.thin or 1)) * (options.chains or GROUPS) * seconds_per_sweep
    if seconds > budget.seconds:
        raise BudgetExceeded(
            f"the chains would spend about {seconds:.3g} s before their first sample, "
            f"past the budget of {budget.seconds:g} s",
            hint="raise time, lower chains, burn_in or thin, or try method = importance",
        )
    return sweeps


class GibbsSampler:
    """The chain runs on the variables that evidence bears on. Those below are drawn from them."""

    method = "gibbs"
    first_round = FIRST_ROUND

    def __init__(self, problem: Problem, request: Request, options: Options, budget: Cost) -> None:
        core, tail = core_and_tail(problem, request)
        read = {*request.targets, *(v for site in tail for v in site.tables[0].scope)}
        core = without_small_gates(core, problem, request.network, read)
        found, parts = _blocks(core, problem, budget)
        self.sizes = np.array([problem.sizes[variable] for variable in found.order], np.int64)
        self.tail = Drawer(Proposal(tail), problem.sizes, given=found.order)
        self.counter = Counter(problem, request.wanted, self.tail.rows)
        self.bounds = np.cumsum([0, *map(len, parts)])
        tables = Tables(self.tail.rows)
        sites, entries = _block_sites(core, parts, found, problem, tables)
        self.sites = as_rows(sites, 5)
        self.tables, self.axes, self.numbers = tables.arrays()
        self.chains, self.thin = options.chains or GROUPS, options.thin or 1
        sweep = (entries + 1) * _SECONDS_PER_ENTRY
        self.burn_in = burn_in_of(options, sweep, budget)
        self.seconds_per_sample = sweep * self.thin + self.tail.seconds_per_particle

    def __call__(self, unit: Unit) -> tuple[Tally, Any]:
        tally, rng = NO_SAMPLES, unit.rng()
        program = (self.bounds, self.sites, self.tables, self.axes, self.numbers.copy())

        def advance(count: int, sweeps_each: int) -> Any:
            states = self.tail.blank(count)
            if len(state) and not gibbs_sweeps(*program, state, sweeps_each, states, rng):
                raise NoWeight
            return states

        # Starts are scattered evenly, so that chains which cannot mix are seen to disagree.
        state = rng.integers(self.sizes) if unit.state is None else unit.state.copy()
        if unit.state is None:
            advance(1, self.burn_in)
        for count in blocks(unit.count, self.tail.block):
            states = advance(count, self.thin)
            found, weights = scaled_weights(self.tail.draw(states, rng))
            tally = tally.plus(found._replace(counts=self.counter.count(states, weights)))
        return tally, state


def _blocks(
    core: list[Factor], problem: Problem, budget: Cost
) -> tuple[Triangulation, list[list[int]]]:
    """The blocks, each in its order of elimination."""
    variables = list(dict.fromkeys(variable for factor in core for variable in factor.scope))
    allowance = table_allowance(budget)
    for log_ratio in (_NEAR_ZERO, -math.inf):
        parts = connected_parts([*tied_scopes(core, log_ratio), *((v,) for v in variables)])
        block_of = {variable: place for place, part in enumerate(parts) for variable in part}
        within = [
            tuple(variable for variable in factor.scope if block_of[variable] == block)
            for factor in core
            for block in {block_of[variable] for variable in factor.scope}
        ]
        found = search_order(within, problem.sizes, frozenset(), _ORDER_SECONDS, uses=1000)
        single_sites = sum(problem.sizes[variable] for variable in variables)
        is_needed = log_ratio == -math.inf or len(parts) == 1
        if found.table_entries <= (
            allowance if is_needed else min(allowance, _SPARE_WORK * single_sites)
        ):
            return found, [sorted(part, key=found.rank.__getitem__) for part in parts]
    raise BudgetExceeded(
        "gibbs cannot be sure to reach every state: zeros tie variables into blocks whose tables "
        f"have {magnitude(found.table_entries)} entries",
        hint="use method = importance or, if the zeros are those of wide gates, collapsed_gibbs",
    )


def _block_sites(
    core: list[Factor],
    parts: list[list[int]],
    found: Triangulation,
    problem: Problem,
    tables: Tables,
) -> tuple[list[list[int]], int]:
    """Bucket elimination within each block. Also returns the entries that a sweep works out."""
    block_of = {variable: place for place, part in enumerate(parts) for variable in part}
    buckets: dict[int, list[Factor]] = {variable: [] for variable in block_of}
    varying = set()  # the buckets that depend on the state outside their block
    for factor in core:
        for block in (touched := {block_of[variable] for variable in factor.scope}):
            first = min(
                (v for v in factor.scope if block_of[v] == block), key=found.rank.__getitem__
            )
            buckets[first].append(last_axis(factor, first))
            varying.update([first] * (len(touched) > 1))
    sites, entries = [], 0
    for variable in (variable for part in parts for variable in part):
        inputs, message = buckets[variable], -1
        sepset = tuple(sorted(found.sepsets[variable], key=found.rank.__getitem__, reverse=True))
        shape = [problem.sizes[member] for member in sepset]
        if variable not in varying:  # worked out once, here
            inputs = [log_product(inputs, (*sepset, variable), problem)]
            sums = log_marginal(inputs[0].table, inputs[0].scope, sepset)
        elif sepset:
            sums = np.zeros(shape)
            message = tables.describe(tables.store(sums), (-1, *sepset), (1, *shape))
            varying.add(sepset[-1])
        if sepset:
            buckets[sepset[-1]].append(Factor(sepset, sums))
        entries += problem.sizes[variable] * (1 + math.prod(shape) * (message >= 0))
        sites.append(tables.add_site(Site(variable, inputs, []), message=message))
    return sites, entries
