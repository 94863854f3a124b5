"""Evaluates a term in every cell of a grid at once."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlang.compiler.values.comparison import Side, compare, compare_numbers
from bnlang.compiler.values.grid import EVERYWHERE, Grid, States, Value, is_truth
from bnlang.compiler.values.terms import COMPARISONS, Term
from bnlang.compiler.values.types import Atom, Mask, Type, is_whole, number_text
from bnlang.diagnostics import CompileError
from bnlang.network import BOOL_STATES, Array

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "min": lambda *terms: reduce(np.minimum, terms),
    "max": lambda *terms: reduce(np.maximum, terms),
    "neg": np.negative,
    "over": np.reciprocal,
    "^": np.power,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
}
_REASONS = {
    "*": "it divides by zero or is too large",
    "over": "it divides by zero",
    "log": "log needs a number above 0",
    "sqrt": "sqrt needs a number of 0 or more",
    "^": "the power is too large or not a real number",
}


def evaluate(grid: Grid, term: Term, live: Mask = EVERYWHERE) -> Value:
    return _EVALUATORS[term.operator](grid, term, live)


def numbers_of(grid: Grid, term: Term, live: Mask = EVERYWHERE) -> Array:
    return grid.numbers(evaluate(grid, term, live), term, live)


def truths_of(grid: Grid, term: Term, live: Mask = EVERYWHERE) -> Mask:
    return grid.truths(evaluate(grid, term, live), term)


def evaluate_constant(term: Term) -> Atom:
    """The value of a term that mentions no variable."""
    value = evaluate(Grid((), (), ()), term)
    if isinstance(value, States):
        return Atom.of_state(value.type.states[int(value.codes)])
    return Atom.of_truth(bool(value)) if is_truth(value) else Atom.of_number(float(value))


def branches_of(grid: Grid, term: Term, live: Mask) -> Iterator[tuple[Term, Mask]]:
    """Each outcome of an `if`, with the cells in which it is chosen."""
    for condition, outcome in zip(term.operands[:-1:2], term.operands[1::2]):
        holds = truths_of(grid, condition, live)
        yield outcome, live & holds
        live = live & ~holds
    yield term.operands[-1], live


def _constant(grid: Grid, term: Term, live: Mask) -> Value:
    atom: Atom = term.value
    if atom.type or atom.number is None:
        of = atom.type or Type((atom.text,), has_written_order=False)
        return States(np.array(of.positions[atom.text]), of)
    return np.array(bool(atom.number) if atom.is_truth else atom.number)


def _arithmetic(grid: Grid, term: Term, live: Mask) -> Value:
    values = [evaluate(grid, operand, live) for operand in term.operands]
    compute = _ARITHMETIC[term.operator]
    if term.operator in ("min", "max") and (levels := _shared_levels(values)):
        return States(np.asarray(compute(*(_as_states(value).codes for value in values))), levels)
    numbers = [grid.numbers(value, operand, live) for value, operand in zip(values, term.operands)]
    with np.errstate(all="ignore"):
        return _checked(grid, term, compute(*numbers), live)


def _shared_type(values: list[Value]) -> Type | None:
    types = {value.type if isinstance(value, States) else None for value in values}
    return types.pop() if len(types) == 1 else None


def _shared_levels(values: list[Value]) -> Type | None:
    """The type of all the values, if only its written order can rank them."""
    of = _shared_type(values)
    return of if of and of.has_written_order and not of.has_numbers else None


def _product(grid: Grid, term: Term, live: Mask) -> Value:
    product = np.array(1.0)
    for operand in term.operands:
        divides = operand.operator == "over"
        numbers = numbers_of(grid, operand.operands[0] if divides else operand, live)
        with np.errstate(all="ignore"):
            product = product / numbers if divides else product * numbers
    return _checked(grid, term, product, live)


def _checked(grid: Grid, term: Term, result: Any, live: Mask) -> Array:
    is_finite = np.isfinite(result)
    if is_finite.all():
        return np.asarray(result)
    if (cell := grid.first_cell(~is_finite, live)) is not None:
        hint = _REASONS.get(term.operator, "it is too large")
        raise grid.bad_cell(f"{grid.describe(term)} has no finite value", term, cell, hint)
    return np.where(is_finite, result, 0.0)


def _junction(grid: Grid, term: Term, live: Mask) -> Value:
    """`and` or `or`. An operand matters only where the ones before it have not decided."""
    is_and = term.operator == "and"
    undecided = EVERYWHERE
    for operand in term.operands:
        holds = grid.truths(evaluate(grid, operand, live & undecided), operand)
        undecided = undecided & (holds if is_and else ~holds)
    return np.asarray(undecided if is_and else ~undecided)


def _side(grid: Grid, term: Term, live: Mask) -> Side:
    return Side(term, evaluate(grid, term, live))


def _comparison(grid: Grid, term: Term, live: Mask) -> Value:
    left, right = term.operands
    return compare(grid, term.operator, _side(grid, left, live), _side(grid, right, live), live)


def _membership(grid: Grid, term: Term, live: Mask) -> Value:
    subject = _side(grid, term.operands[0], live)
    found = np.array(False)
    for member in term.operands[1:]:
        found = found | compare(grid, "=", subject, _side(grid, member, live), live)
    return np.asarray(found)


def _between(grid: Grid, term: Term, live: Mask) -> Value:
    subject, low, high = term.operands
    value = evaluate(grid, subject, live)
    if isinstance(value, States) and (value.type.edges or value.type.is_bool):
        hint = f'the bin is written in quotes: "{low.value.text}..{high.value.text}"'
        message = f"a range holds integers, which the states of {grid.describe(subject)} are not"
        raise CompileError(message, term.span, hint if value.type.edges else None)
    if isinstance(value, States) and not np.isnan(value.type.numbers).all():
        numbers = value.type.numbers[value.codes]
    else:
        numbers = grid.numbers(value, subject, live)
    is_above = compare_numbers(">=", numbers, numbers_of(grid, low))
    is_below = compare_numbers("<=", numbers, numbers_of(grid, high))
    return np.asarray(is_above & is_below & is_whole(numbers))


def _choice(grid: Grid, term: Term, live: Mask) -> Value:
    sides, masks = [], []
    for outcome, chosen in branches_of(grid, term, live):
        sides.append(Side(outcome, evaluate(grid, outcome, chosen)))
        masks.append(chosen)
    values = [side.value for side in sides]
    if all(map(is_truth, values)):
        return _select(masks, [grid.truths(side.value, side.term) for side in sides])
    if shared := _shared_type(values):
        return States(_select(masks, [_as_states(value).codes for value in values]), shared)
    if all(value.type.has_numbers for value in values if isinstance(value, States)):
        return _select(masks, [grid.numbers(s.value, s.term, m) for s, m in zip(sides, masks)])
    return _select_states(masks, [_as_states(value) for value in values])


def _select(masks: list[Mask], choices: list[NDArray[Any]]) -> NDArray[Any]:
    result = choices[-1]
    for mask, choice in zip(masks[:-1], choices):
        result = np.where(mask, choice, result)
    return result


def _select_states(masks: list[Mask], choices: list[States]) -> States:
    words = dict.fromkeys(state for choice in choices for state in choice.type.states)
    merged = Type(tuple(words), has_written_order=False)
    codes = [np.array([merged.positions[s] for s in of.states])[own] for own, of in choices]
    return States(_select(masks, codes), merged)


def _as_states(value: Value) -> States:
    if isinstance(value, States):
        return value
    if is_truth(value):
        return States(value.astype(np.intp), Type(BOOL_STATES))
    numbers, codes = np.unique(value, return_inverse=True)
    return States(codes.reshape(value.shape), Type([number_text(number) for number in numbers]))


def _near(grid: Grid, term: Term, live: Mask) -> Value:
    left, right, tolerance = (numbers_of(grid, operand, live) for operand in term.operands)
    return np.asarray(np.abs(left - right) <= tolerance)


_EVALUATORS: dict[str, Callable[[Grid, Term, Mask], Value]] = {
    "constant": _constant,
    "variable": lambda grid, term, live: grid.along_axis(term.value),
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(COMPARISONS, _comparison),
    "*": _product,
    "and": _junction,
    "or": _junction,
    "not": lambda grid, term, live: np.asarray(~truths_of(grid, term.operands[0], live)),
    "count": lambda grid, term, live: truths_of(grid, term.operands[0], live).astype(float),
    "clip": lambda grid, term, live: np.clip(numbers_of(grid, term.operands[0], live), *term.value),
    "in": _membership,
    "between": _between,
    "if": _choice,
    "near": _near,
}
