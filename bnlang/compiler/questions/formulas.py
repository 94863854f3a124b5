"""Lowers the arithmetic and logic round the questions of a query to a formula."""

from collections.abc import Sequence

from bnlang.compiler.binding.report import raise_together
from bnlang.compiler.queries import Ask, Constant, Formula, Operation
from bnlang.compiler.questions.asking import Asker
from bnlang.compiler.values.terms import COMPARISONS, Term
from bnlang.diagnostics import CompileError, Error, Span
from bnlang.network import questions

_NUMBER_QUESTIONS = (
    questions.Probability,
    questions.Expectation,
    questions.Entropy,
    questions.PartitionFunction,
)
_TRUTH_OPERATORS = ("and", "or", "not", "any", "all", "near", *COMPARISONS)


def is_truth(formula: Formula) -> bool:
    if isinstance(formula, Constant):
        return isinstance(formula.value, bool)
    if isinstance(formula, Ask):
        return isinstance(formula.question, questions.Independence)
    if formula.operator == "if":
        return is_truth(formula.operands[1])
    return formula.operator in _TRUTH_OPERATORS


class FormulaMaker:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker

    def answer(self, term: Term) -> Formula:
        """A whole query, which alone may be a table."""
        if term.operator == "ask":
            return Ask(self._asker.ask(*term.value, as_number=False), term.span)
        return self._scalar(term)

    def truth(self, term: Term) -> Formula:
        formula = self._scalar(term)
        if not is_truth(formula):
            hint = "compare it, as in P(A) > 0.5 or near(P(A), 0.5, 1e-9)"
            raise CompileError("this is a number, but true or false is needed", term.span, hint)
        return formula

    def _scalar(self, term: Term) -> Formula:  # noqa: C901 (one case for each operator)
        operator, operands, span, _ = term
        match operator:
            case "constant":
                return _constant(term)
            case "variable":
                name = span.text
                hint = f"ask about it with P({name}), P({name} = state) or E({name})"
                raise CompileError(f"{name} is a variable, so it has no single value", span, hint)
            case "ask":
                return self._question(term)
            case "and" | "or" | "not" | "count":
                if len(operands) != 2:
                    operator = {"and": "all", "or": "any"}.get(operator, operator)
                return Operation(operator, self._each(operands, are_truths=True), span)
            case "if":
                return self._cases(operands, span)
            case "+":
                return self._sum(operands, span)
            case "*":
                return self._product(operands, span)
            case "in":
                subject, *members = self._each(operands)
                return Operation(
                    "any", tuple(Operation("=", (subject, m), span) for m in members), span
                )
            case "between":
                hint = "write x >= low and x <= high"
                raise CompileError("a range holds integers, so an answer is not in one", span, hint)
        return Operation(operator, self._each(operands), span)

    def _each(self, terms: Sequence[Term], *, are_truths: bool = False) -> tuple[Formula, ...]:
        formulas, errors = [], []
        for term in terms:
            try:
                formulas.append(self.truth(term) if are_truths else _as_number(self._scalar(term)))
            except Error as error:
                errors.append(error)
        raise_together(errors)
        return tuple(formulas)

    def _question(self, term: Term) -> Formula:
        question = self._asker.ask(*term.value, as_number=True)
        if not isinstance(question, (*_NUMBER_QUESTIONS, questions.Independence)):
            message = "this gives a table, but a number is needed here"
            raise CompileError(message, term.span, "ask for one entry with P(A = state)")
        return Ask(question, term.span)

    def _cases(self, operands: tuple[Term, ...], span: Span) -> Formula:
        conditions = self._each(operands[:-1:2], are_truths=True)
        outcomes = [self._scalar(outcome) for outcome in (*operands[1::2], operands[-1])]
        if not all(map(is_truth, outcomes)):
            outcomes = list(map(_as_number, outcomes))
        return _first_that_holds(conditions, outcomes, span)

    def _sum(self, operands: tuple[Term, ...], span: Span) -> Formula:
        if len(operands) == 2 and operands[1].operator == "neg":
            return Operation("-", self._each((operands[0], *operands[1].operands)), span)
        return Operation("+" if len(operands) == 2 else "sum", self._each(operands), span)

    def _product(self, operands: tuple[Term, ...], span: Span) -> Formula:
        parts = self._each(
            [term.operands[0] if term.operator == "over" else term for term in operands]
        )
        above = [part for part, term in zip(parts, operands) if term.operator != "over"]
        below = [part for part, term in zip(parts, operands) if term.operator == "over"]
        product = _multiplied(above, span)
        return Operation("/", (product, _multiplied(below, span)), span) if below else product


def _constant(term: Term) -> Constant:
    atom = term.value
    if atom.number is None or abs(atom.number) == float("inf"):
        raise CompileError(f"{atom.text} is not a finite number", term.span)
    return Constant(bool(atom.number) if atom.is_truth else atom.number, term.span)


def _as_number(formula: Formula) -> Formula:
    return Operation("count", (formula,), formula.span) if is_truth(formula) else formula


# The next two halve their lists, so that a long run makes no deep formula.


def _multiplied(parts: Sequence[Formula], span: Span) -> Formula:
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return Operation("*", (_multiplied(parts[:half], span), _multiplied(parts[half:], span)), span)


def _first_that_holds(
    conditions: Sequence[Formula], outcomes: Sequence[Formula], span: Span
) -> Formula:
    """There is one more outcome than conditions."""
    if not conditions:
        return outcomes[0]
    half = len(conditions) // 2 + 1 if len(conditions) > 20 else 1
    early = _first_that_holds(conditions[: half - 1], outcomes[:half], span)
    late = _first_that_holds(conditions[half:], outcomes[half:], span)
    is_early = Operation("any", tuple(conditions[:half]), span) if half > 1 else conditions[0]
    return Operation("if", (is_early, early, late), span)
