"""Cuts a network down to what one question needs, before anything is planned."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlang.network import Array, Factor, Network, Scope
from bnlang.network.graph import ancestors, trails
from bnlang.network.questions import Finding
from bnlang.planner.task import Task

Domain = tuple[int, ...]  # the states that a variable can still take


class NoWeight(Exception):
    """Every joint state has weight zero."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Factors cut down to the states that are still possible.

    A variable with one state left is in no scope. Conditional factors come parents first, and
    one whose variable has lost a state may no longer sum to 1.
    """

    factors: list[Factor]
    full_sizes: Sequence[int]
    domains: Mapping[int, Domain]  # of the variables that have lost a state

    def domain(self, variable: int) -> Sequence[int]:
        return self.domains.get(variable) or range(self.full_sizes[variable])

    @cached_property
    def sizes(self) -> dict[int, int]:
        """The states left to each variable that is in some scope."""
        return {v: size for scope, table, _ in self.factors for v, size in zip(scope, table.shape)}

    def free(self, scope: Iterable[int]) -> Scope:
        sizes = self.sizes
        return tuple([variable for variable in scope if variable in sizes])

    def task(
        self, wanted: Iterable[Scope] = (), maximised: Scope = (), linked: Iterable[int] = ()
    ) -> Task:
        return Task(
            tuple([factor.scope for factor in self.factors]),
            tuple(self.sizes.items()),
            tuple(map(self.free, wanted)),
            self._with_functions(self.free(maximised)),
            frozenset(self.free(linked)),
        )

    def _with_functions(self, maximised: Scope) -> frozenset[int]:
        """A variable that the maximised ones determine has one term in its sum: the largest."""
        known = set(maximised)
        for scope, table, is_conditional in self.factors if known else ():
            is_next = is_conditional and scope[-1] not in known and known.issuperset(scope[:-1])
            if is_next and np.count_nonzero(table, axis=-1).max() <= 1:
                known.add(scope[-1])
        return frozenset(known)

    def cut(self, factor: Factor) -> Factor:
        """Another factor of the network, over the states that are left."""
        return _cut(factor, self.domains)

    def fixed(self, places: Mapping[int, int]) -> "Problem":
        """One slice: each of these variables at that place in its domain."""
        if not places:
            return self
        chosen = {variable: (place,) for variable, place in places.items()}
        factors = [
            f if chosen.keys().isdisjoint(f.scope) else _cut(f, chosen) for f in self.factors
        ]
        domains = {v: (self.domain(v)[place],) for v, place in places.items()}
        return Problem(factors, self.full_sizes, {**self.domains, **domains})

    def split(self, targets: Iterable[int]) -> tuple["Problem", "Problem"]:
        """The part linked to `targets`, and of the rest the factors that could make it weigh zero.

        The rest scales every answer alike, so all that matters is whether it is possible.
        """
        reached = trails([factor.scope for factor in self.factors], targets)
        near: list[Factor] = []
        apart: list[Factor] = []
        for factor in self.factors:
            (near if factor.scope and factor.scope[0] in reached else apart).append(factor)
        with_zeros = [factor for factor in apart if not factor.table.all()]
        return replace(self, factors=near), replace(self, factors=with_zeros)


def reduce_network(
    network: Network, findings: Sequence[Finding], targets: Iterable[int]
) -> Problem:
    """Drop barren variables, absorb the findings, and remove the states that zeros rule out."""
    relevant = ancestors(network, [*targets, *(finding.variable for finding in findings)])
    conditionals = network.conditionals
    factors = [conditionals[variable] for variable in relevant if variable in conditionals]
    factors += network.potentials
    sizes = network.sizes
    domains: dict[int, Domain] = {v: (0,) for v in relevant if sizes[v] == 1}
    for _, variable, weights in findings:
        listed = weights.tolist()
        allowed = domains.get(variable, range(len(listed)))
        domains[variable] = domain = tuple([state for state in allowed if listed[state]])
        if not domain:
            raise NoWeight
        if any(listed[state] != 1 for state in domain):
            factors.append(Factor((variable,), weights))
    cutter = _Cutter(domains)
    cutter.propagate_zeros(factors)
    return Problem([cutter.cut(factor) for factor in factors], sizes, domains)


class _Cutter:
    """Cuts tables to the current domains, once for all the factors that share a table."""

    def __init__(self, domains: dict[int, Domain]) -> None:
        self.domains = domains
        self._tables: dict[tuple[object, ...], Array] = {}
        self._supports: dict[tuple[object, ...], list[Domain]] = {}

    def cut(self, factor: Factor) -> Factor:
        domains = tuple(map(self.domains.get, factor.scope))
        if not any(domains):
            return factor
        key = (id(factor.table), domains)
        if key not in self._tables:
            self._tables[key] = _cut_table(factor.table, domains)
        return _with_table(factor, domains, self._tables[key])

    def propagate_zeros(self, factors: list[Factor]) -> None:
        """Arc consistency: a state goes if some factor is zero wherever it holds."""
        tables = {id(factor.table): factor.table for factor in factors}
        is_positive = {key: table.all() for key, table in tables.items()}
        with_zeros = [factor for factor in factors if not is_positive[id(factor.table)]]
        watchers: dict[int, list[int]] = {}
        for place, factor in enumerate(with_zeros):
            for variable in factor.scope:
                watchers.setdefault(variable, []).append(place)
        queue = deque(range(len(with_zeros)))
        queued = set(queue)
        while queue:
            place = queue.popleft()
            for variable in self._narrow(with_zeros[place]):
                stale = [other for other in watchers[variable] if other not in queued]
                queue.extend(stale)
                queued.update(stale)
            queued.discard(place)

    def _narrow(self, factor: Factor) -> list[int]:
        """Remove the states that `factor` rules out. Returns the variables that lost one."""
        domains = tuple(map(self.domains.get, factor.scope))
        key = (id(factor.table), domains)
        if key not in self._supports:
            self._supports[key] = _supported_states(factor.table, domains)
        narrowed = []
        supports = self._supports[key]
        for variable, size, before, after in zip(
            factor.scope, factor.table.shape, domains, supports
        ):
            if len(after) < (len(before) if before else size):
                self.domains[variable] = after
                narrowed.append(variable)
        return narrowed


def _supported_states(table: Array, domains: Sequence[Domain | None]) -> list[Domain]:
    possible = table != 0
    for axis, domain in enumerate(domains):
        if domain:
            possible = possible.take(domain, axis)
    supports = []
    for domain in domains:
        by_state = possible.reshape(len(possible), -1)
        places = by_state.any(axis=1).nonzero()[0].tolist()
        supports.append(tuple([domain[place] for place in places] if domain else places))
        possible = possible.any(axis=0)
    if not possible:
        raise NoWeight
    return supports


def _cut(factor: Factor, domains: Mapping[int, Domain]) -> Factor:
    kept = tuple(map(domains.get, factor.scope))
    return _with_table(factor, kept, _cut_table(factor.table, kept))


def _cut_table(table: Array, domains: Sequence[Domain | None]) -> Array:
    table = table[(*(d[0] if d and len(d) == 1 else slice(None) for d in domains), ...)]
    for axis, domain in enumerate(d for d in domains if not d or len(d) > 1):
        if domain:
            table = table.take(domain, axis)
    return table


def _with_table(factor: Factor, domains: Sequence[Domain | None], table: Array) -> Factor:
    scope = tuple([v for v, domain in zip(factor.scope, domains) if not domain or len(domain) > 1])
    return Factor(scope, table, factor.is_conditional and scope[-1:] == factor.scope[-1:])
