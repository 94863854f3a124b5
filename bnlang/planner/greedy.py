"""Greedy elimination orders: min-fill, weighted min-fill, min-weight and min-neighbours."""

import heapq
import math
from collections.abc import Iterable, Mapping
from random import Random
from typing import Literal

from bnlang.network import Scope

Graph = dict[int, set[int]]
Rule = Literal["weighted_min_fill", "min_fill", "min_weight", "min_neighbours"]
RULES: tuple[Rule, ...] = ("weighted_min_fill", "min_fill", "min_weight", "min_neighbours")

# No table with this many axes can be built, and going on would take cubic time.
HOPELESS_WIDTH = 100
_SPREADS = (1.3, 2, 5, 20)  # the most that noise multiplies a score by


def interaction_graph(scopes: Iterable[Scope]) -> Graph:
    """Links the variables that share a scope: of a Bayesian network, the moral graph."""
    graph: Graph = {}
    for scope in scopes:
        for variable in scope:
            graph.setdefault(variable, set()).update(scope)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    return graph


def peel_simplicial(graph: Graph, last: frozenset[int]) -> list[int]:
    """Remove from `graph` the variables whose neighbours are all linked: that is never wrong."""
    order = []
    pending = list(reversed(graph))
    while pending:
        variable = pending.pop()
        around = graph.get(variable)
        if around is None or variable in last or len(around) > HOPELESS_WIDTH:
            continue
        if all(len(around & graph[other]) == len(around) - 1 for other in around):
            order.append(variable)
            for other in graph.pop(variable):
                graph[other].discard(variable)
                pending.append(other)
    return order


def greedy_order(
    graph: Graph, sizes: Mapping[int, int], last: frozenset[int], rule: Rule, noise: Random | None
) -> list[int]:
    """Always eliminate the variable that `rule` finds cheapest, those of `last` after all others.

    With `noise`, each variable's score is off by a random factor, which varies the order.
    """
    state = _Elimination(graph, sizes, rule)
    spread = noise.choice(_SPREADS) if noise else 1
    bias = {variable: spread ** noise.random() if noise else 1 for variable in graph}

    def priority(variable: int) -> tuple[bool, float, int]:
        return variable in last, state.score(variable) * bias[variable], variable

    current = {variable: priority(variable) for variable in graph}
    heap = sorted(current.values())
    order: list[int] = []
    while current:
        entry = heapq.heappop(heap)
        variable = entry[-1]
        if current.get(variable) is not entry:
            continue
        if len(state.graph[variable]) > HOPELESS_WIDTH:
            return order + sorted(current, key=current.__getitem__)
        del current[variable]
        order.append(variable)
        for other in state.eliminate(variable):
            current[other] = priority(other)
            heapq.heappush(heap, current[other])
    return order


class _Elimination:
    """A graph being eliminated, with each variable's fill kept up to date edge by edge.

    The fill of a variable sums weight[a] * weight[b] over its unlinked neighbours a and b.
    """

    def __init__(self, graph: Graph, sizes: Mapping[int, int], rule: Rule) -> None:
        self.rule = rule
        self.sizes = sizes
        self.weight = {v: sizes[v] if rule == "weighted_min_fill" else 1 for v in graph}
        self.graph: Graph = {variable: set() for variable in graph}
        self.fill = dict.fromkeys(graph, 0)
        self.weight_around = dict.fromkeys(graph, 0)
        self.log_entries = {variable: math.log(sizes[variable]) for variable in graph}
        for variable, around in graph.items():
            for other in around:
                if variable < other:
                    self._link(variable, other)

    def score(self, variable: int) -> float:
        fill = self.fill[variable]
        if fill == 0:
            return 0
        if self.rule == "min_weight":
            return math.exp(min(self.log_entries[variable], 700))
        if self.rule == "min_neighbours":
            return len(self.graph[variable])
        return fill + self.log_entries[variable] / 1000  # ties go to the smaller table

    def eliminate(self, variable: int) -> set[int]:
        """Link the variable's neighbours and remove it. Returns those whose score has changed."""
        graph, weight, weight_around = self.graph, self.weight, self.weight_around
        around = graph[variable]
        changed = set(around)
        if self.fill[variable]:
            for first in around:
                for second in around - graph[first]:
                    if first < second:
                        changed |= self._link(first, second)
        log_size = math.log(self.sizes[variable])
        for other in graph.pop(variable):
            graph[other].discard(variable)
            weight_around[other] -= weight[variable]
            outside = weight_around[other] + weight[other] - weight_around[variable]
            self.fill[other] -= weight[variable] * outside
            self.log_entries[other] -= log_size
        changed.discard(variable)
        return changed

    def _link(self, first: int, second: int) -> set[int]:
        """Add an edge. Returns the neighbours that its ends share."""
        graph, weight, fill = self.graph, self.weight, self.fill
        shared = graph[first] & graph[second]
        edge_weight, shared_weight = weight[first] * weight[second], 0
        for other in shared:
            fill[other] -= edge_weight
            shared_weight += weight[other]
        for end, new in ((first, second), (second, first)):
            fill[end] += weight[new] * (self.weight_around[end] - shared_weight)
            self.weight_around[end] += weight[new]
            self.log_entries[end] += math.log(self.sizes[new])
            graph[end].add(new)
        return shared
