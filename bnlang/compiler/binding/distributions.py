"""Turns an expression into the term of a distribution over a variable's states."""

import re

from bnlang.compiler.binding.expressions import ANY_WORD, Beside, Binder
from bnlang.compiler.binding.functions import (
    DISTRIBUTION_FORMS,
    GATES,
    check_argument_count,
    refuse_evidence,
)
from bnlang.compiler.binding.resolving import Missing
from bnlang.compiler.binding.symbols import Context, Deferred, VariableSymbol, role_of
from bnlang.compiler.values.comparison import no_such_state
from bnlang.compiler.values.terms import Term, atom_of
from bnlang.compiler.values.types import Type
from bnlang.diagnostics import CompileError, Span, counted, listed
from bnlang.syntax import tree
from bnlang.syntax.mistakes import DECIMAL_COMMA_HINT
from bnlang.syntax.spelling import spelt_state

_SEVERAL = (tree.ListLiteral, tree.MapLiteral, tree.Call, tree.Cases, tree.Name, tree.Path)


class DistributionBinder(Binder):
    def distribution(
        self, expression: tree.Expression, context: Context, beside: Beside | None
    ) -> Term:
        assert beside is not None
        assert beside.type is not None
        node = tree.ungrouped(expression)
        match node:
            case tree.ListLiteral():
                entries = [self._share(*item) for item in self.items(node.items, context)]
                _check_by_position(beside.name, beside.type, len(entries), node.span)
                return _shares(dict(enumerate(entries)), node.span)
            case tree.MapLiteral():
                return _shares(self._shares_by_name(node, context, beside), node.span)
            case tree.SetLiteral():
                for word in node.items:  # a map whose first key is being typed
                    self.expect_state(word, beside)
                hint = "give each state its probability: {a: 0.3, b: 0.7}, or [0.3, 0.7]"
                raise CompileError("a set is not a distribution", node.span, hint)
            case tree.Cases():
                return self.cases(node, context, beside, self.distribution)
            case tree.Call(function=tree.Name(text=name)) if name in DISTRIBUTION_FORMS:
                return self._named_distribution(node, context, beside.name, beside.type)
            case tree.Name() | tree.Path():
                return self._referred_distribution(node, context, beside)
        return self.bind(node, context, beside)

    def likelihood(self, expression: tree.Expression, context: Context, beside: Beside) -> Term:
        """A term whose operands are the weights of all the states, in order."""
        assert beside.type is not None
        node, context = self.unwrapped(expression, context)
        if not isinstance(node, tree.ListLiteral | tree.MapLiteral):
            hint = (
                f"write {{{', '.join(f'{spelt_state(s)}: ...' for s in beside.type.states[:4])}}}"
            )
            raise CompileError("likelihood needs a weight for each state", expression.span, hint)
        shares = self.distribution(node, context, beside)
        weights = dict(zip(shares.value, shares.operands))
        if any(weight.operator == "rest" for weight in weights.values()):
            raise CompileError("likelihoods need not sum to 1, so there is no `rest`", node.span)
        if absent := [s for i, s in enumerate(beside.type.states) if i not in weights]:
            message = f"the likelihood of {beside.name} has no weight for {listed(absent)}"
            raise CompileError(message, node.span, "give every state one, even if it is 0")
        return Term("weights", tuple(weights[i] for i in range(len(weights))), node.span)

    def check_param(self, param: Deferred) -> None:
        """Find the errors that a param has wherever it is used, even if that is nowhere."""
        node = tree.ungrouped(param.expression)
        if isinstance(node, tree.MapLiteral):
            for entry in self.entries(param).values():
                self.check_param(entry)
        else:
            with self.expanding(param):
                self._check_loosely(node, param.context)

    def _check_loosely(self, expression: tree.Expression, context: Context) -> Term:
        node = tree.ungrouped(expression)
        match node:
            case tree.Cases():
                self.cases(node, context, None, lambda e, c, _: self._check_loosely(e, c))
            case tree.ListLiteral():
                for item in self.items(node.items, context):
                    self._share(*item)
            case tree.Call(function=tree.Name(text=name)) if name in DISTRIBUTION_FORMS:
                for item in self.items(node.arguments, context):
                    self.bind(*item)
            case tree.Binary(operator="..") | tree.Call(function=tree.Name(text="bins")):
                self.domain(node, context)
            case tree.Name() | tree.Path():
                if isinstance(self.follow(node, context), Missing):
                    self.bind(node, context, ANY_WORD)
            case _ if not isinstance(node, tree.SetLiteral | tree.MapLiteral):
                self.bind(node, context)
        return Term("uniform", (), node.span)

    def _referred_distribution(
        self, node: tree.Reference, context: Context, beside: Beside
    ) -> Term:
        if isinstance(node, tree.Name) and (state := self.state(node, context, beside)):
            return state
        meaning = self.resolve(node, context)
        if isinstance(meaning, Deferred) and meaning.role != "type":
            if not isinstance(tree.ungrouped(meaning.expression), _SEVERAL) or meaning.atom:
                return self.bind(node, context, beside)
            with self.expanding(meaning):
                return self.distribution(meaning.expression, meaning.context, beside)
        if isinstance(node, tree.Name) and node.text in GATES and isinstance(meaning, Missing):
            hint = f"write {node.text} {{ Cause -> 0.8 }}"
            raise CompileError(f"{node.text} needs rows", node.span, hint)
        if isinstance(node, tree.Name) and node.text == "uniform":
            if not isinstance(meaning, VariableSymbol) or not _could_copy(meaning, beside):
                return Term("uniform", (), node.span)
            message = "uniform is both a distribution and a variable"
            raise CompileError(message, node.span, "rename the variable")
        return self.bind(node, context, beside)

    def _named_distribution(self, call: tree.Call, context: Context, name: str, of: Type) -> Term:
        refuse_evidence(call)
        operands = tuple(self.bind(*item) for item in self.items(call.arguments, context))
        if call.function.text == "weights":
            _check_by_position(name, of, len(operands), call.span)
        else:
            check_argument_count(call, len(operands))
        return Term(call.function.text, operands, call.span)

    def _share(self, expression: tree.Expression, context: Context) -> Term:
        if not isinstance(expression, tree.Name) or expression.text != "rest":
            return self.bind(expression, context)
        if role := self.rival("rest", context, in_pattern=True):
            message = f"rest is both the remaining probability and a {role}"
            raise CompileError(message, expression.span, f"rename the {role}")
        return Term("rest", (), expression.span)

    def _shares_by_name(
        self, literal: tree.MapLiteral, context: Context, beside: Beside
    ) -> dict[int, Term]:
        assert beside.type is not None
        shares: dict[int, Term] = {}
        for entry in literal.entries:
            for inner in self.passes(entry.clauses, context):
                position = self._key_position(entry.key, inner, beside, beside.type)
                if position in shares:
                    message = f"the state {beside.type.states[position]} is given twice"
                    raise CompileError(message, entry.key.span)
                shares[position] = self._share(entry.value, inner)
        return shares

    def _key_position(
        self, key: tree.Expression, context: Context, beside: Beside, of: Type
    ) -> int:
        # In `{low: low}` the key is plainly the state; only a loop variable leaves room for doubt.
        if isinstance(key, tree.Name) and of.has_state(key.text):
            binding = context.bindings.get(key.text)
            if binding is None or role_of(binding) != "loop variable":
                self.expect_state(key, beside)
                return of.positions[key.text]
        term = self.bind(key, context, beside._replace(is_pattern=True))
        if (atom := atom_of(term)) is None:
            raise CompileError(f"a key must be a state of {beside.name}", key.span)
        if (position := of.position_of(atom)) is None:
            raise no_such_state(beside.name, of, atom, term)
        return position


def _could_copy(variable: VariableSymbol, beside: Beside) -> bool:
    if variable.name == beside.name or beside.type is None:
        return False
    return variable.type is None or any(map(beside.type.has_state, variable.type.states))


def _shares(by_position: dict[int, Term], span: Span) -> Term:
    rests = [term for term in by_position.values() if term.operator == "rest"]
    if len(rests) > 1:
        raise CompileError("only one entry can be `rest`", rests[1].span)
    return Term("shares", tuple(by_position.values()), span, tuple(by_position))


def _check_by_position(name: str, of: Type, count: int, span: Span) -> None:
    has_decimal_comma = count > of.size and re.search(r"\b0,\d", span.text)
    if not of.has_written_order:
        message = f"{name} is a bool, and its states are too easy to list in the wrong order"
        hint = "write P(true) alone, or {true: ..., false: ...}"
        if count != 2:
            hint = f"for {count} states, give {name} a type; for a bool, write P(true) alone"
        raise CompileError(message, span, DECIMAL_COMMA_HINT if has_decimal_comma else hint)
    if count != of.size:
        message = (
            f"{name} has {counted(of.size, 'state')}, but this lists {counted(count, 'number')}"
        )
        hint = f"give one each for {listed([str(state) for state in of.members[:1000]])}"
        raise CompileError(message, span, DECIMAL_COMMA_HINT if has_decimal_comma else hint)
