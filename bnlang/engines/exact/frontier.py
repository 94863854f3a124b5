"""The best states of some variables, where summing the others out first would take huge tables.

That is so for a gate with many causes. Here the steps of a plain sum run in their own order, and
each table holds every choice of the eliminated states that no other choice beats in all its
entries (Mauá and de Campos, 2012).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlang.engines.exact.keys import Keys, Scored, TooManyChoices, first_of, tie_margin
from bnlang.engines.exact.passes import starting_tables
from bnlang.engines.problem import Problem
from bnlang.network import Array, Factor, Scope
from bnlang.planner.cost import Cost
from bnlang.planner.schedule import Schedule

_LEFT, _RIGHT = -1, -2  # stand in a scope for the axis of choices
_SECONDS_PER_ENTRY = 1e-8
_BYTES_PER_ENTRY = 32


class _Frontier(NamedTuple):
    """`logs` has the axes (*asked, choice, *summed), and `keys` has (*asked, choice)."""

    asked: Scope
    summed: Scope
    logs: Array
    keys: NDArray[Any]


def best_on_frontier(
    problem: Problem, schedule: Schedule, keys: Keys, top: int, budget: Cost
) -> list[Scored]:
    search = _Search(problem, keys, top, budget)
    slots = {}
    tables = starting_tables(problem, schedule)
    for slot in (*range(len(problem.factors)), *schedule.units):
        slots[slot] = search.start(Factor(schedule.scopes[slot], tables[slot].logs()))
    for step in schedule.upward:
        kept = schedule.scopes[step.out]
        slots[step.out] = search.join(slots.pop(step.left), slots.pop(step.right), kept)
    root = slots[schedule.root]
    fixed = keys.of_fixed(problem)
    found = [(-float(w), fixed + key) for w, key in zip(root.logs, root.keys) if w > -math.inf]
    return first_of(found, top, tie_margin(root.logs.max()))


class _Search:
    def __init__(self, problem: Problem, keys: Keys, top: int, budget: Cost) -> None:
        self.problem, self.keys, self.top = problem, keys, top
        self.sizes = problem.sizes
        self.entries_left = budget.seconds / _SECONDS_PER_ENTRY
        self.most_entries = budget.peak_bytes / _BYTES_PER_ENTRY

    def start(self, factor: Factor) -> _Frontier:
        asked, summed = self._kinds(factor.scope)
        logs = factor.aligned((*asked, _LEFT, *summed))
        return _Frontier(asked, summed, logs, np.zeros(logs.shape[: len(asked) + 1], object))

    def join(self, left: _Frontier, right: _Frontier, kept: Scope) -> _Frontier:
        asked, summed = self._kinds(kept)
        chosen, inner = self._kinds(tuple(v for v in left.asked + left.summed if v not in kept))
        head = (*asked, *chosen, _LEFT, _RIGHT)
        sides = ((left, _LEFT), (right, _RIGHT))
        logs = [
            Factor((*f.asked, a, *f.summed), f.logs).aligned(head + summed + inner)
            for f, a in sides
        ]
        self._spend(math.prod(map(max, logs[0].shape, logs[1].shape)))
        keys = sum(Factor((*f.asked, axis), f.keys).aligned(head) for f, axis in sides)
        for variable in chosen:
            digits = np.array(self.keys.of_states(self.problem, variable), object)
            keys = keys + Factor((variable,), digits).aligned(head)
        outer_shape, inner_shape = ([self.sizes[v] for v in scope] for scope in (asked, summed))
        keys = np.reshape(keys, (math.prod(outer_shape), -1))
        products = (logs[0] + logs[1]).reshape(*keys.shape, math.prod(inner_shape), -1)
        best_logs, best_keys = self._unbeaten(np.logaddexp2.reduce(products, axis=-1), keys)
        best_logs = best_logs.reshape(*outer_shape, -1, *inner_shape)
        return _Frontier(asked, summed, best_logs, best_keys.reshape(*outer_shape, -1))

    def _unbeaten(self, logs: Array, keys: NDArray[Any]) -> tuple[Array, NDArray[Any]]:
        """Of `logs[group, choice, entry]`, the choices that fewer than `top` others beat."""
        groups, choices, _ = logs.shape
        self._spend(logs.size * choices)
        rows = np.arange(groups)[:, None]
        by_key = keys.argsort(axis=1)
        logs, keys = logs[rows, by_key], keys[rows, by_key]
        is_possible = logs > -np.inf
        margin = tie_margin(float(logs.min(where=is_possible, initial=0)))
        mine, theirs = logs[:, :, None], logs[:, None]
        is_heavier = ((theirs > mine + margin) | ~is_possible[:, :, None]).all(axis=-1)
        wins_a_tie = (theirs >= mine - margin).all(axis=-1) & np.tri(choices, k=-1, dtype=bool)
        stays = ((is_heavier | wins_a_tie).sum(axis=-1) < self.top) & is_possible.any(axis=-1)
        order = (~stays).argsort(axis=1, kind="stable")[:, : max(1, stays.sum(axis=1).max())]
        return np.where(stays[..., None], logs, -np.inf)[rows, order], keys[rows, order]

    def _kinds(self, scope: Scope) -> tuple[Scope, Scope]:
        asked = tuple(variable for variable in scope if variable in self.keys.shifts)
        return asked, tuple(variable for variable in scope if variable not in self.keys.shifts)

    def _spend(self, entries: int) -> None:
        self.entries_left -= entries
        if self.entries_left < 0 or entries > self.most_entries:
            raise TooManyChoices
