"""What names stand for, and the contexts in which they are looked up."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from bnlang.compiler.values.types import BOOL, Atom, Type
from bnlang.diagnostics import CompileError, Span
from bnlang.network import BOOL_STATES, Network
from bnlang.syntax import tree
from bnlang.syntax.spelling import normalised


class AlreadyReported(CompileError):
    """Something cannot be compiled because of an error elsewhere, which says all there is."""

    def __init__(self) -> None:
        super().__init__("")
        self.diagnostics = ()


class UnknownName(CompileError):
    """The hint is added when the error is reported, because finding it is slow."""

    def __init__(self, name: str, span: Span, context: "Context", kind: str = "name") -> None:
        super().__init__(f"there is no {kind} {name}", span)
        self.name = name
        self.context = context


@dataclass(eq=False)
class Module:
    """One file, read once for each prefix under which it is imported."""

    imports: set["Module"] = field(default_factory=set)  # directly or not


@dataclass(eq=False, slots=True)
class Space:
    """The names of a module, or of one instance of a template, all of which start `prefix`."""

    prefix: str
    module: Module
    outer: "Space | None" = None  # where the template was declared
    heads: frozenset[str] = frozenset()  # declared in the template, so hiding outer names
    use: "Instantiation | None" = None


class Instantiation(NamedTuple):
    statement: tree.Use
    template: "TemplateSymbol"
    caller: "Context"


class Context(NamedTuple):
    """All that a name's meaning depends on."""

    space: Space
    bindings: dict[str, "Binding"]  # loop variables and template arguments
    repeats: int = 1  # how often the loops round this place come by
    depth: int = 0


@dataclass(eq=False, slots=True)
class Deferred:
    """An expression that is read where it is used, since its meaning may depend on a type."""

    role: str  # `param`, `template argument`, `loop variable`, `type` or `evidence`
    name: str
    expression: tree.Expression
    context: Context
    # What it has turned out to be, whatever the place of use.
    atom: Atom | None = None
    type: Type | None = None
    entries: dict[str, "Deferred"] | None = None


@dataclass(eq=False, slots=True)
class VariableSymbol:
    name: str
    position: int = -1
    type: Type | None = None  # None until it is known
    is_failed: bool = False
    parents: tuple[str, ...] = ()
    role = "variable"


@dataclass(eq=False)
class TemplateSymbol:
    name: str
    statement: tree.Template
    context: Context
    heads: frozenset[str]
    role = "template"


@dataclass(eq=False)
class EvidenceSymbol:
    name: str
    statement: tree.Evidence
    context: Context
    role = "set of evidence"


class GroupSymbol(NamedTuple):
    name: str
    role: str  # `template instance` or `import`


Binding: TypeAlias = int | Atom | Deferred
Symbol: TypeAlias = VariableSymbol | Deferred | TemplateSymbol | EvidenceSymbol | GroupSymbol


class Declaration(NamedTuple):
    symbol: Symbol
    module: Module
    span: Span | None


class Watch(Protocol):
    """Looks on while a model is compiled for an editor. Ordinary compilations have none."""

    def check(self, entries: int = 0) -> None:
        """Called often, at times with the size of the tables so far. It may raise to give up."""

    def note_reference(self, reference: tree.Reference, context: Context) -> None:
        """The reference is about to be looked up."""

    def note_owner(self, word: tree.Node, owner: str, of: Type | None) -> None:
        """A state of `owner` would fit where the word stands, whether or not it is one."""

    def note_listing(self, listing: tree.SetLiteral, of: Type) -> None:
        """The set was read as a type, so its words declare states."""


class Names:
    """Every declaration of a model, by full name."""

    def __init__(self, watch: Watch | None = None) -> None:
        self.watch = watch
        self.declared: dict[str, Declaration] = {}
        self.lost: set[str] = set()  # heads of names whose declaration failed; `*` for any
        self.types: dict[object, Type] = {}
        self.root = Context(Space("", Module()), {})

    def declare(self, symbol: Symbol, space: Space, span: Span | None) -> None:
        declaration = Declaration(symbol, space.module, span)
        earlier = self.declared.setdefault(normalised(symbol.name), declaration)
        if earlier is declaration:
            return
        message = f"{symbol.name} is declared twice"
        if earlier.span == span:
            raise CompileError(message, span, f"give it an index, as in {symbol.name}[i]")
        note = f"it is also the {earlier.symbol.role} at {earlier.span}"
        raise CompileError(message, span, "rename one of them", note)

    def find(self, name: str, head: str, space: Space) -> Symbol | None:
        while space.outer:
            if found := self.declared.get(space.prefix + name):
                return found.symbol
            if head in space.heads:
                return None
            space = space.outer
        found = self.declared.get(space.prefix + name)
        if found and (found.module is space.module or found.module in space.module.imports):
            return found.symbol
        return None

    def visible_from(self, context: Context) -> Iterator[str]:
        """Names as they would be written there."""
        yield from context.bindings
        space: Space | None = context.space
        while space:
            start = len(space.prefix)
            yield from (name[start:] for name in self.declared if name.startswith(space.prefix))
            space = space.outer

    def intern(self, new: Type) -> Type:
        members = new.members if isinstance(new.members, range) else tuple(new.members)
        return self.types.setdefault((members, new.edges, new.has_written_order), new)

    def adopt(self, network: Network, space: Space, span: Span | None) -> list[VariableSymbol]:
        """Declare the visible variables of a network that no .bn file defines."""
        symbols = []
        for position in network.visible:
            variable = network.variables[position]
            of = BOOL if variable.states == BOOL_STATES else Type(variable.states, variable.edges)
            symbols.append(VariableSymbol(space.prefix + variable.name, position, self.intern(of)))
            self.declare(symbols[-1], space, span)
        return symbols


def role_of(meaning: Symbol | Binding) -> str:
    return "loop variable" if isinstance(meaning, int | Atom) else meaning.role


def declared_heads(statements: tuple[tree.Statement, ...]) -> set[str]:
    """The first part of each name that the statements declare, in their loops too."""
    heads: set[str] = set()
    for statement in statements:
        match statement:
            case tree.Loop(body=body):
                heads |= declared_heads(body.statements)
            case tree.Broken(names=names):
                heads.update(names)
            case tree.Import(alias=alias):
                heads.add(tree.head_of(alias).text if alias else "*")
            case tree.Factor() | tree.Query():
                pass
            case _:
                heads.add(tree.head_of(statement.name).text)
    return heads
