"""The cliques that an elimination order makes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bnlang.planner.greedy import HOPELESS_WIDTH, Graph


@dataclass(frozen=True, eq=False)
class Triangulation:
    """When a variable is eliminated, its remaining neighbours are its sepset.

    The first of those to go is its parent in the elimination tree.
    """

    order: list[int]
    rank: dict[int, int]  # each variable's place in the order
    sepsets: dict[int, set[int]]
    parents: dict[int, int]
    sizes: Mapping[int, int]
    is_hopeless: bool  # then the last sepset holds all that is left, and the rest have none

    @cached_property
    def children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for child, parent in self.parents.items():
            children.setdefault(parent, []).append(child)
        return children

    @cached_property
    def swallowed_by(self) -> dict[int, int]:
        """For each variable whose clique is not maximal, a child whose clique contains it."""
        sepsets = self.sepsets
        return {
            parent: child
            for child, parent in self.parents.items()
            if len(sepsets[child]) > len(sepsets[parent])
        }

    @cached_property
    def entries(self) -> dict[int, int]:
        """The size of each maximal clique, by the variable whose elimination makes it."""
        size = self.sizes.__getitem__
        return {
            variable: size(variable) * math.prod(map(size, sepset))
            for variable, sepset in self.sepsets.items()
            if variable not in self.swallowed_by
        }

    @cached_property
    def table_entries(self) -> int:
        return sum(self.entries.values())

    @property
    def treewidth(self) -> int:
        return max(map(len, self.sepsets.values()), default=0)


def triangulate(graph: Graph, order: list[int], sizes: Mapping[int, int]) -> Triangulation:
    rank = {variable: place for place, variable in enumerate(order)}
    inherited: dict[int, set[int]] = {}
    sepsets: dict[int, set[int]] = {}
    parents: dict[int, int] = {}
    for place, variable in enumerate(order):
        sepset = inherited.pop(variable, None) or set()
        sepset.discard(variable)
        sepset.update([other for other in graph[variable] if rank[other] > place])
        if len(sepset) > HOPELESS_WIDTH:
            sepsets[variable] = set(order[place + 1 :])
            parents = {child: parent for child, parent in parents.items() if parent in sepsets}
            return Triangulation(order, rank, sepsets, parents, sizes, is_hopeless=True)
        sepsets[variable] = sepset
        if sepset:
            parents[variable] = parent = min(sepset, key=rank.__getitem__)
            inherited.setdefault(parent, set()).update(sepset)
    return Triangulation(order, rank, sepsets, parents, sizes, is_hopeless=False)
