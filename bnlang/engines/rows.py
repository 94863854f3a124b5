"""Draws unweighted rows from a model, with or without evidence."""

import math

import numpy as np

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.approximate.choice import table_allowance
from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.pilots import pilot_unit
from bnlang.engines.approximate.search import bounding_proposal
from bnlang.engines.approximate.tally import Unit, blocks
from bnlang.engines.problem import reduce_network
from bnlang.engines.request import Request
from bnlang.kernels.arrays import States
from bnlang.planner.cost import Cost

_CELLS_IN_A_UNIT = 1 << 23  # from 4 MB on, NumPy asks for huge pages, which are cheaper to touch
_PILOT_SECONDS = 0.5
_LEAST_KEPT = 10  # of a pilot's particles, to judge how long the rest will take


class RowDrawer:
    """Every row is an exact draw. Where the junction tree fits, each comes straight from it.

    Elsewhere a particle is kept with the chance of its weight against the mini-buckets' bound.
    """

    def __init__(self, request: Request, budget: Cost, count: int, seed: int) -> None:
        network, self.count, self.seed = request.network, count, seed
        problem = reduce_network(network, request.findings, network.visible)
        proposal, self.keeps_all = bounding_proposal(problem, request, table_allowance(budget))
        self.drawer = Drawer(proposal._replace(log_scale=0.0), problem.sizes)
        self.kind = np.uint8 if max(network.sizes) <= 256 else np.uint32
        # A variable with one state left is in no row of the drawer: any row does, times nothing.
        self.rows = np.array([self.drawer.rows.get(v, 0) for v in network.visible])
        self.narrowed = [
            (place, np.array(problem.domains[variable], self.kind))
            for place, variable in enumerate(network.visible)
            if variable in problem.domains
        ]
        if not self.keeps_all:
            self._require_time(budget)

    def units(self) -> list[Unit]:
        size = max(self.drawer.block, _CELLS_IN_A_UNIT // len(self.rows), 16_384)
        return [Unit((self.seed, place), n) for place, n in enumerate(blocks(self.count, size))]

    def __call__(self, unit: Unit) -> States:
        """The state of each visible variable, with one column for each row drawn."""
        rng, done = unit.rng(), 0
        drawn = np.empty((len(self.rows), unit.count), self.kind)
        while done < unit.count and self.drawer.rows:
            block = self.drawer.block
            states = self.drawer.blank(min(block, unit.count - done) if self.keeps_all else block)
            log_weights = self.drawer.draw(states, rng)
            if not self.keeps_all:
                states = states[:, rng.random(block) < np.exp(log_weights)][:, : unit.count - done]
            drawn[:, done : done + states.shape[1]] = states[self.rows]
            done += states.shape[1]
        for place, domain in self.narrowed:
            drawn[place] = domain[drawn[place]] if len(domain) > 1 else domain[0]
        return drawn

    def _require_time(self, budget: Cost) -> None:
        rng, kept, tried = pilot_unit(self.seed).rng(), 0.0, 0
        while kept < _LEAST_KEPT and tried * self.drawer.seconds_per_particle < _PILOT_SECONDS:
            kept += np.exp(self.drawer.draw(self.drawer.blank(self.drawer.block), rng)).sum()
            tried += self.drawer.block
        rejected = self.count * (tried / kept - 1) if kept else math.inf
        if rejected * self.drawer.seconds_per_particle > budget.seconds:
            raise BudgetExceeded(
                "the junction tree does not fit, and without it too few particles agree with the "
                f"evidence: {kept:.2g} of {tried:,}",
                hint="raise time or memory, or draw fewer rows",
            )
