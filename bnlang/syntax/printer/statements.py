"""Puts statements and their rows on a page."""

from collections.abc import Iterable, Iterator

from bnlang.diagnostics import Span
from bnlang.syntax import tree
from bnlang.syntax.plain_rows import words_of_rows
from bnlang.syntax.printer.expressions import clauses, items, pieces, separated
from bnlang.syntax.printer.layout import Bracket, Page, Pieces, Row, flat
from bnlang.syntax.spelling import normalised


def print_statements(page: Page, statements: Iterable[tree.Statement]) -> None:
    for statement in statements:
        page.statement(_head(statement), statement.span)
        match statement:
            case (
                tree.Var(definition=tree.Table() as table)
                | tree.Var(definition=tree.Gate(table=table))
                | tree.Factor(table=table)
            ):
                page.table(list(_rows(page, table)), table.span)
            case tree.Template(body=body) | tree.Loop(body=body):
                with page.block(body.span):
                    print_statements(page, body.statements)
            case tree.Evidence():
                with page.block(statement.span):
                    for finding in statement.items:
                        page.statement(pieces(finding), finding.span)


def _head(statement: tree.Statement) -> Pieces:
    """A statement up to its block, if it has one."""
    match statement:
        case tree.Var():
            parts = (_after(": ", statement.type), _after(" | ", *statement.parents))
            return ["var ", *pieces(statement.name), *parts[0], *parts[1], *_definition(statement)]
        case tree.TypeDeclaration() | tree.Param():
            keyword = "param " if isinstance(statement, tree.Param) else "type "
            return [keyword, *pieces(statement.name), " = ", *pieces(statement.value)]
        case tree.Factor():
            return _after("factor ", *statement.scope)
        case tree.Evidence():
            return _after("evidence ", statement.name)
        case tree.Template():
            parameters = Bracket("()", items(statement.parameters), _before_body(statement))
            return ["template ", *pieces(statement.name), parameters]
        case tree.Use():
            call = [
                *pieces(statement.template),
                Bracket("()", items(statement.arguments), statement.span),
            ]
            return ["use ", *pieces(statement.name), " = ", *call]
        case tree.Import():
            return ["import ", *separated(statement.path, "."), *_after(" as ", statement.alias)]
        case tree.Loop():
            return pieces(statement.clause)
    assert isinstance(statement, tree.Query)
    return _query(statement)


def _after(sign: str, *nodes: tree.Node | None) -> Pieces:
    """`sign` and then the nodes, or nothing if there are none."""
    present = [node for node in nodes if node is not None]
    return [sign, *separated(present)] if present else []


def _before_body(template: tree.Template) -> Span:
    return template.span._replace(end=template.body.span.start)


def _definition(variable: tree.Var) -> Pieces:
    match variable.definition:
        case tree.Draw(distribution=drawn) | tree.Gate(kind=drawn):
            return _after(" ~ ", drawn)
        case tree.Equation(value=value):
            return _after(" = ", value)
        case tree.Unknown():
            return [" ~ ?"]
    return []


def _query(query: tree.Query) -> Pieces:
    label = [*pieces(query.name), ": "] if query.name else []
    keyword = "assert " if query.is_assert else "query "
    return [keyword, *label, *pieces(query.expression), *_after(" with ", *query.options)]


def _rows(page: Page, table: tree.Table) -> Iterator[Row]:
    for row in table.rows:
        if isinstance(row, tree.Row):
            yield _row(page, row)
        elif isinstance(row, tree.PlainRows):
            for offset, patterns, outcome in words_of_rows(row.text):
                words, start = list(map(normalised, patterns)), row.span.start + offset
                if isinstance(outcome, str):
                    yield Row(words, [normalised(outcome)], (), start)
                else:
                    yield Row(words, (), outcome, start)


def _row(page: Page, row: tree.Row) -> Row:
    patterns, outcome = [flat(pieces(pattern)) for pattern in row.patterns], row.outcome
    if isinstance(outcome, tree.ListLiteral) and not page.has_comment_in(outcome.span):
        numbers = [item.text for item in outcome.items if isinstance(item, tree.Number)]
        if numbers and len(numbers) == len(outcome.items):
            return Row(patterns, clauses(row.clauses), numbers, row.span.start)
    return Row(patterns, [*pieces(outcome), *clauses(row.clauses)], (), row.span.start)
