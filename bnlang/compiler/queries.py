"""Compiled queries: arithmetic and logic over the answers to questions."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from bnlang.diagnostics import Span
from bnlang.network.questions import Question
from bnlang.planner.options import Options


class Constant(NamedTuple):
    value: float | bool
    span: Span | None


class Ask(NamedTuple):
    """Inside an operation, or as an assert, the question has a number or a truth as its answer."""

    question: Question
    span: Span | None


class Operation(NamedTuple):
    """An operator on operands that the compiler has checked in number and kind.

    Operators: `+ - * / ^ neg`, `= != < <= > >=`, `and or not if`, `abs exp log sqrt sigmoid`,
    `min max sum count any all` (any number of operands), and `near(a, b, tolerance)`.
    """

    operator: str
    operands: tuple["Formula", ...]
    span: Span | None


Formula: TypeAlias = Constant | Ask | Operation


@dataclass(frozen=True, eq=False)
class Query:
    """One `query` or `assert` statement."""

    text: str  # on one line, without the keyword, the name or the options
    formula: Formula
    name: str | None = None
    options: Options = Options()  # noqa: RUF009 (immutable)
    is_assert: bool = False
    span: Span | None = None
