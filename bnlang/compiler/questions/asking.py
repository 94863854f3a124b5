"""Lowers `P(...)`, `E(...)` and the other question calls to the questions that engines answer."""

from typing import Any

import numpy as np

from bnlang.compiler.binding.expressions import Binder
from bnlang.compiler.binding.report import raise_together
from bnlang.compiler.binding.symbols import Context, Names, VariableSymbol
from bnlang.compiler.limits import check_table_size
from bnlang.compiler.questions.evidence import Setting
from bnlang.compiler.tables.maker import Inputs
from bnlang.compiler.values.evaluation import numbers_of
from bnlang.compiler.values.grid import Grid
from bnlang.compiler.values.terms import Term, atom_of, renumbered
from bnlang.diagnostics import CompileError, Error, Span
from bnlang.network import Array, Factor, Network, Scope, questions
from bnlang.network.questions import Finding, Question
from bnlang.syntax import tree

_EXAMPLES = {"Z": "Z(*)", "mpe": "mpe(* | evidence)", "independent": "independent(A, B | C)"}
_OF_VARIABLES: dict[str, type[Question]] = {
    "marginals": questions.Marginals,
    "entropy": questions.Entropy,
    "map": questions.BestStates,
    "mpe": questions.BestStates,
}
_Form = tuple[type[Question], tuple[Any, ...]]  # a kind of question, and its own fields


class Asker:
    def __init__(self, names: Names, network: Network) -> None:
        self._names = names
        self._network = network
        self._known_evidence: dict[object, list[Finding]] = {}

    def new_setting(self) -> Setting:
        return Setting(self._names, self._network, self._known_evidence)

    def ask(self, call: tree.Call, context: Context, *, as_number: bool) -> Question:
        name = call.function.text
        if not call.arguments:
            hint = f"write {_EXAMPLES.get(name, f'{name}(A | evidence)')}"
            raise CompileError(f"{name} needs something to the left of |", call.span, hint)
        if name == "independent":
            return self._independence(call, context)
        setting, errors = self.new_setting(), []
        try:
            kind, fields = self._form(call, context, setting, as_number)
        except Error as error:
            errors.append(error)
        try:
            setting.observe(call.given, context)
        except Error as error:
            errors.append(error)
        raise_together(errors)
        findings = tuple(setting.findings)
        return kind(setting.network(), *fields, findings=findings, jeffrey=setting.jeffrey)

    def _form(self, call: tree.Call, context: Context, setting: Setting, as_number: bool) -> _Form:
        name = call.function.text
        is_star = len(call.arguments) == 1 and isinstance(call.arguments[0], tree.Star)
        if name in ("Z", "mpe") and not is_star:
            hint = "for chosen variables, write map(A, B)" if name == "mpe" else None
            message = f"{name} is about all variables: write {_EXAMPLES[name]}"
            raise CompileError(message, call.span, hint)
        if name == "Z":
            return questions.PartitionFunction, ()
        if name == "E":
            return questions.Expectation, (self._expectation(call, context, setting),)
        if (
            name == "P"
            and not is_star
            and (event := self._event(call, context, setting, as_number))
        ):
            return questions.Probability, (event,)
        if is_star:
            variables = self._network.visible
        else:
            variables = self._variables(
                call.arguments, context, may_repeat=name not in ("P", "map")
            )
        if not variables and name != "marginals":
            raise CompileError(f"there are no variables for {name} to be about", call.span)
        if name == "P":
            sizes = [len(self._network.variables[variable].states) for variable in variables]
            check_table_size("this query", sizes, call.span)
        return _OF_VARIABLES.get(name, questions.Joint), (variables,)

    def _event(
        self, call: tree.Call, context: Context, setting: Setting, as_number: bool
    ) -> tuple[Finding, ...]:
        """Nothing, if `P` asks for a distribution."""
        binder = Binder(self._names)
        items = list(binder.items(call.arguments, context))
        held = [binder.follow(*item) for item in items]
        if items and all(isinstance(meaning, VariableSymbol) for meaning in held):
            if not as_number:
                return ()
            if len(items) > 1:
                hint = "for the probability that all hold, join them with `and`"
                raise CompileError(
                    "P of several variables is a table, not a number", call.span, hint
                )
        findings, errors = [], []
        for item in items:
            try:
                findings += setting.conditions(*item)
            except Error as error:
                errors.append(error)
        raise_together(errors)
        return tuple(findings)

    def _variables(
        self, expressions: tuple[tree.Expression, ...], context: Context, *, may_repeat: bool = True
    ) -> Scope:
        binder = Binder(self._names)
        positions: dict[int, None] = {}
        for item, own in binder.items(expressions, context):
            members, inner = binder.unwrapped(item, own)
            if isinstance(members, tree.SetLiteral) and may_repeat:
                positions |= dict.fromkeys(self._variables(members.items, inner))
                continue
            variable = binder.variable(item, own)
            if variable.position in positions and not may_repeat:
                raise CompileError(f"{variable.name} is listed twice", item.span)
            positions[variable.position] = None
        return tuple(positions)

    def _independence(self, call: tree.Call, context: Context) -> Question:
        if len(call.arguments) != 2 or any(isinstance(a, tree.Generator) for a in call.arguments):
            hint = "put several variables in a set: independent(A, {B, C} | D)"
            raise CompileError("independent takes two sides", call.span, hint)
        left, right = (self._variables((side,), context) for side in call.arguments)
        given = self._variables(call.given, context)
        if shared := set(left) & set(right) | {*left, *right} & set(given):
            name = self._network.variables[min(shared)].name
            raise CompileError(f"{name} stands in two places of independent(...)", call.span)
        return questions.Independence(self._network, left, right, given)

    def _expectation(
        self, call: tree.Call, context: Context, setting: Setting
    ) -> tuple[Factor, ...]:
        binder = Binder(self._names)
        items = list(binder.items(call.arguments, context))
        if len(items) != 1:
            hint = "for a total, write E(A + B) or E(sum(...))"
            raise CompileError("E takes one expression", call.span, hint)
        whole = binder.bind(*items[0])
        variables, factors = list(binder.inputs), []
        for scale, part in _linear_parts(whole):
            slots: dict[int, int] = {}
            term = renumbered(part, slots)
            own = [variables[slot] for slot in slots]
            lowered = setting.maker.of_term(term, Inputs.of(own), "this expectation", 1, _values)
            positions = [variable.position for variable in own]
            if lowered.helpers:
                scope = lowered.placed(setting.builder, positions)
            else:
                scope = tuple(positions[slot] for slot in lowered.scope)
            factors.append(Factor(scope, _scaled(lowered.table, scale, part.span)))
        return tuple(factors)


def _values(grid: Grid, term: Term) -> Array:
    return np.broadcast_to(numbers_of(grid, term), grid.shape)


def _scaled(table: Array, scale: float, span: Span) -> Array:
    with np.errstate(all="ignore"):
        scaled = np.array(table * scale)
    if not np.isfinite(scaled).all():
        raise CompileError("this has no finite value", span)
    return scaled


def _linear_parts(term: Term) -> list[tuple[float, Term]]:
    """Terms, and the constants to multiply them by, whose sum is `term`."""
    parts, pending = [], [(1.0, term)]
    while pending:
        scale, term = pending.pop()
        if term.operator in ("+", "neg"):
            sign = -1 if term.operator == "neg" else 1
            pending += [(sign * scale, operand) for operand in reversed(term.operands)]
        elif term.operator == "*" and (multiple := _as_multiple(term)):
            pending.append((scale * multiple[0], multiple[1]))
        else:
            parts.append((scale, term))
    return parts


def _as_multiple(product: Term) -> tuple[float, Term] | None:
    scale, others = 1.0, []
    for operand in product.operands:
        divides = operand.operator == "over"
        atom = atom_of(operand.operands[0] if divides else operand)
        if atom and atom.number:
            scale = scale / atom.number if divides else scale * atom.number
        else:
            others.append(operand)
    return (scale, others[0]) if len(others) == 1 else None
