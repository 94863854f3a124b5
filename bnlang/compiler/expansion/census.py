"""Counts the variables of a loop or instance without making them, to refuse too many at once."""

from itertools import pairwise

from bnlang.compiler.binding.expressions import Binder
from bnlang.compiler.binding.symbols import (
    AlreadyReported,
    Context,
    Deferred,
    Names,
    VariableSymbol,
)
from bnlang.compiler.expansion.instances import instantiate
from bnlang.compiler.values.terms import Term
from bnlang.diagnostics import Error, Span
from bnlang.network import MAX_VARIABLES
from bnlang.syntax import MAX_NESTING, tree

_SAMPLED_PASSES = 9
_THOROUGH_STEPS = 2000  # after which one pass stands for a whole loop
_MOST_STEPS = 6000


class _ConstantBinder(Binder):
    """Gives up at the first variable, as no count depends on one."""

    def slot(self, variable: VariableSymbol, span: Span) -> Term:
        raise AlreadyReported


class Census:
    """The count errs low: expansion itself keeps the exact one."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._steps = 0
        self._instances: dict[tuple[object, ...], int] = {}

    def count(self, statement: tree.Statement, context: Context) -> int:
        if not isinstance(statement, tree.Loop | tree.Use):
            return isinstance(statement, tree.Var)
        self._steps += 1
        if self._steps > _MOST_STEPS or context.depth > MAX_NESTING:
            return 0
        try:
            if isinstance(statement, tree.Loop):
                return self._count_loop(statement, context)
            return self._count_instance(statement, context)
        except Error:
            return 0

    def _count_block(self, block: tree.Block, context: Context) -> int:
        total = 0
        for statement in block.statements:
            total += self.count(statement, context)
            if total > MAX_VARIABLES:
                break
        return total

    def _count_loop(self, loop: tree.Loop, context: Context) -> int:
        """Between two sampled passes, each is taken to be like the smaller."""
        values = Binder(self._names).domain(loop.clause.domain, context)
        last = len(values) - 1
        places = sorted({last * i // (_SAMPLED_PASSES - 1) for i in range(_SAMPLED_PASSES)})
        counts: list[int] = []
        for place in places if values else ():
            if counts and (self._steps > _THOROUGH_STEPS or counts[-1] > MAX_VARIABLES):
                counts.append(min(counts))
                continue
            bindings = {**context.bindings, loop.clause.name.text: values[place]}
            inner = context._replace(bindings=bindings, depth=context.depth + 1)
            counts.append(self._count_block(loop.body, inner))
        gaps = (after - before - 1 for before, after in pairwise(places))
        return sum(counts) + sum(gap * min(pair) for gap, pair in zip(gaps, pairwise(counts)))

    def _count_instance(self, use: tree.Use, context: Context) -> int:
        binder = _ConstantBinder(self._names)
        template, inner = instantiate(use, context, binder)
        key = (template, *(_identity(value, binder) for value in inner.bindings.values()))
        if key not in self._instances:
            self._instances[key] = max(1, self._count_block(template.statement.body, inner))
        return self._instances[key]


def _identity(argument: object, binder: Binder) -> object:
    """As much of an argument as the number of variables can depend on."""
    if not isinstance(argument, Deferred):
        return argument
    try:
        return len(binder.domain(argument.expression, argument.context))
    except Error:
        pass
    try:
        return binder.constant(argument.expression, argument.context, "").text
    except Error:
        held = binder.follow(argument.expression, argument.context)
        is_map = isinstance(held, Deferred) and isinstance(held.expression, tree.MapLiteral)
        return held if is_map else None
