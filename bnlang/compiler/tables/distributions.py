"""Turns the term of a distribution into probabilities, with axes (*grid, state)."""

from typing import NamedTuple

import numpy as np

from bnlang.compiler.limits import check_table_size
from bnlang.compiler.tables import families
from bnlang.compiler.values.comparison import Side, bins_holding, no_such_state
from bnlang.compiler.values.evaluation import branches_of, evaluate, numbers_of
from bnlang.compiler.values.grid import Grid, States, Value, is_truth, state_hint
from bnlang.compiler.values.terms import FAMILIES, Term, atom_of
from bnlang.compiler.values.types import Codes, Mask, Type, is_whole, number_text
from bnlang.diagnostics import CompileError
from bnlang.formats.normalising import divisors
from bnlang.network import Array
from bnlang.syntax.spelling import spelt_state

SUM_TOLERANCE = 1e-6 + 1e-12  # so that 0.333333 three times passes, whatever the rounding
_REST_TOLERANCE = 1e-12
_ROUNDING = 1e-15  # 1 - 0.9 - 0.1 is a probability


class Target(NamedTuple):
    """The variable that a distribution is for."""

    name: str
    type: Type
    is_equation: bool = False  # defined with `=`, so a number is a value, never P(true)


def probabilities(grid: Grid, term: Term, target: Target, live: Mask) -> Array:
    """Cells that are not `live` hold numbers without meaning."""
    match term.operator:
        case "if":
            table = np.zeros(target.type.size)
            for outcome, chosen in branches_of(grid, term, live):
                shares = probabilities(grid, outcome, target, chosen)
                table = np.where(chosen[..., None], shares, table)
            return table
        case "uniform":
            return np.full(target.type.size, 1 / target.type.size)
        case "shares":
            return _shares(grid, term, target, live)
        case "weights":
            return _in_proportion(grid, term, live)
        case "no row":
            if (cell := grid.first_cell(live, live)) is not None:
                raise missing_row(target.name, grid.case(cell, grid.scope), term)
            return np.zeros(target.type.size)
        case family if family in FAMILIES:
            return _family(grid, term, target, live)
    return of_value(grid, Side(term, evaluate(grid, term, live)), target, live)


def of_value(grid: Grid, side: Side, target: Target, live: Mask) -> Array:
    """A value is P(true) for a bool, and otherwise a state for certain."""
    if target.type.is_bool and not target.is_equation and _holds_numbers(side.value):
        numbers = grid.numbers(side.value, side.term, live)
        chance = _checked_probability(grid, side.term, numbers, target, live)[..., None]
        return np.where(target.type.numbers == 1, chance, 1 - chance)
    return certainly(_state_codes(grid, side, target, live), target.type.size)


def certainly(codes: Codes, size: int) -> Array:
    table = np.zeros((*codes.shape, size))
    np.put_along_axis(table, codes[..., None], 1.0, axis=-1)
    return table


def weights_of(grid: Grid, term: Term, live: Mask) -> Array:
    weights = numbers_of(grid, term, live)
    _require(
        grid, term, weights, np.isfinite(weights) & (weights >= 0), live, "a weight", "0 or more"
    )
    return weights


def missing_row(owner: str, case: str, term: Term) -> CompileError:
    message = f"the table of {owner} has no row for {case or 'this case'}"
    return CompileError(message, term.span, "add the row, or an `else` row")


def _holds_numbers(value: Value) -> bool:
    if isinstance(value, States):
        return value.type.is_numeric or value.type.edges is not None
    return not is_truth(value)


def _state_codes(grid: Grid, side: Side, target: Target, live: Mask) -> Codes:
    (term, value), of = side, target.type
    atom = atom_of(term)
    if atom and (position := of.position_of(atom)) is not None:
        return np.array(position)
    is_number = value.type.is_numeric if isinstance(value, States) else not is_truth(value)
    if of.edges and target.is_equation and is_number:
        return bins_holding(grid, target.name, of, side, live)
    if atom:
        error = no_such_state(target.name, of, atom, term)
        if atom.number is not None and 0 < atom.number < 1:
            hint = "one number is a probability only for a bool, after ~; "
            error = CompileError(error.args[0], term.span, hint + state_hint(atom.text, of))
        raise error
    codes = _codes_in(of, value)
    if (cell := grid.first_cell(codes < 0, live)) is not None:
        text = _text_at(grid, value, cell)
        message = f"{target.name} has no state {spelt_state(text)}, but that is the value"
        raise grid.bad_cell(message, term, cell, state_hint(text, of))
    return codes


def _codes_in(of: Type, value: Value) -> Codes:
    """The state of `of` that each value is: by text, then by number; -1 if none."""
    if isinstance(value, States):
        by_text = np.array([of.positions.get(state, -1) for state in value.type.states])
        if value.type.is_numeric and not of.edges:
            by_text = np.where(by_text < 0, of.positions_of_numbers(value.type.numbers), by_text)
        return np.asarray(by_text[value.codes])
    if is_truth(value):
        return np.where(value, of.positions.get("true", -1), of.positions.get("false", -1))
    return np.full(value.shape, -1) if of.edges else of.positions_of_numbers(value)


def _text_at(grid: Grid, value: Value, cell: tuple[int, ...]) -> str:
    if isinstance(value, States):
        return str(value.type.states[grid.at(value.codes, cell)])
    found = grid.at(value, cell)
    return str(found).lower() if is_truth(value) else number_text(found)


def _require(
    grid: Grid, term: Term, numbers: Array, is_fine: Mask, live: Mask, what: str, rule: str
) -> None:
    if (cell := grid.first_cell(~is_fine, live)) is not None:
        message = f"{what} must be {rule}, but is {number_text(grid.at(numbers, cell))}"
        raise grid.bad_cell(message, term, cell)


def _checked_probability(
    grid: Grid, term: Term, numbers: Array, target: Target, live: Mask
) -> Array:
    atom = atom_of(term)
    slack = 0 if atom and atom.is_written else _ROUNDING
    is_fine = (numbers >= -slack) & (numbers <= 1 + slack)
    _require(grid, term, numbers, is_fine, live, f"a probability of {target.name}", "from 0 to 1")
    return np.asarray(np.minimum(np.maximum(numbers, 0.0), 1.0))


def _shares(grid: Grid, term: Term, target: Target, live: Mask) -> Array:
    entries = {}
    for position, entry in zip(term.value, term.operands):
        if entry.operator != "rest":
            numbers = numbers_of(grid, entry, live)
            entries[position] = _checked_probability(grid, entry, numbers, target, live)
    shape = max((np.shape(entry) for entry in entries.values()), key=len, default=()) and grid.shape
    table = np.zeros((*shape, target.type.size))
    for position, numbers in entries.items():
        table[..., position] = numbers
    total = table.sum(axis=-1)
    rest = [position for position in term.value if position not in entries]
    is_off = total > 1 + _REST_TOLERANCE if rest else np.abs(total - 1) > SUM_TOLERANCE
    if (cell := grid.first_cell(is_off, live)) is not None:
        amount = f"{grid.at(total, cell):.12g}"
        message = f"the probabilities of {target.name} sum to {amount}, "
        hint = None if rest else "mend them, or write `rest` for one of them"
        raise grid.bad_cell(message + ("leaving no rest" if rest else "not 1"), term, cell, hint)
    if rest:
        table[..., rest[0]] = np.where(1 - total > _REST_TOLERANCE, 1 - total, 0.0)
    return _normalised(table)


def _normalised(table: Array) -> Array:
    return table / divisors(table.sum(axis=-1, keepdims=True))


def _in_proportion(grid: Grid, term: Term, live: Mask) -> Array:
    weights = [weights_of(grid, operand, live) for operand in term.operands]
    table = np.stack(np.broadcast_arrays(*weights), axis=-1)
    largest = table.max(axis=-1)
    if (cell := grid.first_cell(largest <= 0, live)) is not None:
        raise grid.bad_cell("the weights are all zero", term, cell)
    # Scaling by a power of two is exact, and keeps the sum from overflowing.
    return _normalised(np.ldexp(table, -np.frexp(largest)[1][..., None]))


def _family(grid: Grid, term: Term, target: Target, live: Mask) -> Array:
    of = target.type
    parameters = [
        _parameter(grid, operand, term.operator, name, live)[..., None]
        for name, operand in zip(FAMILIES[term.operator], term.operands)
    ]
    compute = getattr(families, term.operator)
    if term.operator in ("normal", "lognormal"):
        if not of.edges:
            message = f"{term.operator} needs a binned variable, which {target.name} is not"
            raise CompileError(message, term.span, "give it a type such as bins(0, 10, 20)")
        return _normalised(compute(*parameters, np.array(of.edges)))
    if not _is_run_of_integers(of):
        message = f"{term.operator} needs an integer type without gaps, and {target.name} has none"
        raise CompileError(message, term.span, "give it a type such as 0..10")
    lowest = int(of.numbers.min())
    highest = lowest + of.size - 1
    cases = np.broadcast_shapes(*(parameter.shape for parameter in parameters))
    check_table_size(target.name, [*cases, families.counts_needed(highest)], term.span)
    places = (of.numbers - of.numbers.min()).astype(int)
    return _normalised(compute(*parameters, lowest, highest))[..., places]


def _is_run_of_integers(of: Type) -> bool:
    if not of.is_numeric:
        return False
    numbers = np.sort(of.numbers)
    return float(numbers[0]).is_integer() and bool((numbers[1:] == numbers[:-1] + 1).all())


def _parameter(grid: Grid, term: Term, family: str, name: str, live: Mask) -> Array:
    numbers = numbers_of(grid, term, live)
    rules = {
        "n": ((numbers >= 0) & is_whole(numbers), "a whole number, 0 or more"),
        "p": ((numbers >= 0) & (numbers <= 1), "from 0 to 1"),
        "rate": (numbers >= 0, "0 or more"),
        "sd": (numbers > 0, "above 0"),
        "sigma": (numbers > 0, "above 0"),
    }
    is_fine, rule = rules.get(name, (np.isfinite(numbers), "finite"))
    is_fine = is_fine & np.isfinite(numbers)
    _require(grid, term, numbers, is_fine, live, f"the {name} of {family}", rule)
    return np.where(is_fine, np.round(numbers) if name == "n" else numbers, 1.0)
