"""What a picture is about: a model, its evidence, and the part of it to show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnlang.api.drawing import dot
from bnlang.api.drawing.cards import Mark
from bnlang.api.drawing.graphviz import CUT_HINT
from bnlang.api.lowering import intervened
from bnlang.compiler import Program
from bnlang.diagnostics import BudgetExceeded, counted
from bnlang.network import Network, Scope
from bnlang.network.full_table import visible_parents
from bnlang.network.questions import Marginals

MOST_NODES, MOST_LINKS = 600, 1500


@dataclass(frozen=True, eq=False)
class Scene:
    program: Program
    question: Marginals  # holds the findings, and the network with each `do` applied
    given: str  # the evidence in words
    centres: Scope  # none for the whole model
    depth: int

    @property
    def network(self) -> Network:
        return self.question.network

    @cached_property
    def intervened(self) -> list[int]:
        return intervened(self.network, self.program.network)

    @cached_property
    def marks(self) -> dict[int, Mark]:
        network = self.network
        words: dict[int, str] = {}
        for _, variable, weights in self.question.findings:
            if network.variables[variable].is_helper:
                for member in visible_parents(network, variable):
                    words.setdefault(member, "in a condition")
            elif np.count_nonzero(weights) == 1:
                words[variable] = "observed"
            elif words.get(variable) != "observed":
                words[variable] = "restricted" if np.isin(weights, (0, 1)).all() else "likelihood"
        if self.question.jeffrey:
            words[self.question.jeffrey.variable] = "jeffrey"
        marks = {variable: Mark(word, dot.OBSERVED) for variable, word in words.items()}
        for variable in self.intervened:
            word = f"do, {words[variable]}" if variable in words else "do"
            marks[variable] = Mark(word, dot.INTERVENED)
        return marks


def within(groups: Iterable[Sequence[int]], centres: Iterable[int], depth: int) -> set[int]:
    """The nodes at most `depth` steps from `centres`, where a step stays inside one group."""
    groups_of: dict[int, list[Sequence[int]]] = {}
    for group in groups:
        for node in group:
            groups_of.setdefault(node, []).append(group)
    reached = frontier = set(centres)
    for _ in range(depth):
        near = {other for node in frontier for g in groups_of.get(node, ()) for other in g}
        if not (frontier := near - reached):
            break
        reached.update(frontier)
    return reached


def require_room(counts: Mapping[str, tuple[int, int]]) -> None:
    """`counts` has, for each kind of thing in the picture, how many there are and the limit."""
    for noun, (count, limit) in counts.items():
        if count > limit:
            message = f"{counted(count, noun)} are too many to draw: the limit is {limit:,}"
            raise BudgetExceeded(message, hint=CUT_HINT)
