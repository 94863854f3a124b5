"""Lowers a tree of clusters to steps that each multiply two tables and sum out what is done with.

No whole clique is ever built. The downward pass is the derivative of the upward one, and so is
made of the same kind of step.
"""

import heapq
import math
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from bnlang.network import Scope
from bnlang.planner.clusters import Cluster
from bnlang.planner.layout import Layout, Shape, layout_of
from bnlang.planner.task import Task

_PARTNERS_TRIED = 12


class Step(NamedTuple):
    """Fills the slot `out` from two others. A variable that `out` lacks is in both."""

    left: int
    right: int
    out: int
    layout: Layout
    maximises: bool


class Schedule:
    """Numbered slots for tables, and the steps that fill them. The first hold the task's tables.

    After the upward steps, `root` holds the total weight. After the downward ones, `outputs` hold
    the wanted marginals, not normalised.
    """

    def __init__(self, task: Task, clusters: list[Cluster]) -> None:
        self.sizes = sizes = task.sizes
        self.scopes: list[Scope] = []
        self.shapes: list[Shape] = []
        self.entries: list[int] = []
        self.steps: list[Step] = []
        self.units: list[int] = []  # slots that start as tables of ones
        self.derivatives: dict[int, int] = {}  # of the total weight: a slot's downward message
        for scope in task.scopes:
            self._add_slot(scope, tuple([sizes[variable] for variable in scope]))
        for scope in task.probes:
            self._add_unit(scope)
        self.messages: list[int] = []  # the slot that each cluster sends up
        for cluster in clusters:
            pool = cluster.leaves + [self.messages[child] for child in cluster.children]
            maximises = bool(task.maximised) and task.maximised.issuperset(cluster.eliminated)
            self.messages.append(self._contract(pool, cluster, maximises))
        self.root = self.messages[-1]
        self.upward_count = len(self.steps)
        is_lone = len(task.wanted) < 2
        self.outputs = [self.root] * len(task.wanted) if is_lone else self._go_down(task.wanted)

    @property
    def upward(self) -> list[Step]:
        return self.steps[: self.upward_count]

    def _add_slot(self, scope: Scope, shape: Shape) -> int:
        self.scopes.append(scope)
        self.shapes.append(shape)
        self.entries.append(math.prod(shape))
        return len(self.scopes) - 1

    def _add_unit(self, scope: Scope) -> int:
        self.units.append(self._add_slot(scope, tuple([self.sizes[v] for v in scope])))
        return self.units[-1]

    def _add_step(self, left: int, right: int, kept: Container[int], maximises: bool) -> int:
        """Multiply two slots, and eliminate the variables they share that are not `kept`."""
        if self.entries[left] > self.entries[right]:
            left, right = right, left
        first, second = self.scopes[left], self.scopes[right]
        twins = tuple([first.index(v) if v in first else -1 for v in second])
        summed = tuple([v in first and v not in kept for v in second])
        layout = layout_of(self.shapes[left], self.shapes[right], twins, summed)
        both = first + second
        out = self._add_slot(tuple([both[axis] for axis in layout.out_axes]), layout.out_shape)
        self.steps.append(Step(left, right, out, layout, maximises))
        return out

    def _contract(self, pool: list[int], cluster: Cluster, maximises: bool) -> int:
        """The slot of a cluster's message, made from the slots of `pool`."""
        if len(pool) == 1 and not cluster.eliminated:
            return pool[0]
        held = [variable for slot in pool for variable in self.scopes[slot]]
        # A step sums only what both its tables have, so a lone variable gets a partner.
        if lone := [variable for variable in cluster.eliminated if held.count(variable) == 1]:
            scopes = [tuple([v for v in self.scopes[slot] if v in lone]) for slot in pool]
            pool = pool + [self._add_unit(scope) for scope in scopes if scope]
        if len(pool) == 2:
            return self._add_step(pool[0], pool[1], cluster.sepset, maximises)
        holders = Counter(held + lone)
        heap = sorted((self.entries[slot], slot) for slot in pool or [self._add_unit(())])
        while len(heap) > 1:
            first, second = self._pop_pair(heap, holders, cluster.sepset)
            shared = [v for v in self.scopes[first] if v in self.scopes[second]]
            holders.subtract(shared)
            kept = [v for v in shared if holders[v] > 1 or v in cluster.sepset]
            out = self._add_step(first, second, kept, maximises)
            heapq.heappush(heap, (self.entries[out], out))
        return heap[0][1]

    def _pop_pair(
        self, heap: list[tuple[int, int]], holders: Counter[int], sepset: Scope
    ) -> tuple[int, int]:
        """Among the smallest tables, the two that are cheapest to multiply."""
        smallest = [heapq.heappop(heap), heapq.heappop(heap)]
        if not heap or self.scopes[smallest[0][1]] == self.scopes[smallest[1][1]]:
            return smallest[0][1], smallest[1][1]
        smallest += [heapq.heappop(heap) for _ in range(min(len(heap), _PARTNERS_TRIED - 2))]

        def cost(pair: tuple[int, int]) -> float:
            shared = done = 1
            for variable in self.scopes[pair[0]]:
                if variable in self.scopes[pair[1]]:
                    shared *= self.sizes[variable]
                    if holders[variable] == 2 and variable not in sepset:
                        done *= self.sizes[variable]
            products = self.entries[pair[0]] * self.entries[pair[1]] // shared
            return products * (1 + 4 / done)  # writing a result costs more than a product

        pairs = ((a, b) for i, (_, a) in enumerate(smallest) for _, b in smallest[i + 1 :])
        best = min(pairs, key=cost)
        for entry in smallest:
            if entry[1] not in best:
                heapq.heappush(heap, entry)
        return best

    def _go_down(self, wanted: tuple[Scope, ...]) -> list[int]:
        """A table times the derivative by it is the belief over its scope."""
        reader = {slot: step for step in self.steps for slot in (step.left, step.right)}
        self.derivatives[self.root] = self._add_unit(())
        # An intermediate table is the better source: its derivative is needed further down anyway.
        price = [(size, True) for size in self.entries]
        for step in self.steps:
            price[step.out] = (self.entries[step.out], False)
        for slot, step in reader.items():
            if price[slot][1]:
                price[slot] = (self.entries[slot] + step.layout.products, True)
        source: dict[Scope, int] = {}
        for slot in sorted(reader, key=price.__getitem__, reverse=True):
            source.update(dict.fromkeys([(v,) for v in self.scopes[slot]], slot))
        source.update({self.scopes[u]: u for u in reversed(self.units) if len(self.scopes[u]) > 1})
        source[()] = self.root
        outputs = {}
        for scope in sorted(dict.fromkeys(wanted), key=lambda s: -self._read_at(source[s], reader)):
            slot = source[scope]
            outputs[scope] = self._add_step(slot, self._derivative(slot, reader), scope, False)
        return [outputs[scope] for scope in wanted]

    def _read_at(self, slot: int, reader: dict[int, Step]) -> int:
        """Later on the way up is sooner on the way down, and in that order tables die early."""
        return reader[slot].out if slot in reader else len(self.scopes)

    def _derivative(self, slot: int, reader: dict[int, Step]) -> int:
        path = [slot]
        while path[-1] not in self.derivatives:
            path.append(reader[path[-1]].out)
        for below in reversed(path[:-1]):
            step = reader[below]
            other = step.right if below == step.left else step.left
            above = self.derivatives[step.out]
            self.derivatives[below] = self._add_step(above, other, self.scopes[below], False)
        return self.derivatives[slot]
