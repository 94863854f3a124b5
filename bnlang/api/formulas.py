"""Evaluates the arithmetic and logic of a query over the answers to its questions."""

import decimal
import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

from bnlang.compiler.queries import Ask, Constant, Formula, Operation
from bnlang.diagnostics import Error
from bnlang.engines.request import Quantity
from bnlang.engines.wide import ARITHMETIC

Value = Quantity | bool

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "near")
_EQUAL_WITHIN = Decimal("1e-12")


def _equal(a: Decimal, b: Decimal) -> bool:
    return a == b or ((a - b).is_finite() and abs(a - b) <= _EQUAL_WITHIN * max(abs(a), abs(b)))


def _sigmoid(x: Decimal) -> Decimal:
    return 1 / (1 + (-x).exp()) if x >= 0 else x.exp() / (1 + x.exp())


def _total(*terms: Decimal) -> Decimal:
    return sum(terms, Decimal(0))


_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": _total,
    "sum": _total,
    "count": _total,
    "-": operator.sub,
    "*": lambda *factors: reduce(operator.mul, factors),
    "/": operator.truediv,
    "^": lambda base, power: base**power if power else Decimal(1),
    "neg": operator.neg,
    "abs": abs,
    "exp": Decimal.exp,
    "log": Decimal.ln,
    "sqrt": Decimal.sqrt,
    "sigmoid": _sigmoid,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "=": _equal,
    "!=": lambda a, b: not _equal(a, b),
    "<": lambda a, b: a < b and not _equal(a, b),
    ">": lambda a, b: a > b and not _equal(a, b),
    "<=": lambda a, b: a < b or _equal(a, b),
    ">=": lambda a, b: a > b or _equal(a, b),
    "near": lambda a, b, tolerance: a == b or abs(a - b) <= tolerance,
    "not": operator.not_,
}
_STOPS_AT = {"and": False, "all": False, "or": True, "any": True}


class Evaluation:
    """One evaluation of a formula. `values` keeps the value of each part, by its `id`."""

    def __init__(self, answer: Callable[[Ask], Value]) -> None:
        self.answer = answer
        self.values: dict[int, Value] = {}

    def of(self, formula: Formula) -> Value:
        # A long `a + b + ...` nests to the left, deeper than Python's stack allows.
        spine = []
        while isinstance(formula, Operation) and formula.operands:
            spine.append(formula)
            formula = formula.operands[0]
        value = self.values[id(formula)] = self._leaf(formula)
        for operation in reversed(spine):
            value = self.values[id(operation)] = self._continued(operation, value)
        return value

    def _leaf(self, formula: Formula) -> Value:
        if isinstance(formula, Ask):
            return self.answer(formula)
        if isinstance(formula, Constant):
            value = formula.value
            return value if isinstance(value, bool) else Quantity(Decimal(repr(float(value))))
        if formula.operator in _STOPS_AT:
            return not _STOPS_AT[formula.operator]
        return _applied(formula, [])

    def _continued(self, operation: Operation, first: Value) -> Value:
        """Operands that cannot matter are not evaluated, so `if` can guard against an error."""
        rest = operation.operands[1:]
        if operation.operator == "if":
            return self.of(rest[0] if first else rest[1])
        operands = itertools.chain([first], map(self.of, rest))
        if operation.operator in _STOPS_AT:
            stop = _STOPS_AT[operation.operator]
            return stop if stop in operands else not stop
        return _applied(operation, list(operands))


def _applied(operation: Operation, operands: Sequence[Value]) -> Value:
    function = _OPERATORS[operation.operator]
    numbers = [Quantity(Decimal(o)) if isinstance(o, bool) else o for o in operands]
    with decimal.localcontext(ARITHMETIC):
        try:
            value = function(*(number.value for number in numbers))
        except ArithmeticError as failure:
            raise _undefined(operation, numbers, failure) from None
        if isinstance(value, bool):
            return value
        return Quantity(value, _replicates(function, numbers), _bounds(operation, numbers))


def _replicates(function: Callable[..., Decimal], numbers: list[Quantity]) -> tuple[Decimal, ...]:
    count = max((len(number.replicates) for number in numbers), default=0)
    columns = [number.replicates or (number.value,) * count for number in numbers]
    try:
        return tuple(map(function, *columns)) if count else ()
    except ArithmeticError:
        return (Decimal("Infinity"),) * count


def _bounds(operation: Operation, numbers: list[Quantity]) -> tuple[Decimal, Decimal] | None:
    """Every operator is monotone in each operand on either side of zero, so the corners decide."""
    if not any(number.bounds for number in numbers):
        return None
    ends = [number.bounds or (number.value, number.value) for number in numbers]
    if len(ends) > 2 and operation.operator != "*":
        corners = list(zip(*ends))
    else:
        corners = list(itertools.product(*({a, b, max(a, min(b, Decimal(0)))} for a, b in ends)))
    try:
        values = [_OPERATORS[operation.operator](*corner) for corner in corners]
    except ArithmeticError:
        return Decimal("-Infinity"), Decimal("Infinity")
    return min(values), max(values)


def _undefined(operation: Operation, numbers: list[Quantity], failure: ArithmeticError) -> Error:
    name, shown = operation.operator, [f"{number.value:.6g}" for number in numbers]
    text = f" {name} ".join(shown) if len(shown) > 1 else f"{name}({shown[0]})"
    if isinstance(failure, decimal.Overflow):
        return Error(f"this is {text}, which is too large to work with", operation.span)
    return Error(f"this is {text}, which has no value", operation.span)


def deciding_parts(formula: Formula, values: Mapping[int, Value]) -> list[Formula]:
    """What to show of a false claim: the sides of each comparison made, and each question."""
    parts: list[Formula] = []
    pending = [formula]
    while pending:
        part = pending.pop()
        if id(part) not in values:
            continue
        if not isinstance(part, Operation):
            parts.append(part)
        elif part.operator in COMPARISONS:
            parts += part.operands[:2]
        else:
            pending += reversed(part.operands)
    return parts
