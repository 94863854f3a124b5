"""The grid on which a term is evaluated: one axis for each variable, one cell for each case."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bnlang.compiler.values.terms import Term, describe, slots_of
from bnlang.compiler.values.types import Codes, Mask, Type
from bnlang.diagnostics import CompileError, Span, listed, suggest
from bnlang.network import Array
from bnlang.syntax.spelling import spelt_state

EVERYWHERE: Mask = np.array(True)


class States(NamedTuple):
    codes: Codes
    type: Type


# Arrays broadcast over the grid. Their elements are numbers, or truth values.
Value: TypeAlias = States | NDArray[Any]


class BadCell(CompileError):
    """A term makes no sense in some cell of the grid, though it may in others."""


def every_state(of: Type) -> States:
    return States(np.arange(of.size), of)


def size_of(domain: Value) -> int:
    return len(domain.codes if isinstance(domain, States) else domain)


def is_truth(value: Value) -> bool:
    return value.type.is_bool if isinstance(value, States) else value.dtype == np.bool_


def state_hint(text: str, of: Type) -> str:
    if of.is_bool:
        return "the states are true and false"
    if isinstance(of.members, range):
        return f"the states are {of.members[0]}..{of.members[-1]}"
    states = [spelt_state(state) for state in of.states]
    if of.edges or of.is_numeric:
        return f"the states are {listed(states)}"
    return suggest(spelt_state(text), states, "states")


class Grid:
    """`domains` holds the values that each slot can take, and `scope` the slot of each axis.

    Slots past the end of `names` are helpers. Methods take `live`, a mask of the cells whose
    value will be used: `if N > 0 then 1 / N else 0` is no error.
    """

    def __init__(
        self, domains: Sequence[Value], names: Sequence[str], scope: Sequence[int]
    ) -> None:
        self.domains = domains
        self.names = names
        self.scope = tuple(scope)
        self.shape = tuple(size_of(domains[slot]) for slot in scope)

    def along_axis(self, slot: int) -> Value:
        shape = [-1 if other == slot else 1 for other in self.scope]
        domain = self.domains[slot]
        if isinstance(domain, States):
            return States(domain.codes.reshape(shape), domain.type)
        return domain.reshape(shape)

    def narrowed(self, kept: Sequence[Codes]) -> "Grid":
        """The part of the grid that has only the positions `kept` on each axis."""
        domains = list(self.domains)
        for slot, positions in zip(self.scope, kept):
            whole = domains[slot]
            if isinstance(whole, States):
                domains[slot] = States(whole.codes[positions], whole.type)
            else:
                domains[slot] = whole[positions]
        return Grid(domains, self.names, self.scope)

    def describe(self, term: Term) -> str:
        if self._has_helpers(term):
            return " ".join(term.span.text.split())
        return describe(term, self.names)

    def _has_helpers(self, term: Term) -> bool:
        return any(slot >= len(self.names) for slot in slots_of(term))

    def first_cell(self, is_bad: Mask, live: Mask) -> tuple[int, ...] | None:
        if not is_bad.any() or not (is_bad := is_bad & live).any():
            return None
        is_bad = is_bad.reshape(is_bad.shape or [1] * len(self.shape))
        return tuple(map(int, np.unravel_index(is_bad.argmax(), is_bad.shape)))

    def at(self, values: NDArray[Any], cell: tuple[int, ...]) -> Any:
        return np.broadcast_to(values, self.shape)[cell]

    def case(self, cell: Sequence[int], slots: Sequence[int]) -> str:
        """A cell in words, such as `Sky = rain, Wet = true`, as far as `slots` go."""
        parts = []
        for slot, position in zip(self.scope, cell):
            domain = self.domains[slot]
            if slot in slots and slot < len(self.names) and isinstance(domain, States):
                state = domain.type.states[domain.codes[position]]
                parts.append(f"{self.names[slot]} = {spelt_state(state)}")
        return ", ".join(parts)

    def bad_cell(
        self, message: str, term: Term, cell: tuple[int, ...], hint: str | None = None
    ) -> BadCell:
        case = "" if self._has_helpers(term) else self.case(cell, slots_of(term))
        return BadCell(f"{message} when {case}" if case else message, term.span, hint)

    def truths(self, value: Value, term: Term) -> Mask:
        if is_truth(value):
            if isinstance(value, States):
                truths: Mask = np.asarray(value.codes == value.type.positions["true"])
                return truths
            return value
        shown, hint = self.describe(term), "compare it with something"
        if isinstance(value, States) and term.operator == "variable":
            hint = f"say which state, as in {shown} = {spelt_state(value.type.states[0])}"
        elif term.operator == "constant" and _follows_digit_and_comma(term.span):
            hint = "write a decimal point, not a comma"
        raise CompileError(f"{shown} is not true or false, so it is no condition", term.span, hint)

    def numbers(self, value: Value, term: Term, live: Mask) -> Array:
        if not isinstance(value, States):
            return value.astype(float, copy=False)
        numbers: Array = np.asarray(value.type.numbers[value.codes])
        if (cell := self.first_cell(np.isnan(numbers), live)) is None:
            return numbers
        shown = self.describe(term)
        state = spelt_state(value.type.states[self.at(value.codes, cell)])
        if value.type.edges:
            message = f"the open bin {state} of {shown} has no midpoint to use as a number"
            raise BadCell(message, term.span, "give the bins finite outer edges")
        if term.operator == "constant":
            raise BadCell(f"{shown} is not a number", term.span)
        hint = f"to count a state as 1, write ({shown} = {state})"
        raise BadCell(f"{shown} is used as a number, but can be {state}", term.span, hint)


def _follows_digit_and_comma(span: Span) -> bool:
    before = span.source.text[max(0, span.start - 2) : span.start]
    return before[:1].isdigit() and before.endswith(",")
