"""What a reader finds in a file, before any of it is checked."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import CompileError, Span, counted, suggest
from bnlang.formats.snippets import Snippet, shown
from bnlang.network import Array


class Node(NamedTuple):
    """The declaration of a variable."""

    name: str
    states: tuple[str, ...]
    span: Span | None

    def position(self, state: str, span: Span | None) -> int:
        if state not in self.states:
            hint = suggest(state, self.states, "states")
            raise CompileError(f"{self.name} has no state {state}", span, hint)
        return self.states.index(state)

    def indexed(self, index: str, span: Span | None) -> int:
        """The position of a state that a file gives by its index."""
        if not re.fullmatch("[0-9]{1,9}", index) or int(index) >= len(self.states):
            hint = f"its indices run from 0 to {len(self.states) - 1}"
            raise CompileError(
                f"{self.name} has no state with the index {shown(index)}", span, hint
            )
        return int(index)


class Table(NamedTuple):
    """A variable's probabilities, with axes (row, state), and the place of each row.

    There is a row for each combination of the parents' states, the last parent changing fastest.
    A noisy-max gate has instead a row for each state of each parent, and then one for its leak.
    """

    rows: Array
    locate: Callable[[int], Span | None]


class Family(NamedTuple):
    """A variable and its parents, all of them known."""

    child: Node
    parents: tuple[Node, ...]
    span: Span | None

    @property
    def parent_sizes(self) -> list[int]:
        return [len(parent.states) for parent in self.parents]

    @property
    def row_count(self) -> int:
        return math.prod(self.parent_sizes)

    @property
    def title(self) -> str:
        return f"the table of {self.child.name}"

    def row_of(self, positions: Sequence[int]) -> int:
        """The row for these states of the parents."""
        row = 0
        for parent, position in zip(self.parents, positions):
            row = row * len(parent.states) + position
        return row

    def describe_row(self, row: int) -> str:
        """`A = x, B = y`."""
        positions = np.unravel_index(row, self.parent_sizes)
        return ", ".join(f"{p.name} = {p.states[i]}" for p, i in zip(self.parents, positions))

    def missing_table(self, hint: str | None = None) -> CompileError:
        message = f"the table of probabilities of {self.child.name} is missing or empty"
        return CompileError(message, self.span, hint)

    def missing_row(self, given: Collection[int]) -> CompileError:
        first = next(row for row in range(self.row_count) if row not in given)
        message = f"{self.title} is missing the row for {self.describe_row(first)}"
        hint = f"it has {len(given):,} of its {counted(self.row_count, 'row')}"
        return CompileError(message, self.span, hint)

    def repeated_row(self, row: int, span: Span) -> CompileError:
        which = f" for {self.describe_row(row)}" if self.parents else ""
        return CompileError(f"{self.title} has a second row{which}", span)

    def listed_table(self, numbers: Snippet | None, *, child_slowest: bool = False) -> Table:
        """The table given as one list of numbers."""
        if numbers is None or not (values := numbers.numbers(self.title)).size:
            raise self.missing_table()
        width, count = len(self.child.states), self.row_count
        if values.size != width * count:
            found = f"{self.title} has {counted(values.size, 'number')}"
            hint = f"it needs {counted(count, 'row')} of {counted(width, 'state')}"
            raise CompileError(f"{found}, not {width * count:,}", numbers.words(0).span, hint)
        if child_slowest:
            return Table(values.reshape(width, count).T, lambda row: numbers.words(row).span)
        return Table(values.reshape(-1, width), lambda row: numbers.words(row * width, width).span)

    def certain_table(self, outcomes: Sequence[str], span: Span) -> Table:
        """The table given as one resulting state for each row."""
        if len(outcomes) != self.row_count:
            found = f"{self.title} lists {counted(len(outcomes), 'state')}"
            raise CompileError(f"{found}, but has {counted(self.row_count, 'row')}", span)
        position = {state: self.child.position(state, span) for state in dict.fromkeys(outcomes)}
        rows = np.zeros((len(outcomes), len(self.child.states)))
        rows[np.arange(len(outcomes)), [position[state] for state in outcomes]] = 1
        return Table(rows, lambda row: span)


class Definition(NamedTuple):
    """A variable's parents, and how to read its table once their states are known."""

    child: str
    parents: Sequence[str]
    span: Span | None
    read_table: Callable[[Family], Table]
    is_gate: bool = False  # a noisy-max, whose first state is the strongest


def unsupported(name: str, kind: str, span: Span, hint: str | None = None) -> CompileError:
    """The refusal of a node that a discrete Bayesian network has no place for."""
    article = "an" if kind[:1] in tuple("aeio") else "a"
    hint = hint or "bnlang reads networks of discrete chance nodes only"
    return CompileError(f"{name} is {article} {kind} node, which bnlang cannot hold", span, hint)
