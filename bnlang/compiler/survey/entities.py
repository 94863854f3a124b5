"""The things that words in the text stand for, as written and before any loop is unrolled."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from bnlang.compiler.expansion.loading import Loader
from bnlang.diagnostics import Error, Source, Span
from bnlang.network import Network
from bnlang.syntax import tree

Scope: TypeAlias = ChainMap[str, "Entity"]

LOCAL_ROLES = ("loop variable", "template argument")
_ROLES: dict[type, str] = {
    tree.Var: "variable",
    tree.Param: "param",
    tree.TypeDeclaration: "type",
    tree.Evidence: "set of evidence",
    tree.Template: "template",
    tree.Use: "template instance",
}


@dataclass(eq=False)
class Entity:
    """One for all the declarations that share a word: `Rain[0]` and `Rain[t]` are one."""

    role: str
    statement: Span  # the first that declares it
    declarations: list[Span] = field(default_factory=list)  # of the word alone
    members: dict[str, "Entity"] = field(default_factory=dict)  # what may follow a dot
    templates: list[tuple[tree.Reference, Scope]] = field(default_factory=list)  # of an instance
    is_member: bool = False
    is_foreign: bool = False  # declared by no word of a .bn file

    def all_members(self) -> dict[str, "Entity"]:
        members = dict(self.members)
        for reference, scope in self.templates:
            head, *others = words_of(reference)
            template = scope.get(head.text)
            for word in others:
                template = template and template.members.get(word.text)
            members |= template.members if template else {}
        return members


class Place(Enum):
    """Where a word stands, as far as that limits what it can mean."""

    VALUE = auto()
    DECLARATION = auto()
    MEMBER = auto()
    TYPE = auto()
    HEADER = auto()  # among the parents of a table
    PATTERN = auto()
    COMPARED = auto()  # right of a comparison or of `in`
    KEY = auto()  # of a map
    INDEX = auto()


class Occurrence(NamedTuple):
    """A word of the text. Through a template's arguments, one word can mean several entities."""

    word: tree.Name
    entities: tuple[Entity, ...]
    place: Place
    reference: tree.Reference  # that the word is part of
    choices: Mapping[str, Entity]  # the names that could stand there


class Declarations:
    """The entities of each file. Unlike the passes, it also sees text that is never expanded."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self.files: list[tree.File] = []
        self.tops: dict[Source, dict[str, Entity]] = {}
        self.imports: dict[Span, Source] = {}  # by the statement
        self.declared_by: dict[Span, Entity] = {}  # by a word, or by the whole of a name

    def of_file(self, file: tree.File) -> dict[str, Entity]:
        if file.source not in self.tops:
            self.files.append(file)
            self._declare_all(file.statements, ChainMap(self.tops.setdefault(file.source, {})))
        return self.tops[file.source]

    def _declare_all(self, statements: Iterable[tree.Statement], scope: Scope) -> None:
        """Into the first map of `scope`. Imports go first, as a family may start in one."""
        for statement in sorted(statements, key=lambda each: not isinstance(each, tree.Import)):
            if isinstance(statement, tree.Import):
                self._import(statement, scope)
            elif isinstance(statement, tree.Loop):
                self._declare_all(statement.body.statements, scope)
            elif not isinstance(statement, tree.Factor | tree.Query | tree.Broken):
                entity = self._declare(statement.name, _ROLES[type(statement)], statement, scope)
                if isinstance(statement, tree.Use):
                    entity.templates.append((statement.template, scope))
                elif isinstance(statement, tree.Template):
                    self._declare_all(statement.body.statements, scope.new_child(entity.members))

    def _declare(
        self, name: tree.Reference, role: str, statement: tree.Node, scope: Scope
    ) -> Entity:
        holder, is_member = scope.maps[0], len(scope.maps) > 1
        for word in words_of(name):
            entity = holder.setdefault(word.text, Entity(role, statement.span, is_member=is_member))
            entity.declarations.append(word.span)
            self.declared_by[word.span] = entity
            holder, is_member = entity.members, True
        self.declared_by[name.span] = entity
        return entity

    def _import(self, statement: tree.Import, scope: Scope) -> None:
        holder = scope.maps[0]
        if statement.alias:
            holder = self._declare(statement.alias, "import", statement, scope).members
        try:
            content = self._loader.imported_by(statement)
        except Error:  # the passes report it
            return
        if isinstance(content, Network):
            names = (content.variables[position].name for position in content.visible)
            span = statement.span
            found = {name: Entity("variable", span, [span], is_foreign=True) for name in names}
        else:
            self.imports[statement.span] = content.source
            found = self.of_file(content)
        holder.update({word: entity for word, entity in found.items() if word not in holder})


def words_of(reference: tree.Reference) -> list[tree.Name]:
    """The names of a reference, without its indices."""
    if isinstance(reference, tree.Name):
        return [reference]
    return [reference.head, *(step for step in reference.steps if isinstance(step, tree.Name))]


def cut_after(reference: tree.Reference, word: tree.Name) -> tree.Reference:
    """The reference as far as one of its words, with the indices that follow that word."""
    if isinstance(reference, tree.Path):
        for count, step in enumerate(reference.steps):
            if isinstance(step, tree.Name) and step.span.start > word.span.start:
                return tree.Path(reference.span, reference.head, reference.steps[:count])
    return reference
