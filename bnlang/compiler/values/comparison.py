"""Comparisons: of numbers by value, of states by text or order, and of bins with numbers."""

from typing import NamedTuple

import numpy as np

from bnlang.compiler.values.grid import Grid, States, Value, is_truth, state_hint
from bnlang.compiler.values.terms import Term, atom_of
from bnlang.compiler.values.types import Atom, Codes, Mask, Type, are_equal, number_text
from bnlang.diagnostics import CompileError, listed
from bnlang.network import Array
from bnlang.syntax.spelling import spelt_state

MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Side(NamedTuple):
    term: Term
    value: Value


def compare(grid: Grid, operator: str, left: Side, right: Side, live: Mask) -> Mask:
    if operator == "!=":
        return ~compare(grid, "=", left, right, live)
    if _authority(right) > _authority(left):
        operator, left, right = MIRRORED[operator], right, left
    if isinstance(left.value, States):
        result = _compare_states(grid, operator, left.term, left.value, right, live)
        if result is not None:
            return np.asarray(result)
    numbers = [grid.numbers(side.value, side.term, live) for side in (left, right)]
    return np.asarray(compare_numbers(operator, *numbers))


def compare_numbers(operator: str, left: Array, right: Array) -> Mask:
    equal = are_equal(left, right)
    if operator == "=":
        return equal
    beyond = left < right if "<" in operator else left > right
    return beyond | equal if "=" in operator else beyond & ~equal


def bins_holding(grid: Grid, owner: str, bins: Type, side: Side, live: Mask) -> Codes:
    assert bins.edges is not None
    numbers = grid.numbers(side.value, side.term, live)
    codes = bins.positions_of_numbers(numbers)
    if (cell := grid.first_cell(codes < 0, live)) is not None:
        message = f"{number_text(grid.at(numbers, cell))} is outside the bins of {owner}"
        hint = f"they run from {number_text(bins.edges[0])} to {number_text(bins.edges[-1])}"
        raise grid.bad_cell(message, side.term, cell, hint)
    return codes


def no_such_state(owner: str, of: Type, atom: Atom, term: Term) -> CompileError:
    message = f"{spelt_state(atom.text)} is not a state of {owner}"
    return CompileError(message, term.span, state_hint(atom.text, of))


def _authority(side: Side) -> int:
    """The side that knows more about states sets the rules."""
    if not isinstance(side.value, States):
        return 0
    of = side.value.type
    return 1 + 2 * (side.term.operator != "constant") + (of.has_written_order or of.is_bool)


def _compare_states(
    grid: Grid, operator: str, term: Term, states: States, other: Side, live: Mask
) -> Mask | None:
    """None if the two sides are to be compared as numbers."""
    atom = atom_of(other.term)
    is_state = atom.number is None or atom.type if atom else isinstance(other.value, States)
    if states.type.edges and (operator != "=" or not is_state):
        return _compare_bins(grid, operator, term, states, other, live)
    if atom:
        return _compare_with_atom(grid, operator, term, states, other.term, atom)
    if isinstance(other.value, States):
        return _compare_variables(grid, operator, term, states, other.term, other.value)
    if is_truth(other.value) and not states.type.is_bool:
        raise _incomparable(grid, term, other.term, "only one of them is true or false")
    if operator == "=" and not np.isnan(states.type.numbers).all():
        return are_equal(states.type.numbers[states.codes], other.value.astype(float))
    return None


def _compare_with_atom(
    grid: Grid, operator: str, term: Term, states: States, other: Term, atom: Atom
) -> Mask | None:
    of = states.type
    by_value = atom.is_number and (of.is_numeric or of.is_bool)
    if by_value and operator != "=":
        return None
    position = of.position_of(atom)
    if position is None:
        if by_value and not atom.is_written:
            return None
        if operator == "=" and term.operator == "constant" and not of.has_written_order:
            return np.array(False)
        raise no_such_state(grid.describe(term), of, atom, other)
    if operator != "=" and not (of.has_written_order or of.is_bool):
        raise _incomparable(grid, term, other, "no type gives their order")
    return _compare_codes(operator, states.codes, np.array(position))


def _compare_variables(
    grid: Grid, operator: str, term: Term, left: States, other: Term, right: States
) -> Mask | None:
    are_numbers = all(side.type.is_numeric or side.type.is_bool for side in (left, right))
    if are_numbers and operator != "=":
        return None
    in_left = np.array([left.type.positions.get(state, -1) for state in right.type.states])
    if operator == "=":
        if in_left.max() < 0 and not (left.type.is_numeric and right.type.is_numeric):
            raise _incomparable(grid, term, other, "they have no state in common")
        return _compare_codes("=", left.codes, in_left[right.codes])
    if in_left.min() < 0 and set(left.type.states) < set(right.type.states):
        return _compare_variables(grid, MIRRORED[operator], other, right, term, left)
    agrees = not right.type.has_written_order or (np.diff(in_left) > 0).all()
    if in_left.min() < 0 or not agrees or not left.type.has_written_order:
        raise _incomparable(grid, term, other, "their states are not in one order")
    return _compare_codes(operator, left.codes, in_left[right.codes])


def _compare_bins(
    grid: Grid, operator: str, term: Term, states: States, other: Side, live: Mask
) -> Mask:
    owner, bins = grid.describe(term), states.type
    assert bins.edges is not None
    if is_truth(other.value):
        raise _incomparable(grid, term, other.term, "only one of them is true or false")
    if operator == "=":
        return _compare_codes("=", states.codes, bins_holding(grid, owner, bins, other, live))
    if operator in ("<", ">=") and not isinstance(other.value, States):
        matches = are_equal(other.value[..., None], np.array(bins.edges))
        if grid.first_cell(np.asarray(~matches.any(axis=-1)), live) is None:
            return _compare_codes(operator, states.codes, matches.argmax(axis=-1))
    raise CompileError(
        f"{owner} is binned, so it is ordered only with < and >= against an edge",
        other.term.span,
        f"the edges are {listed([number_text(edge) for edge in bins.edges])}",
    )


def _compare_codes(operator: str, left: Codes, right: Codes) -> Mask:
    tests = {"=": np.equal, "<": np.less, "<=": np.less_equal, ">": np.greater}
    result: Mask = tests.get(operator, np.greater_equal)(left, right)
    return result


def _incomparable(grid: Grid, left: Term, right: Term, reason: str) -> CompileError:
    message = f"{grid.describe(left)} and {grid.describe(right)} cannot be compared: {reason}"
    return CompileError(message, right.span)
