"""Local improvement of an elimination order: triangulate a heavy region again, and compare."""

import heapq
import math
from random import Random

from bnlang.planner.greedy import RULES, Graph, greedy_order, interaction_graph
from bnlang.planner.triangulation import Triangulation, triangulate

_REGION_SIZES = (8, 12, 16, 32, 64, 128)


def improve_region(
    graph: Graph, current: Triangulation, last: frozenset[int], random: Random
) -> tuple[Triangulation, int]:
    """One try at a smaller triangulation. Also returns the work done, in edges looked at."""
    region = _heavy_region(current, last, random)
    inside = set(region)
    boundary = frozenset(current.sepsets[region[-1]])
    local = _local_graph(graph, current, inside, boundary)
    [rule] = random.choices(RULES, weights=(4, 4, 2, 1))
    free = greedy_order(local, current.sizes, frozenset(), rule, random)
    order = _ending_with(boundary, triangulate(local, free, current.sizes))
    before = triangulate(local, [*region, *boundary], current.sizes)
    after = triangulate(local, order, current.sizes)
    work = sum(map(len, after.sepsets.values()))
    if after.table_entries >= before.table_entries:
        return current, work
    # Whatever else goes before the region's top lies below the region or beside it.
    top = current.rank[region[-1]]
    earlier = [variable for variable in current.order[:top] if variable not in inside]
    spliced = earlier + order[: len(region)] + current.order[top + 1 :]
    return triangulate(graph, spliced, current.sizes), work + len(graph) // 4


def _heavy_region(current: Triangulation, last: frozenset[int], random: Random) -> list[int]:
    """A connected part of the elimination tree around a large clique, in elimination order."""
    [seed] = random.choices(list(current.entries), list(map(float, current.entries.values())))
    wanted = random.choice(_REGION_SIZES)
    region: set[int] = set()
    frontier = [(0.0, seed)]
    while frontier and len(region) < wanted:
        _, variable = heapq.heappop(frontier)
        region.add(variable)
        for other in (*current.children.get(variable, ()), current.parents.get(variable)):
            if other is not None and other not in region and (other in last) == (seed in last):
                weight = math.prod(map(current.sizes.__getitem__, current.sepsets[other]))
                heapq.heappush(frontier, (random.gauss(-math.log(weight), 2), other))
    return sorted(region, key=current.rank.__getitem__)


def _local_graph(
    graph: Graph, current: Triangulation, region: set[int], boundary: frozenset[int]
) -> Graph:
    """The region's own edges, with each sepset that joins it to the rest made complete."""
    below = (c for v in region for c in current.children.get(v, ()) if c not in region)
    local = interaction_graph([tuple(boundary), *(tuple(current.sepsets[c]) for c in below)])
    members = region | boundary
    for variable in members:
        local.setdefault(variable, set()).update(graph[variable] & members)
    return local


def _ending_with(clique: frozenset[int], triangulation: Triangulation) -> list[int]:
    """An order with no more fill than `triangulation`'s, in which `clique` comes last.

    Maximum cardinality search (Tarjan and Yannakakis, 1984), started from the clique.
    """
    filled = {variable: set(sepset) for variable, sepset in triangulation.sepsets.items()}
    for variable, sepset in triangulation.sepsets.items():
        for other in sepset:
            filled[other].add(variable)
    placed_around = {variable: len(filled) * (variable in clique) for variable in filled}
    backwards = []
    while placed_around:
        variable = max(placed_around, key=placed_around.__getitem__)
        del placed_around[variable]
        backwards.append(variable)
        for other in filled[variable] & placed_around.keys():
            placed_around[other] += 1
    return backwards[::-1]
