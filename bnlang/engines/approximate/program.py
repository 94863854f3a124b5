"""Lays sites and tables out as the flat arrays that the sampling kernels read."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bnlang.engines.approximate.proposal import Site
from bnlang.engines.exact.passes import widened
from bnlang.engines.problem import Problem
from bnlang.kernels import sampling
from bnlang.kernels.arrays import Ints, States
from bnlang.network import Array, Factor, Scope

Conversion = Callable[[Array], Array]

SECONDS_PER_LOOKUP = 1.5e-9


class Tables:
    """Collects tables and their axes. Tables that share an array share its numbers."""

    def __init__(self, rows: Mapping[int, int]) -> None:
        self.rows = rows
        self.tables: list[tuple[int, int, int]] = []
        self.axes: list[tuple[int, int]] = []
        self.numbers: list[Array] = []
        self.length = 0
        self._offsets: dict[tuple[int, Conversion], tuple[int, Array]] = {}

    def describe(self, offset: int, scope: Scope, shape: Sequence[int]) -> int:
        """Add a table that starts at `offset`. Axes of `shape` past `scope` are left out."""
        first = len(self.axes)
        self.axes += [
            (self.rows.get(v, -1), math.prod(shape[i + 1 :])) for i, v in enumerate(scope)
        ]
        self.tables.append((offset, first, len(self.axes)))
        return len(self.tables) - 1

    def store(self, table: Array, convert: Conversion = np.asarray) -> int:
        key = (id(table), convert)
        if key not in self._offsets:
            self._offsets[key] = self.length, table  # holding the table keeps its id its own
            self.numbers.append(convert(table).ravel())
            self.length += table.size
        return self._offsets[key][0]

    def add_site(
        self, site: Site, convert: Conversion = np.asarray, message: int = -1
    ) -> list[int]:
        first = len(self.tables)
        for scope, table, _ in site.tables:
            self.describe(self.store(table, convert), scope[:-1], table.shape)
        size = site.tables[0].table.shape[-1]
        return [self.rows[site.variable], size, first, len(self.tables), message]

    def arrays(self) -> tuple[Ints, Ints, Array]:
        return as_rows(self.tables, 3), as_rows(self.axes, 2), np.concatenate([[], *self.numbers])


def as_rows(rows: Sequence[Sequence[int]], width: int) -> Ints:
    return np.array(rows, np.int64).reshape(-1, width)


class Counter:
    """Adds up the weight of particles in each state of each wanted scope."""

    def __init__(self, problem: Problem, wanted: Sequence[Scope], rows: Mapping[int, int]) -> None:
        tables, self.length = Tables(rows), 1  # the first count stays zero, for the lost states
        places: list[Ints] = [np.zeros(0, np.int64)]
        for scope in wanted:
            free = problem.free(scope)
            shape = [problem.sizes[variable] for variable in free]
            tables.describe(self.length, free, shape)
            own = np.arange(self.length, self.length + math.prod(shape)).reshape(shape)
            places.append(widened(problem, own, free, scope))
            self.length += own.size
        self.places = np.concatenate(places)
        self.tables, self.axes, _ = tables.arrays()
        self.seconds_per_particle = len(wanted) * SECONDS_PER_LOOKUP / 2

    def count(self, states: States, weights: Array) -> Array:
        counts = np.zeros(self.length)
        sampling.count_states(self.tables, self.axes, states, weights, counts)
        return counts[self.places]


def uncertain_entries(problem: Problem, wanted: Sequence[Scope]) -> Array:
    """1 for each wanted entry whose posterior the zeros have not settled as 0 or 1, else 0."""
    parts = [np.zeros(0)]
    for scope in wanted:
        free = problem.free(scope)
        shape = [problem.sizes[variable] for variable in free]
        parts.append(widened(problem, np.full(shape, float(math.prod(shape) > 1)), free, scope))
    return np.concatenate(parts)


def last_axis(factor: Factor, variable: int) -> Factor:
    scope = (*(other for other in factor.scope if other != variable), variable)
    return factor if scope == factor.scope else Factor(scope, factor.aligned(scope))
