"""Makes a node for each rule of the grammar, as the parser reduces it."""

from typing import Any

from bnlang.diagnostics import Span
from bnlang.syntax import tree
from bnlang.syntax.spelling import normalised, unquoted
from bnlang.syntax.tokens import Token

Parts = list[Any]  # of a rule: tokens, nodes, tuples of nodes, and None for what was left out


def _span(first: Token | tree.Node, last: Token | tree.Node) -> Span:
    return Span(first.span.source, first.span.start, last.span.end)


def _whole(parts: Parts) -> Span:
    return _span(parts[0], parts[-1])


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple([part for part in parts if type(part) is not Token])


class TreeBuilder:
    """Lark calls the method that is named after a rule. It holds no state."""

    file = parents = patterns = parameters = import_path = staticmethod(_nodes)
    options = items = arguments = staticmethod(_nodes)

    def block(self, parts: Parts) -> tree.Block:
        return tree.Block(_whole(parts), _nodes(parts))

    def variable(self, parts: Parts) -> tree.Var:
        keyword, name, annotation, parents, definition = parts
        last = definition or (parents[-1] if parents else annotation or name)
        return tree.Var(_span(keyword, last), name, annotation, parents or (), definition)

    def annotation(self, parts: Parts) -> Any:
        return parts[1]

    member = given = annotation

    def table(self, parts: Parts) -> Any:
        return parts[0]

    def draw(self, parts: Parts) -> tree.Draw:
        return tree.Draw(_whole(parts), parts[1])

    def gate(self, parts: Parts) -> tree.Gate:
        return tree.Gate(_whole(parts), parts[1], parts[2])

    def unknown(self, parts: Parts) -> tree.Unknown:
        return tree.Unknown(_whole(parts))

    def equation(self, parts: Parts) -> tree.Equation:
        return tree.Equation(_whole(parts), parts[1])

    def rows(self, parts: Parts) -> tree.Table:
        return tree.Table(_whole(parts), _nodes(parts))

    def row(self, parts: Parts) -> tree.Row:
        patterns, _, outcome, *clauses = parts
        return tree.Row(_span(patterns[0], parts[-1]), patterns, outcome, tuple(clauses))

    def plain_rows(self, parts: Parts) -> tree.PlainRows:
        return tree.PlainRows(parts[0].span, parts[0].text)

    def wildcard(self, parts: Parts) -> tree.Wildcard:
        return tree.Wildcard(parts[0].span)

    def otherwise(self, parts: Parts) -> tree.Otherwise:
        return tree.Otherwise(parts[0].span)

    def broken(self, parts: Parts) -> tree.Broken:
        return tree.Broken(parts[0].span, tuple(parts[0].text.splitlines()))

    def type_declaration(self, parts: Parts) -> tree.TypeDeclaration:
        return tree.TypeDeclaration(_whole(parts), parts[1], parts[3])

    def param(self, parts: Parts) -> tree.Param:
        return tree.Param(_whole(parts), parts[1], parts[3])

    def factor(self, parts: Parts) -> tree.Factor:
        return tree.Factor(_whole(parts), parts[1], parts[2])

    def findings(self, parts: Parts) -> Parts:
        return parts

    def evidence(self, parts: Parts) -> tree.Evidence:
        keyword, name, findings = parts
        lines = [line if type(line) is tuple else (line,) for line in _nodes(findings)]
        items = tuple(item for line in lines for item in line)
        return tree.Evidence(_span(keyword, findings[-1]), name, items)

    def template(self, parts: Parts) -> tree.Template:
        return tree.Template(_whole(parts), parts[1], parts[3] or (), parts[5])

    def use(self, parts: Parts) -> tree.Use:
        return tree.Use(_whole(parts), parts[1], parts[3], parts[5] or ())

    def import_statement(self, parts: Parts) -> tree.Import:
        path, alias = parts[1], parts[-1]
        return tree.Import(_span(parts[0], alias or path[-1]), path, alias)

    def loop(self, parts: Parts) -> tree.Loop:
        return tree.Loop(_whole(parts), *parts)

    def query(self, parts: Parts) -> tree.Query:
        keyword, *label, expression, options = parts
        span = _span(keyword, options[-1] if options else expression)
        return tree.Query(span, keyword.text == "assert", label[0], expression, options or ())

    def option(self, parts: Parts) -> tree.Option:
        return tree.Option(_whole(parts), parts[0], parts[2])

    def cases(self, parts: Parts) -> tree.Cases:
        return tree.Cases(_whole(parts), _nodes(parts[:-1]), parts[-1])

    def branch(self, parts: Parts) -> tree.Branch:
        return tree.Branch(_whole(parts), parts[0], parts[2])

    def chain(self, parts: Parts) -> tree.Chain:
        operators = tuple([token.text for token in parts[1::2]])
        return tree.Chain(_whole(parts), tuple(parts[::2]), operators)

    def unary(self, parts: Parts) -> tree.Unary:
        return tree.Unary(_whole(parts), parts[0].text, parts[1])

    def binary(self, parts: Parts) -> tree.Binary:
        left, sign, right = parts
        return tree.Binary(_whole(parts), left, "=" if sign.text == "==" else sign.text, right)

    def number(self, parts: Parts) -> tree.Number:
        return tree.Number(parts[0].span, parts[0].text)

    def truth(self, parts: Parts) -> tree.Truth:
        return tree.Truth(parts[0].span, parts[0].text == "true")

    def call(self, parts: Parts) -> tree.Call:
        return tree.Call(_whole(parts), parts[0], parts[2] or (), parts[3] or ())

    def group(self, parts: Parts) -> tree.Group:
        return tree.Group(_whole(parts), parts[1])

    def list_literal(self, parts: Parts) -> tree.ListLiteral:
        return tree.ListLiteral(_whole(parts), parts[1] or ())

    def set_literal(self, parts: Parts) -> tree.SetLiteral:
        return tree.SetLiteral(_whole(parts), parts[1] or ())

    def map_literal(self, parts: Parts) -> tree.MapLiteral:
        return tree.MapLiteral(_whole(parts), _nodes(parts))

    def entry(self, parts: Parts) -> tree.Entry:
        return tree.Entry(_whole(parts), parts[0], parts[2], tuple(parts[3:]))

    def path(self, parts: Parts) -> tree.Path:
        return tree.Path(_whole(parts), parts[0], tuple(parts[1:]))

    def index(self, parts: Parts) -> tree.Index:
        return tree.Index(_whole(parts), _nodes(parts))

    def name(self, parts: Parts) -> tree.Name:
        kind, text, span = parts[0]
        is_quoted = kind == "QUOTED"
        return tree.Name(span, normalised(unquoted(text) if is_quoted else text), is_quoted)

    def generator(self, parts: Parts) -> tree.Generator:
        return tree.Generator(_whole(parts), parts[0], tuple(parts[1:]))

    def star(self, parts: Parts) -> tree.Star:
        return tree.Star(parts[0].span)

    def redraw(self, parts: Parts) -> tree.Redraw:
        return tree.Redraw(_whole(parts), parts[0], parts[2])

    def clause(self, parts: Parts) -> tree.Clause:
        return tree.Clause(_whole(parts), parts[1], parts[3])
