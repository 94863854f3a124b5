"""The junction tree: cliques, and on each edge its sepset."""

import math
import sys
from collections.abc import Iterator, Sequence

from bnlang.api.clique_tree import _SMALL_GATE
from bnlang.api.drawing import dot
from bnlang.api.drawing.cards import UNMARKED
from bnlang.api.drawing.drawing import Drawing
from bnlang.api.drawing.scene import MOST_NODES, Scene, require_room, within
from bnlang.api.lowering import helper_owners
from bnlang.diagnostics import BudgetExceeded, counted, listed
from bnlang.diagnostics.wording import magnitude
from bnlang.engines.exact.cliques import Skeleton, skeleton_of
from bnlang.network import Network, Scope
from bnlang.network.flattening import largest_full_table, without_helpers
from bnlang.planner.cost import Cost

_MOST_NAMES = 24
_CLIQUE = dot.Look(dot.PLAIN.accent, "#eef4fb", dot.PLAIN.accent, 1.2)
_SEPSET = f'style=filled, fillcolor="white", color="{dot.PLAIN.border}", margin="0.06,0.03"'


class CliquePicture:
    """The tree of the whole model, as `Model.clique_tree` has it. No table is built."""

    def __init__(self, scene: Scene) -> None:
        self.scene, network = scene, scene.network
        if not scene.centres:  # a clique seldom has ten variables to itself
            require_room({"variable": (len(network.visible), 10 * MOST_NODES)})
        if largest_full_table(network) <= _SMALL_GATE:
            network = without_helpers(network)
        self.network, self.tree = network, _skeleton(network)
        self.owners = helper_owners(network, range(len(network.variables)))
        self.marks = {scene.network.variables[v].name: mark for v, mark in scene.marks.items()}

    def drawing(self) -> Drawing:
        tree = self.tree
        edges = [edge for edge in enumerate(tree.parents[:-1]) if tree.sepset(*edge)]
        shown = self._shown(edges)
        require_room({"clique": (len(shown), MOST_NODES)})
        statements = [self._clique(place) for place in sorted(shown)]
        for child, parent in _from_the_middle([edge for edge in edges if shown.issuperset(edge)]):
            sepset = dot.table(self._names(tree.sepset(child, parent), dot.SMALL_SIZE, False))
            statements.append(f"s{child} [{_SEPSET}, label=<{sepset}>]")
            statements.append(f"c{parent} -> s{child} -> c{child} [dir=none]")
        statements.append("graph [ranksep=0.2]")
        picture = dot.graph(statements, self._caption(len(shown)), 2 * len(shown))
        return Drawing(picture, counted(len(shown), "clique"))

    def _shown(self, edges: list[tuple[int, int]]) -> set[int]:
        scene, cliques = self.scene, self.tree.cliques
        if not scene.centres:
            return set(range(len(cliques)))
        centres = {self.network.positions[scene.network.variables[v].name] for v in scene.centres}
        holders = (place for place, clique in enumerate(cliques) if centres.intersection(clique))
        return within(edges, holders, scene.depth)

    def _entries(self, clique: Scope) -> int:
        return math.prod(self.network.sizes[variable] for variable in clique)

    def _clique(self, place: int) -> str:
        clique = self.tree.cliques[place]
        size = dot.cell(
            f"{magnitude(self._entries(clique))} entries", dot.SMALL_SIZE, dot.FAINT_INK
        )
        rows = [*self._names(clique, dot.TEXT_SIZE, True), [size]]
        return dot.box(f"c{place}", dot.table(rows), _CLIQUE)

    def _names(self, scope: Scope, size: int, bold: bool) -> Iterator[list[str]]:
        names = [self.network.variables[v].name for v in scope if v not in self.owners]
        for name in names[:_MOST_NAMES]:
            word, look = self.marks.get(name, UNMARKED)
            label = f"{dot.shortened(name)} ({word})" if word else dot.shortened(name)
            yield [dot.cell(label, size, look.accent if word else dot.INK, bold)]
        if len(names) > _MOST_NAMES:
            yield [dot.cell(f"and {len(names) - _MOST_NAMES:,} more", size, dot.FAINT_INK)]
        if gates := list(dict.fromkeys(self.owners[v] for v in scope if v in self.owners)):
            yield [
                dot.cell(dot.shortened(f"within {listed(gates)}"), dot.SMALL_SIZE, dot.FAINT_INK)
            ]

    def _caption(self, shown: int) -> list[str]:
        cliques = self.tree.cliques
        entries, width = magnitude(sum(map(self._entries, cliques))), max(map(len, cliques)) - 1
        count = counted(len(cliques), "clique")
        caption = [
            f"Junction tree: {count}, treewidth {width}, {entries} entries.",
            "A rounded box is a clique, and a square one a sepset.",
        ]
        if self.owners:
            caption.append("A wide gate or sum is worked out in steps, over a chain of cliques.")
        if shown < len(cliques):
            caption.append(f"Showing {counted(shown, 'clique')}.")
        return caption


def _skeleton(network: Network) -> Skeleton:
    try:
        return skeleton_of(list(network.factors), network.sizes, Cost(math.inf, sys.maxsize**8))
    except BudgetExceeded:
        message = "the cliques of this model have too many variables to draw"
        raise BudgetExceeded(message, hint="draw the network itself, without --cliques") from None


def _from_the_middle(edges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The edges as (child, parent), hung from each tree's centre to keep the picture short."""
    neighbours: dict[int, set[int]] = {}
    for first, second in edges:
        neighbours.setdefault(first, set()).add(second)
        neighbours.setdefault(second, set()).add(first)
    leaves, hung = [node for node, near in neighbours.items() if len(near) == 1], []
    for leaf in leaves:
        for parent in neighbours.pop(leaf):
            hung.append((leaf, parent))
            neighbours[parent].remove(leaf)
            leaves += [parent] * (len(neighbours[parent]) == 1)
    return hung
