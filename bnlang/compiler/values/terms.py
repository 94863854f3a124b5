"""Terms: expressions in which every name is resolved and every constant part is worked out.

A term calls a variable by its slot, a position in a list that is kept beside the term. So the
passes of a loop make equal terms, and one table serves them all.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bnlang.compiler.values.types import Atom
from bnlang.diagnostics import Span
from bnlang.syntax.spelling import spelt_state

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
FAMILIES = {
    "binomial": ("n", "p"),
    "poisson": ("rate",),
    "normal": ("mean", "sd"),
    "lognormal": ("mu", "sigma"),
}
_DISTRIBUTIONS = frozenset(("shares", "rest", "weights", "uniform", "no row", *FAMILIES))
_MOST_OPERANDS_SHOWN = 6


class Term(NamedTuple):
    """The operators, and what they hold besides operands:

    - `constant` (an `Atom`), `variable` (a slot), `ask` (a question's call and its context);
    - `+` and `*` of any number of operands, among them `neg` x and `over` x; `^`;
    - `and`, `or`, `min`, `max` of any number; `not`; `count` x, which is 0 or 1;
    - `abs exp log sqrt sigmoid near`; `clip` (the two bounds); the comparisons;
    - `in` (x, members...), `between` (x, low, high), `if` (condition, outcome, ..., otherwise);
    - distributions: `shares` (the state of each operand; one may be `rest`), `weights`,
      `uniform`, the families, and `no row`.
    """

    operator: str
    operands: tuple["Term", ...]
    span: Span
    value: Any = None


def constant(atom: Atom, span: Span) -> Term:
    return Term("constant", (), span, atom)


def atom_of(term: Term) -> Atom | None:
    return term.value if term.operator == "constant" else None


def is_distribution(term: Term) -> bool:
    """Whether the term is more than a value."""
    if term.operator == "if":
        return any(map(is_distribution, term.operands))
    return term.operator in _DISTRIBUTIONS


def mentions(term: Term) -> list[int]:
    """The slot of each mention of a variable."""
    slots, pending = [], [term]
    while pending:
        term = pending.pop()
        if term.operator == "variable":
            slots.append(term.value)
        pending += term.operands
    return slots


def slots_of(term: Term) -> tuple[int, ...]:
    return tuple(sorted(set(mentions(term))))


def renumbered(term: Term, slots: dict[int, int]) -> Term:
    """The term with its slots numbered from 0. `slots` is filled with the new number of each."""
    operator, operands, span, value = term
    if operator == "variable":
        return Term(operator, (), span, slots.setdefault(value, len(slots)))
    return Term(operator, tuple([renumbered(part, slots) for part in operands]), span, value)


def shape_of(term: Term) -> tuple[object, ...]:
    """A key that is equal for terms that differ only in where they were written."""
    return (term.operator, term.value, *map(shape_of, term.operands))


def describe(term: Term, names: Sequence[str]) -> str:
    """The term as a message shows it, with full names for its variables."""
    operator, operands, _, value = term
    if operator == "variable":
        return names[int(value)]
    if operator == "constant":
        return spelt_state(value.text)
    shown = [_describe_operand(operand, names) for operand in operands[:_MOST_OPERANDS_SHOWN]]
    if len(operands) > _MOST_OPERANDS_SHOWN:
        shown.append("...")
    if operator in ("and", "or", "+", "*", "^", *COMPARISONS):
        return f" {operator} ".join(shown).replace("+ -", "- ").replace("* 1 /", "/")
    if operator == "in":
        return f"{shown[0]} in {{{', '.join(shown[1:])}}}"
    if operator == "if":
        return " ".join(term.span.text.split())
    forms = {"not": "not {}", "neg": "-{}", "over": "1 / {}", "count": "{}"}
    form = (forms | {"between": "{} in {}..{}"}).get(operator)
    return form.format(*shown) if form else f"{operator}({', '.join(shown)})"


def _describe_operand(term: Term, names: Sequence[str]) -> str:
    is_loose = term.operator in ("and", "or", "+", "if", "in", "between", *COMPARISONS)
    return f"({describe(term, names)})" if is_loose else describe(term, names)
