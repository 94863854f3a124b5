"""The last pass: compiles each `query` and `assert` statement."""

import re
from contextlib import suppress

from bnlang.compiler.binding.expressions import Binder
from bnlang.compiler.binding.symbols import Context, Deferred, Names, VariableSymbol
from bnlang.compiler.queries import Ask, Formula, Query
from bnlang.compiler.questions.asking import Asker
from bnlang.compiler.questions.formulas import FormulaMaker
from bnlang.compiler.values.terms import COMPARISONS, Term, atom_of
from bnlang.diagnostics import CompileError, Error
from bnlang.network.questions import BestStates
from bnlang.planner.options import Options, check_option
from bnlang.syntax import tree
from bnlang.syntax.spelling import QUOTED, spelt_state

_LINE_BREAK = re.compile(rf"({QUOTED})|(?<![ \t])(?:[ \t]*+(?:#[^\r\n]*+)?[\r\n][ \t]*+)+")


def compile_statement(statement: tree.Query, context: Context, names: Names, asker: Asker) -> Query:
    binder, maker = Binder(names, allows_questions=True), FormulaMaker(asker)
    term = binder.bind(statement.expression, context)
    if statement.is_assert and atom_of(term):
        term = _with_both_sides(tree.ungrouped(statement.expression), context, binder) or term
    formula = maker.truth(term) if statement.is_assert else maker.answer(term)
    return Query(
        text=_text(tree.ungrouped(statement.expression), context, Binder(names)),
        formula=formula,
        name=binder.full_name(statement.name, context) if statement.name else None,
        options=_options(statement.options, formula, context, Binder(names)),
        is_assert=statement.is_assert,
        span=statement.span,
    )


def _with_both_sides(claim: tree.Expression, context: Context, binder: Binder) -> Term | None:
    """A comparison of constant numbers, not worked out, so that a failure can show them."""
    if isinstance(claim, tree.Binary) and claim.operator in COMPARISONS:
        with suppress(Error):
            sides = (binder.bind(claim.left, context), binder.bind(claim.right, context))
            if all((atom := atom_of(side)) and atom.is_number and not atom.type for side in sides):
                return Term(claim.operator, sides, claim.span)
    return None


def _options(
    options: tuple[tree.Option, ...], formula: Formula, context: Context, binder: Binder
) -> Options:
    settings = {}
    for option in options:
        name = option.name.text
        if name in settings:
            raise CompileError(f"the option {name} is given twice", option.span)
        if name == "top" and not (
            isinstance(formula, Ask) and isinstance(formula.question, BestStates)
        ):
            raise CompileError("top is an option only of mpe and map", option.span, "remove it")
        value = _option_value(option.value, context, binder)
        try:
            settings[name] = check_option(name, value)
        except Error as error:
            raise CompileError.of(error.at(option.span).diagnostics) from None
    return Options(**settings)


def _option_value(expression: tree.Expression, context: Context, binder: Binder) -> object:
    node, context = binder.unwrapped(expression, context)
    is_exact = isinstance(node, tree.Number) and node.text.isdigit() and len(node.text) < 30
    text = node.span.text if is_exact else binder.key(node, context)  # a seed needs every digit
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return text


def _text(expression: tree.Expression, context: Context, binder: Binder) -> str:
    """The query on one line. In a loop or template it names this instance's own variables."""
    source, position, end = expression.span
    pieces = []
    pending: list[tuple[tree.Node, frozenset[str]]] = [(expression, frozenset())]
    while pending and context.depth:
        node, hidden = pending.pop()
        if isinstance(node, tree.Generator | tree.Entry):
            hidden |= {clause.name.text for clause in node.clauses}
        if (shown := _instance_text(node, hidden, context, binder)) is not None:
            pieces += [source.text[position : node.span.start], shown]
            position = node.span.end
        else:
            pending += [(child, hidden) for child in reversed(_used_parts(node))]
    text = "".join([*pieces, source.text[position:end]])
    return _LINE_BREAK.sub(_joint, text)


def _joint(match: re.Match[str]) -> str:
    """What stands for a line break: a space, except just inside a bracket."""
    if match[1]:  # a quoted name, matched only so that a # in it is no comment
        return match[1]
    before, after = match.string[match.start() - 1], match.string[match.end()]
    return "" if before in "([{" or after in ")]}" else " "


def _used_parts(node: tree.Node) -> list[tree.Node]:
    """The children of a node, but for names that refer to no value."""
    parts = list(tree.children(node))
    if isinstance(node, tree.Path):
        return [part for part in parts if isinstance(part, tree.Index)]
    return parts[1:] if isinstance(node, tree.Call | tree.Clause) else parts


def _instance_text(
    node: tree.Node, hidden: frozenset[str], context: Context, binder: Binder
) -> str | None:
    if not isinstance(node, tree.Name | tree.Path) or hidden & set(
        re.findall(r"\w+", node.span.text)
    ):
        return None
    with suppress(Error):
        meaning = binder.follow(node, context)
        if isinstance(meaning, VariableSymbol):
            is_same = isinstance(node, tree.Name) and node.text == meaning.name
            return None if is_same else meaning.name
        is_simple = not isinstance(meaning, Deferred) or isinstance(meaning.expression, tree.Number)
        if isinstance(node, tree.Name) and node.text in context.bindings and is_simple:
            return spelt_state(binder.key(node, context))
    return None
