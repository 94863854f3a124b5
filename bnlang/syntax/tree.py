"""The syntax tree. Two trees are equal when they differ only in layout and comments.

Long runs (`a + b + ...`, `else if`) are flat, so the depth of a tree follows its nesting alone.
Nodes are never changed once built; they are not frozen only because that slows the parser.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from bnlang.diagnostics import Diagnostic, Source, Span
from bnlang.syntax.plain_rows import words_of_rows


@dataclass(slots=True)
class Node:
    span: Span = field(compare=False, repr=False)


@dataclass(slots=True)
class Name(Node):
    text: str  # in NFC, without quotes or escapes
    is_quoted: bool = False


@dataclass(slots=True)
class Index(Node):
    keys: tuple["Expression", ...]


@dataclass(slots=True)
class Path(Node):
    """`Unit[3].flow`: a step that is a name follows a dot."""

    head: Name
    steps: tuple[Index | Name, ...]


@dataclass(slots=True)
class Number(Node):
    text: str  # as written, because a state is its text


@dataclass(slots=True)
class Truth(Node):
    value: bool


@dataclass(slots=True)
class Group(Node):
    """Parentheses."""

    inner: "Expression"


@dataclass(slots=True)
class Unary(Node):
    operator: str  # `not` or `-`
    operand: "Expression"


@dataclass(slots=True)
class Binary(Node):
    left: "Expression"
    operator: str  # a comparison (`==` is read as `=`), `in`, `..` or `^`
    right: "Expression"


@dataclass(slots=True)
class Chain(Node):
    """Operands joined by operators of one strength: `or`; `and`; `+` and `-`; `*` and `/`."""

    operands: tuple["Expression", ...]
    operators: tuple[str, ...]


@dataclass(slots=True)
class Branch(Node):
    condition: "Expression"
    outcome: "Expression"


@dataclass(slots=True)
class Cases(Node):
    """`if ... then ... else if ... then ... else ...`"""

    branches: tuple[Branch, ...]
    otherwise: "Expression"


@dataclass(slots=True)
class Call(Node):
    function: Name
    arguments: tuple["Expression", ...]
    given: tuple["Expression", ...]  # what follows `|`


@dataclass(slots=True)
class ListLiteral(Node):
    items: tuple["Expression", ...]


@dataclass(slots=True)
class SetLiteral(Node):
    items: tuple["Expression", ...]


@dataclass(slots=True)
class Clause(Node):
    """`for name in domain`"""

    name: Name
    domain: "Expression"


@dataclass(slots=True)
class Entry(Node):
    key: "Expression"
    value: "Expression"
    clauses: tuple[Clause, ...]


@dataclass(slots=True)
class MapLiteral(Node):
    entries: tuple[Entry, ...]


@dataclass(slots=True)
class Generator(Node):
    item: "Expression"
    clauses: tuple[Clause, ...]


@dataclass(slots=True)
class Star(Node):
    """`*`: every variable."""


@dataclass(slots=True)
class Redraw(Node):
    """`Hose ~ 0.4`, as an argument of `do`."""

    target: "Reference"
    distribution: "Expression"


@dataclass(slots=True)
class Wildcard(Node):
    """`_`, as a pattern."""


@dataclass(slots=True)
class Otherwise(Node):
    """`else`, as the only pattern of a row."""


@dataclass(slots=True)
class Broken(Node):
    """A statement, row or finding with a syntax error, and the names it seems to declare."""

    names: tuple[str, ...] = ()


@dataclass(slots=True)
class Row(Node):
    patterns: tuple["Expression", ...]
    outcome: "Expression"
    clauses: tuple[Clause, ...]


@dataclass(slots=True)
class PlainRows(Node):
    """A run of rows of bare states and numbers, left as text. Only `parse(bulk=True)` makes it."""

    text: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlainRows) and self._words() == other._words()

    def _words(self) -> list[object]:
        return [row[1:] for row in words_of_rows(self.text)]


@dataclass(slots=True)
class Table(Node):
    """Rows in braces. The span runs from brace to brace."""

    rows: tuple[Row | PlainRows | Broken, ...]


@dataclass(slots=True)
class Draw(Node):
    """`~ distribution`"""

    distribution: "Expression"


@dataclass(slots=True)
class Gate(Node):
    """`~ noisy_or { rows }`"""

    kind: "Expression"
    table: Table


@dataclass(slots=True)
class Unknown(Node):
    """`~ ?`. The span covers both signs."""


@dataclass(slots=True)
class Equation(Node):
    """`= value`"""

    value: "Expression"


@dataclass(slots=True)
class Var(Node):
    name: "Reference"
    type: "Expression | None"
    parents: tuple["Expression", ...]
    definition: Table | Draw | Gate | Unknown | Equation | None


@dataclass(slots=True)
class TypeDeclaration(Node):
    name: "Reference"
    value: "Expression"


@dataclass(slots=True)
class Param(Node):
    name: "Reference"
    value: "Expression"


@dataclass(slots=True)
class Factor(Node):
    scope: tuple["Expression", ...]
    table: Table


@dataclass(slots=True)
class Evidence(Node):
    name: "Reference"
    items: tuple["Expression | Broken", ...]


@dataclass(slots=True)
class Block(Node):
    """Statements in braces. The span runs from brace to brace."""

    statements: tuple["Statement", ...]


@dataclass(slots=True)
class Template(Node):
    name: Name
    parameters: tuple[Name, ...]
    body: Block


@dataclass(slots=True)
class Use(Node):
    name: "Reference"
    template: "Reference"
    arguments: tuple["Expression", ...]


@dataclass(slots=True)
class Import(Node):
    path: tuple[Name, ...]  # a quoted file name alone, or the parts of `std.asia`
    alias: "Reference | None"


@dataclass(slots=True)
class Loop(Node):
    clause: Clause
    body: Block


@dataclass(slots=True)
class Option(Node):
    name: Name
    value: "Expression"


@dataclass(slots=True)
class Query(Node):
    is_assert: bool
    name: "Reference | None"
    expression: "Expression"
    options: tuple[Option, ...]


Reference: TypeAlias = Name | Path
Expression: TypeAlias = (
    Reference
    | Number
    | Truth
    | Group
    | Unary
    | Binary
    | Chain
    | Cases
    | Call
    | ListLiteral
    | SetLiteral
    | MapLiteral
    | Generator
    | Star
    | Redraw
    | Wildcard
    | Otherwise
)
Statement: TypeAlias = (
    Var
    | TypeDeclaration
    | Param
    | Factor
    | Evidence
    | Template
    | Use
    | Import
    | Loop
    | Query
    | Broken
)


@dataclass(frozen=True)
class File:
    """All that was read from a source. With `errors`, some nodes are `Broken`."""

    source: Source = field(compare=False)
    statements: tuple[Statement, ...]
    comments: tuple[Span, ...] = field(compare=False)  # each from its `#` to its line's end
    errors: tuple[Diagnostic, ...] = field(compare=False)


def children(node: Node) -> Iterator[Node]:
    """The nodes directly under `node`, in the order of the text."""
    for name in node.__dataclass_fields__:
        value = getattr(node, name)
        if isinstance(value, Node):
            yield value
        elif type(value) is tuple:
            yield from (item for item in value if isinstance(item, Node))


def broken_spans(nodes: Iterable[Node]) -> Iterator[Span]:
    """The text under `nodes` that was skipped for a syntax error."""
    for node in nodes:
        if isinstance(node, Broken):
            yield node.span
        elif isinstance(node, Var | Factor | Gate | Table | Evidence | Template | Loop | Block):
            yield from broken_spans(children(node))


def head_of(reference: Reference) -> Name:
    return reference if isinstance(reference, Name) else reference.head


def ungrouped(expression: Expression) -> Expression:
    while isinstance(expression, Group):
        expression = expression.inner
    return expression
