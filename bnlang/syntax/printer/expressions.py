"""Spells expressions. The tree keeps its parentheses, so none is ever added or dropped."""

from collections.abc import Iterable, Sequence

from bnlang.syntax import tree
from bnlang.syntax.printer.layout import Bracket, Item, Pieces, flat
from bnlang.syntax.spelling import quoted


def pieces(node: tree.Node) -> Pieces:
    """The text of an expression, or of a part of one."""
    return _word(node) or _operation(node) or _collection(node)


def separated(nodes: Iterable[tree.Node], separator: str = ", ") -> Pieces:
    return [piece for node in nodes for piece in (separator, *pieces(node))][1:]


def clauses(nodes: Iterable[tree.Clause]) -> Pieces:
    return [piece for node in nodes for piece in (" ", *pieces(node))]


def items(nodes: Iterable[tree.Node]) -> list[Item]:
    return [Item(pieces(node), ",", node.span.start) for node in nodes]


def _word(node: tree.Node) -> Pieces:
    match node:
        case tree.Number():
            return [node.text]
        case tree.Name():
            return [quoted(node.text) if node.is_quoted else node.text]
        case tree.Truth():
            return ["true" if node.value else "false"]
        case tree.Path():
            return [flat(pieces(node.head)) + "".join(map(_step, node.steps))]
        case tree.Star():
            return ["*"]
        case tree.Wildcard():
            return ["_"]
        case tree.Otherwise():
            return ["else"]
    return ()


def _step(step: tree.Index | tree.Name) -> str:
    if isinstance(step, tree.Name):
        return f".{flat(pieces(step))}"
    return f"[{flat(separated(step.keys))}]"


def _operation(node: tree.Node) -> Pieces:
    match node:
        case tree.Unary():
            return ["not " if node.operator == "not" else "-", *pieces(node.operand)]
        case tree.Binary():
            return [*pieces(node.left), _spaced_operator(node), *pieces(node.right)]
        case tree.Chain() | tree.Cases():
            return [piece for item in _limbs(node) for piece in (" ", *item.pieces)][1:]
        case tree.Generator():
            return [*pieces(node.item), *clauses(node.clauses)]
        case tree.Clause():
            return ["for ", *pieces(node.name), " in ", *pieces(node.domain)]
        case tree.Entry():
            return [*pieces(node.key), ": ", *pieces(node.value), *clauses(node.clauses)]
        case tree.Redraw():
            return [*pieces(node.target), " ~ ", *pieces(node.distribution)]
        case tree.Option():
            return [*pieces(node.name), " = ", *pieces(node.value)]
    return ()


def _spaced_operator(node: tree.Binary) -> str:
    """`1..n`, but `1 .. n - 1`, where the subtraction comes first."""
    has_arithmetic = any(
        isinstance(end, tree.Chain | tree.Binary) for end in (node.left, node.right)
    )
    return ".." if node.operator == ".." and not has_arithmetic else f" {node.operator} "


def _limbs(node: tree.Node) -> list[Item]:
    """The parts of an expression that each start a line, when it is broken inside parentheses."""
    parts: list[tuple[tree.Node, Pieces]] = []
    if isinstance(node, tree.Chain):
        for sign, operand in zip(("", *(f"{sign} " for sign in node.operators)), node.operands):
            parts.append((operand, [sign, *pieces(operand)]))
    elif isinstance(node, tree.Cases):
        for branch in node.branches:
            condition = ["else if " if parts else "if ", *pieces(branch.condition)]
            parts.append((branch, [*condition, " then ", *pieces(branch.outcome)]))
        parts.append((node.otherwise, ["else ", *pieces(node.otherwise)]))
    else:
        parts.append((node, pieces(node)))
    return [Item(text, "", part.span.start) for part, text in parts]


def _collection(node: tree.Node) -> Pieces:
    match node:
        case tree.Group():
            return [Bracket("()", _limbs(node.inner), node.span)]
        case tree.Call():
            arguments = _with_evidence(items(node.arguments), items(node.given))
            return [*pieces(node.function), Bracket("()", arguments, node.span)]
        case tree.ListLiteral():
            return [Bracket("[]", items(node.items), node.span)]
        case tree.SetLiteral():
            return [Bracket("{}", items(node.items), node.span)]
        case tree.MapLiteral():
            return [Bracket("{}", items(node.entries), node.span)]
    raise AssertionError(f"{type(node).__name__} is not an expression")


def _with_evidence(asked: list[Item], given: list[Item]) -> Sequence[Item]:
    if asked and given:
        asked[-1] = asked[-1]._replace(tail="")
    if given:
        given[0] = given[0]._replace(pieces=["| ", *given[0].pieces])
    return asked + given
