"""The search for an elimination order with few table entries."""

from collections.abc import Iterable, Mapping
from random import Random

from bnlang.network import Scope
from bnlang.planner.greedy import (
    RULES,
    Graph,
    Rule,
    greedy_order,
    interaction_graph,
    peel_simplicial,
)
from bnlang.planner.improvement import improve_region
from bnlang.planner.triangulation import Triangulation, triangulate

# Effort is counted, not timed, so that a search repeats. The rates are typical measured ones.
_SECONDS_PER_ENTRY = 2e-9
_SECONDS_PER_EDGE = 4e-6
_OUT_OF_REACH = 2**62  # entries; no search brings this many within a budget
_MOST_RESTARTS = 12  # in a row that find nothing better
_RESTART_SHARE = 0.1  # local improvement gains more than restarts do


def search_order(
    scopes: Iterable[Scope],
    sizes: Mapping[int, int],
    last: frozenset[int],
    most_seconds: float,
    uses: int = 1,
    start: list[int] | None = None,
) -> Triangulation:
    """Search for about as long as `uses` runs on the best order would take, or `most_seconds`.

    The variables of `last` go after all others. `start` is an order to improve on.
    """
    graph = interaction_graph(scopes)
    core = {variable: set(around) for variable, around in graph.items()}
    order = peel_simplicial(core, last)
    if core:
        if start is None:
            first = greedy_order(core, sizes, last, RULES[0], None)
        else:
            first = [variable for variable in start if variable in core]
        search = _Search(core, triangulate(core, first, sizes), last, most_seconds, uses)
        if start is None:
            search.restart()
        order += search.improved().order
    return triangulate(graph, order, sizes)


class _Search:
    def __init__(
        self, graph: Graph, best: Triangulation, last: frozenset[int], most: float, uses: int
    ) -> None:
        self.graph, self.best, self.last = graph, best, last
        self.most_seconds, self.uses = most, uses
        self.random = Random(0)
        self.spent = self.greedy_seconds = _seconds(sum(map(len, best.sepsets.values())))

    def allowance(self) -> float:
        entries = self.best.table_entries
        if entries > _OUT_OF_REACH:
            return 0
        return min(self.most_seconds, entries * _SECONDS_PER_ENTRY * self.uses)

    def restart(self) -> None:
        """The other greedy rules as they are, and then all of them with noise."""
        for rule in RULES[1:]:
            if self.spent < self.allowance():
                self._try_greedy(rule, None)
        while self.spent < self.allowance() * _RESTART_SHARE:
            self._try_greedy(self.random.choice(RULES), self.random)

    def improved(self) -> Triangulation:
        """Improve the best order until it is stuck, and then fresh ones in their turn."""
        current, failures, fruitless_restarts = self.best, 0, 0
        while self.spent < self.allowance() and fruitless_restarts < _MOST_RESTARTS:
            better, edges = improve_region(self.graph, current, self.last, self.random)
            self.spent += _seconds(edges)
            current, failures = better, failures + 1 if better is current else 0
            if current.table_entries < self.best.table_entries:
                self.best, fruitless_restarts = current, 0
            if failures > len(self.graph):
                current = self._try_greedy(self.random.choice(RULES[:2]), self.random)
                failures, fruitless_restarts = 0, fruitless_restarts + 1
        return self.best

    def _try_greedy(self, rule: Rule, noise: Random | None) -> Triangulation:
        order = greedy_order(self.graph, self.best.sizes, self.last, rule, noise)
        candidate = triangulate(self.graph, order, self.best.sizes)
        self.best = min(self.best, candidate, key=lambda found: found.table_entries)
        self.spent += self.greedy_seconds
        return candidate


def _seconds(edges: int) -> float:
    return (edges + 10) * _SECONDS_PER_EDGE
