"""Turns an expression into a term: resolves its names and works out its constant parts."""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from bnlang.compiler.binding.functions import (
    QUESTIONS,
    NotACondition,
    check_argument_count,
    check_function,
    misplaced,
)
from bnlang.compiler.binding.inclusions import Inclusions
from bnlang.compiler.binding.resolving import Meaning, Missing
from bnlang.compiler.binding.symbols import (
    AlreadyReported,
    Context,
    Deferred,
    EvidenceSymbol,
    Names,
    VariableSymbol,
    role_of,
)
from bnlang.compiler.binding.type_reading import TypeReader
from bnlang.compiler.values.evaluation import evaluate_constant, truths_of
from bnlang.compiler.values.grid import Grid, state_hint
from bnlang.compiler.values.terms import Term, atom_of, constant
from bnlang.compiler.values.types import Atom, Type, number_in
from bnlang.diagnostics import CompileError, Span, nearest
from bnlang.syntax import tree
from bnlang.syntax.spelling import quoted, spelt_state

_AGGREGATES = {"any": "or", "all": "and", "sum": "+", "count": "+", "min": "min", "max": "max"}
_OF_NOTHING = {"or": Atom.of_truth(False), "and": Atom.of_truth(True), "+": Atom.of_number(0)}
_INVERSES = {"-": "neg", "/": "over"}


class Beside(NamedTuple):
    """The variable whose states a name may be. Without a type, any word will do."""

    name: str = ""
    type: Type | None = None
    is_pattern: bool = False


ANY_WORD = Beside()
Reader = Callable[[tree.Expression, Context, Beside | None], Term]


class Binder(TypeReader):
    """Terms from one binder share their slots: `inputs` lists the variable in each."""

    def __init__(self, names: Names, *, allows_questions: bool = False) -> None:
        super().__init__(names)
        self.inputs: dict[VariableSymbol, int] = {}
        self._allows_questions = allows_questions
        self._inclusions = Inclusions()

    def bind(  # noqa: C901 (one case for each kind of node)
        self, expression: tree.Expression, context: Context, beside: Beside | None = None
    ) -> Term:
        node = tree.ungrouped(expression)
        match node:
            case tree.Name() | tree.Path():
                return self._reference(node, context, beside)
            case tree.Number(text=text):
                if math.isinf(float(text)):
                    raise CompileError(f"{text[:40]} is too large for a number", node.span)
                return constant(Atom(text, float(text), is_written=True), node.span)
            case tree.Truth():
                return constant(Atom.of_truth(node.value), node.span)
            case tree.Unary():
                return _unary(node, self.bind(node.operand, context))
            case tree.Chain():
                return self._chain(node, context)
            case tree.Binary(operator="^"):
                operands = [self.bind(node.left, context), self.bind(node.right, context)]
                return folded("^", operands, node.span)
            case tree.Binary(operator="in"):
                return self._in(node, context)
            case tree.Binary() if node.operator != "..":
                return self._comparison(node, context)
            case tree.Cases():
                if beside is ANY_WORD:  # a variable among the outcomes says which words are states
                    outcomes = [*(branch.outcome for branch in node.branches), node.otherwise]
                    beside = self._named_subject((each, context) for each in outcomes) or beside
                return self.cases(node, context, beside, self.bind)
            case tree.Call():
                return self._call(node, context)
        raise misplaced(node)

    def constant(self, expression: tree.Expression, context: Context, what: str) -> Atom:
        atom = atom_of(self.bind(expression, context))
        if atom is None:
            hint = "it can use numbers, params and loop variables"
            raise CompileError(f"{what} cannot depend on a variable", expression.span, hint)
        return atom

    def slot(self, variable: VariableSymbol, span: Span) -> Term:
        if variable.is_failed:
            raise AlreadyReported
        self.is_specific = True
        return Term("variable", (), span, self.inputs.setdefault(variable, len(self.inputs)))

    def subject(self, expression: tree.Expression, context: Context) -> Beside | None:
        """What an expression tells about the states that may stand beside it."""
        if isinstance(expression, tree.Call) and expression.function.text in ("min", "max"):
            return self._named_subject(islice(self.items(expression.arguments, context), 1))
        meaning = self.follow(expression, context)
        if isinstance(meaning, VariableSymbol):
            if meaning.is_failed:
                raise AlreadyReported
            return Beside(meaning.name, meaning.type) if meaning.type else None
        if isinstance(meaning, Atom) and meaning.type:
            return Beside(expression.span.text, meaning.type)
        return None

    def cases(
        self, node: tree.Cases, context: Context, beside: Beside | None, read: Reader
    ) -> Term:
        """A branch that a constant rules out is not read, so it may name what does not exist."""
        operands, last = [], node.otherwise
        for branch in node.branches:
            condition = self.bind(branch.condition, context)
            if atom_of(condition) is None:
                operands += [condition, read(branch.outcome, context, beside)]
            elif truths_of(Grid((), (), ()), condition):
                last = branch.outcome
                break
        otherwise = read(last, context, beside)
        return Term("if", (*operands, otherwise), node.span) if operands else otherwise

    def membership(
        self, subject: Term, members: tree.Expression, context: Context, beside: Beside | None
    ) -> Term:
        span = members.span
        members, context = self.unwrapped(members, context)
        if isinstance(members, tree.SetLiteral):
            terms = [self.bind(*item, beside) for item in self.items(members.items, context)]
            return folded("in", [subject, *terms], span)
        values = self.domain(members, context)
        if isinstance(values, range):
            ends = [constant(Atom.of_number(end), span) for end in (values.start, values.stop - 1)]
            return folded("between", [subject, *ends], span)
        atoms = [constant(atom, span) for atom in values if isinstance(atom, Atom)]
        return folded("in", [subject, *atoms], span)

    def evidence_items(self, evidence: EvidenceSymbol) -> list[tuple[tree.Expression, Context]]:
        items = [item for item in evidence.statement.items if not isinstance(item, tree.Broken)]
        return list(self.items(items, evidence.context))

    def state(self, name: tree.Name, context: Context, beside: Beside) -> Term | None:
        """The name as a state, if it is one. Unquoted, it must not name a value as well."""
        self.expect_state(name, beside)
        if beside.type is None or not beside.type.has_state(name.text):
            return None
        if not name.is_quoted and (role := self.rival(name.text, context, beside.is_pattern)):
            hint = f"write {quoted(name.text)} for the state, or rename the {role}"
            message = f"{name.text} is both a state of {beside.name} and a {role}"
            raise CompileError(message, name.span, hint)
        return constant(Atom.of_state(name.text), name.span)

    def expect_state(self, word: tree.Node, beside: Beside | None) -> None:
        if self.names.watch and beside and beside.name:
            self.names.watch.note_owner(word, beside.name, beside.type)

    def rival(self, word: str, context: Context, in_pattern: bool) -> str | None:
        """The role of whatever else a bare state could be taken for."""
        other = context.bindings.get(word)
        if other is not None:
            return role_of(other)
        symbol = self.names.find(word, word, context.space)
        if symbol and symbol.role in (("param",) if in_pattern else ("param", "variable")):
            return symbol.role
        return None

    def _named_subject(self, items: Iterable[tuple[tree.Expression, Context]]) -> Beside | None:
        """The first of the items that is a variable whose states are words."""
        subjects = (self.subject(*item) for item in items)
        return next((s for s in subjects if s and s.type and not s.type.has_numbers), None)

    def _reference(self, node: tree.Reference, context: Context, beside: Beside | None) -> Term:
        if beside and isinstance(node, tree.Name) and (state := self.state(node, context, beside)):
            return state
        meaning = self.resolve(node, context)
        match meaning:
            case VariableSymbol():
                return self.slot(meaning, node.span)
            case int():
                return constant(Atom.of_number(meaning), node.span)
            case Atom():
                return constant(meaning, node.span)
            case Deferred() if meaning.role != "type":
                return self._deferred(meaning, node.span, beside)
            case EvidenceSymbol():
                return self._event(meaning, node.span)
            case Missing():
                return self._word(meaning, beside)
        raise self.misuse(meaning, node, "value")

    def _deferred(self, deferred: Deferred, span: Span, beside: Beside | None) -> Term:
        if deferred.atom:
            return constant(deferred.atom, span)
        if isinstance(tree.ungrouped(deferred.expression), tree.MapLiteral | tree.ListLiteral):
            hint = f"an entry of a map is read as in {deferred.name}[key]"
            raise CompileError(f"{deferred.name} holds several values, not one", span, hint)
        with self.expanding(deferred):
            term = self.bind(deferred.expression, deferred.context, beside)
        atom = atom_of(term)
        if atom is None or atom.number is None:
            return term
        atom = atom._replace(is_written=False)
        if not isinstance(tree.ungrouped(deferred.expression), tree.Name | tree.Path | tree.Cases):
            deferred.atom = atom
        return constant(atom, span)

    def _event(self, evidence: EvidenceSymbol, span: Span) -> Term:
        try:
            with self._inclusions.including(evidence, span):
                conditions = [self.bind(*item) for item in self.evidence_items(evidence)]
        except NotACondition:
            message = f"{evidence.name} is no event, as it holds more than conditions"
            raise NotACondition(message, span, "use it only to the right of |") from None
        return folded("and", conditions, span)

    def _word(self, missing: Missing, beside: Beside | None) -> Term:
        name, span = missing.name, missing.span
        number = math.inf if name == "inf" else number_in(name)
        if number is not None:
            return constant(Atom(name, number, is_written=True), span)
        if beside is None or not missing.is_plain or self.is_lost(missing):
            raise self.unknown(missing)
        if beside.type is None:
            return constant(Atom(name), span)
        is_named = not beside.type.has_numbers or beside.type.edges is not None
        if not beside.is_pattern and not (is_named and nearest(name, beside.type.states)):
            could_be_name = nearest(name, islice(self.names.visible_from(missing.context), 2000))
            if could_be_name not in (None, beside.name) or not (is_named or beside.type.is_bool):
                raise self.unknown(missing)
        message = f"{spelt_state(name)} is not a state of {beside.name}"
        raise CompileError(message, span, state_hint(name, beside.type))

    def _chain(self, node: tree.Chain, context: Context) -> Term:
        operands = [self.bind(node.operands[0], context)]
        for sign, operand in zip(node.operators, node.operands[1:]):
            term = self.bind(operand, context)
            operands.append(
                Term(_INVERSES[sign], (term,), term.span) if sign in _INVERSES else term
            )
        operator = {"-": "+", "/": "*"}.get(node.operators[0], node.operators[0])
        return folded(operator, operands, node.span)

    def _comparison(self, node: tree.Binary, context: Context) -> Term:
        left, right = tree.ungrouped(node.left), tree.ungrouped(node.right)
        of_left = self.subject(left, context)
        if of_left and isinstance(right, tree.Name) and (s := self.state(right, context, of_left)):
            return folded(node.operator, [self.bind(left, context), s], node.span)
        of_right = self.subject(right, context)
        if not (of_left or of_right) and self._compares_words(left, right, context):
            of_left = of_right = ANY_WORD
        operands = [self.bind(left, context, of_right), self.bind(right, context, of_left)]
        return folded(node.operator, operands, node.span)

    def _in(self, node: tree.Binary, context: Context) -> Term:
        loose = ANY_WORD if self._may_be_word(node.left, context) else None
        beside = self.subject(node.left, context) or loose
        subject = self.bind(node.left, context, loose)
        return self.membership(subject, node.right, context, beside)._replace(span=node.span)

    def _may_be_word(self, expression: tree.Expression, context: Context) -> bool:
        """Whether a param, argument, loop variable or `if` may hold a word that no type lists."""
        expression = tree.ungrouped(expression)
        if not isinstance(expression, tree.Name | tree.Path):
            return isinstance(expression, tree.Cases)
        if not isinstance(self.resolve(expression, context), Deferred):
            return False
        held = self.follow(expression, context)
        return isinstance(held, Missing) or (
            isinstance(held, Deferred) and isinstance(tree.ungrouped(held.expression), tree.Cases)
        )

    def _compares_words(
        self, left: tree.Expression, right: tree.Expression, context: Context
    ) -> bool:
        """Whether undeclared names on the two sides are words, as in `which = main`, not slips."""
        sides = (left, right)
        may_be_words = [self._may_be_word(side, context) for side in sides]
        meanings: list[Meaning | None] = [self.follow(side, context) for side in sides]
        if not all(may or isinstance(m, Missing) for may, m in zip(may_be_words, meanings)):
            return False
        for side, held, other in zip(sides, meanings, reversed(meanings)):
            if isinstance(held, Missing) and isinstance(other, Missing):
                self._check_word_argument(side, context, held, other.name)
        return any(may_be_words)

    def _check_word_argument(
        self, side: tree.Expression, context: Context, held: Missing, state: str
    ) -> None:
        """An argument that is compared with some type's state is likely a misspelt variable."""
        binding = context.bindings.get(side.text) if isinstance(side, tree.Name) else None
        if binding is not None and role_of(binding) == "template argument":
            types = [of for of in list(self.names.types.values()) if of.has_state(state)]
            if types and not any(of.has_state(held.name) for of in types):
                raise self.unknown(held)

    def _call(self, call: tree.Call, context: Context) -> Term:
        name = call.function.text
        if name in QUESTIONS and self._allows_questions:
            return Term("ask", (), call.span, (call, context))
        check_function(call)
        operands = []
        for item, own in self.items(call.arguments, context):
            operand = self.bind(item, own)
            operands.append(Term("count", (operand,), item.span) if name == "count" else operand)
        check_argument_count(call, len(operands))
        return folded(_AGGREGATES.get(name, name), operands, call.span)


def folded(operator: str, operands: list[Term], span: Span) -> Term:
    """The term, or its value if it mentions no variable."""
    if not operands:
        return constant(_OF_NOTHING[operator], span)
    term = Term(operator, tuple(operands), span)
    for operand in operands:
        is_wrapper = operand.operator in ("neg", "over", "count")
        if atom_of(operand.operands[0] if is_wrapper else operand) is None:
            return term
    return constant(evaluate_constant(term), span)


def _unary(node: tree.Unary, operand: Term) -> Term:
    atom = atom_of(operand)
    if node.operator == "-" and atom and atom.is_number and atom.number and not atom.type:
        text = atom.text[1:] if atom.text.startswith("-") else f"-{atom.text}"
        return constant(Atom(text, -atom.number, atom.is_written), node.span)
    return folded("not" if node.operator == "not" else "neg", [operand], node.span)
