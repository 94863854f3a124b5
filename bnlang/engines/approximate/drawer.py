"""Draws particles from a proposal, a block of them at a time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlang.engines.approximate.program import SECONDS_PER_LOOKUP, Tables, as_rows
from bnlang.engines.approximate.proposal import Proposal, Site
from bnlang.kernels import sampling
from bnlang.kernels.arrays import Ints, States
from bnlang.network import Array, Factor, Scope

_STATES_AT_ONCE = 1 << 21  # so that a block of particles stays in the cache
_SECONDS_PER_LOGARITHM = 8e-9
_WIDEST_SPAN = 600  # in nats, of the product of a site's tables, so that it stays a float
_MOST_STAGES = 40
_FEWEST_TO_RESAMPLE = 64
_UNEVEN = 0.4  # the share of effective particles below which they are resampled


class Drawer:
    """The caller sets the first rows of a block, which are those of `given`."""

    def __init__(
        self, proposal: Proposal, sizes: Mapping[int, int], given: Iterable[int] = ()
    ) -> None:
        sites = [site if len(site.tables) == 1 else _scaled(site) for site in proposal.sites]
        variables = [*given, *(site.variable for site in sites)]
        self.rows = {variable: row for row, variable in enumerate(variables)}
        self.log_scale = proposal.log_scale
        self.kind = np.uint8 if max(sizes.values(), default=0) <= 256 else np.uint32
        self.block = min(4096, max(32, _STATES_AT_ONCE // (len(variables) + 1)))
        tables = Tables(self.rows)
        self.sites = as_rows(
            [tables.add_site(s, _cumulative if len(s.tables) == 1 else np.exp) for s in sites], 5
        )
        # The corrections of site i are the tables from `weights[i]` to `weights[i + 1]`.
        self.weights = np.cumsum([len(tables.tables), *(len(site.corrections) for site in sites)])
        for scope, table, _ in (c for site in sites for c in site.corrections):
            tables.describe(tables.store(table), scope, table.shape)
        self.tables, self.axes, self.numbers = tables.arrays()
        mixed = [sizes[s.variable] * len(s.tables) for s in sites if len(s.tables) > 1]
        lookups = len(self.sites) + len(self.tables) + len(self.axes) / 4 + sum(mixed) / 2 + 1
        self.seconds_per_particle = (
            lookups * SECONDS_PER_LOOKUP + len(mixed) * _SECONDS_PER_LOGARITHM
        )

    def blank(self, count: int) -> States:
        return np.zeros((len(self.rows), count), self.kind)

    def draw(self, states: States, rng: Generator) -> Array:
        """Fill in `states`, and return each particle's log weight."""
        log_weights = np.full(states.shape[1], self.log_scale)
        self._draw_sites(0, len(self.sites), states, log_weights, rng)
        return log_weights

    def draw_resampling(self, states: States, rng: Generator) -> tuple[Array, Ints]:
        """As `draw`, but whenever the weights grow uneven, heavy particles replace light ones.

        So losses at many sites add up, and do not multiply (sequential Monte Carlo). Also returns
        the first particle that each descends from.
        """
        count = states.shape[1]
        log_weights, founders = np.full(count, self.log_scale), np.arange(count)
        for start, stop in self._stages():
            if start and count >= _FEWEST_TO_RESAMPLE:
                parents = _resampled(log_weights, rng)
                if parents is not None:
                    states[:start], founders = states[:start].take(parents, 1), founders[parents]
            self._draw_sites(start, stop, states, log_weights, rng)
        return log_weights, founders

    def _stages(self) -> Iterator[tuple[int, int]]:
        """Runs of sites, each of which ends with one that changes the weights."""
        ends = np.flatnonzero(np.diff(self.weights)[:-1]) + 1
        cuts = ends[::-1][:: len(ends) // _MOST_STAGES + 1][::-1]
        return pairwise([0, *cuts.tolist(), len(self.sites)])

    def _draw_sites(
        self, start: int, stop: int, states: States, log_weights: Array, rng: Generator
    ) -> None:
        shared = (self.axes, self.numbers, states, log_weights)
        sampling.draw(self.sites[start:stop], self.tables, *shared, rng)
        sampling.weigh(self.tables[self.weights[start] : self.weights[stop]], *shared)


def _resampled(log_weights: Array, rng: Generator) -> Ints | None:
    """Each new particle's parent, by systematic resampling; all then get the mean weight.

    None if the weights are even enough as they are.
    """
    top, count = log_weights.max(), len(log_weights)
    if top == -np.inf:
        return None
    weights = np.exp(log_weights - top)
    totals = weights.cumsum()
    if totals[-1] ** 2 > _UNEVEN * count * np.square(weights).sum():
        return None
    log_weights[:] = top + math.log(totals[-1] / count)
    parents: Ints = totals.searchsorted((np.arange(count) + 1 - rng.random()) / count * totals[-1])
    return parents


def _cumulative(logs: Array) -> Array:
    """Exactly 1 from the last possible state on, so that no impossible state is ever drawn."""
    sums = np.exp(logs).cumsum(axis=-1)
    totals = sums[..., -1:]
    shares: Array = np.divide(sums, totals, out=np.ones_like(sums), where=totals > 0)
    return shares


def _scaled(site: Site) -> Site:
    """The same site, with tables that can be multiplied out of logarithms.

    Each row peaks at 1 and has a floor. Corrections put back what that takes out.
    """
    floor, tables = -_WIDEST_SPAN / len(site.tables), []
    corrections: defaultdict[Scope, Any] = defaultdict(float)
    for scope, table, _ in site.corrections:
        corrections[scope] += table
    for scope, table, _ in site.tables:
        peaks = np.asarray(table.max(axis=-1))
        peaks = np.where(peaks > -np.inf, peaks, 0)
        shares = table - peaks[..., None]
        corrections[scope[:-1]] += peaks
        if (is_low := (shares < floor) & (shares > -np.inf)).any():
            corrections[scope] += np.where(is_low, shares - floor, 0)
            shares[is_low] = floor
        tables.append(Factor(scope, shares))
    summed = [Factor(scope, np.asarray(table)) for scope, table in corrections.items()]
    return Site(site.variable, tables, summed)
