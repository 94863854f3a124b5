"""Walks the text of a model and its imports, and says for each word which entity it means."""

from collections import ChainMap
from collections.abc import Iterable, Mapping

from bnlang.compiler.survey.entities import (
    LOCAL_ROLES,
    Declarations,
    Entity,
    Occurrence,
    Place,
    Scope,
    cut_after,
    words_of,
)
from bnlang.compiler.survey.findings import Findings
from bnlang.compiler.values.terms import COMPARISONS
from bnlang.diagnostics import Span
from bnlang.syntax import tree


class Indexer:
    """The first word of a name goes by scope. States, and parts of arguments, go by `findings`."""

    def __init__(self, declarations: Declarations, findings: Findings) -> None:
        self._declarations = declarations
        self._findings = findings
        self._states: dict[Span, Entity] = {}
        self._found: list[Occurrence] = []

    def occurrences(self) -> list[Occurrence]:
        for file in self._declarations.files:
            scope = ChainMap(self._declarations.tops[file.source])
            for statement in file.statements:
                self._statement(statement, scope)
        return self._found

    def _statement(self, statement: tree.Statement, scope: Scope) -> None:  # noqa: C901 (by kind)
        match statement:
            case tree.Var():
                self._declaration(statement.name, scope)
                self._each([statement.type], scope, Place.TYPE)
                self._each(statement.parents, scope, Place.HEADER)
                self._each([statement.definition], scope)
            case tree.TypeDeclaration():
                self._declaration(statement.name, scope)
                self._node(statement.value, scope, Place.TYPE)
            case tree.Param() | tree.Use() | tree.Evidence():
                self._declaration(statement.name, scope)
                self._each(list(tree.children(statement))[1:], scope)
            case tree.Factor():
                self._each(statement.scope, scope, Place.HEADER)
                self._node(statement.table, scope)
            case tree.Template():
                self._declaration(statement.name, scope)
                inner = scope.new_child(self._declarations.declared_by[statement.name.span].members)
                for parameter in statement.parameters:
                    inner = self._with_local(parameter, "template argument", statement, inner)
                for part in statement.body.statements:
                    self._statement(part, inner)
            case tree.Loop():
                inner = self._with_clauses([statement.clause], scope)
                for part in statement.body.statements:
                    self._statement(part, inner)
            case tree.Import():
                self._import(statement, scope)
            case tree.Query():
                self._indices(statement.name, scope)
                self._node(statement.expression, scope)
                self._each([option.value for option in statement.options], scope, Place.INDEX)

    def _each(
        self, nodes: Iterable[tree.Node | None], scope: Scope, place: Place = Place.VALUE
    ) -> None:
        for node in filter(None, nodes):
            self._node(node, scope, place)

    def _node(self, node: tree.Node, scope: Scope, place: Place = Place.VALUE) -> None:  # noqa: C901
        match node:
            case tree.Name():
                self._add(node, self._meaning(node, scope, place), place, node, scope)
            case tree.Path():
                self._path(node, scope, place)
            case tree.SetLiteral() if place is Place.TYPE or self._findings.is_listing(node):
                self._listing(node, scope)
            case tree.SetLiteral() | tree.Group():
                self._each(tree.children(node), scope, place)
            case tree.Generator():
                self._node(node.item, self._with_clauses(node.clauses, scope), place)
            case tree.Gate():
                for row in node.table.rows:
                    self._row(row, scope, Place.VALUE)
            case tree.Row():
                self._row(node, scope, Place.PATTERN)
            case tree.Entry():
                inner = self._with_clauses(node.clauses, scope)
                self._node(node.key, inner, Place.KEY)
                self._share(node.value, inner)
            case tree.ListLiteral():
                for item in node.items:
                    self._share(item, scope)
            case tree.Call():
                self._each([*node.arguments, *node.given], scope)
            case tree.Binary() if node.operator in (*COMPARISONS, "in"):
                self._node(node.left, scope)
                self._node(node.right, scope, Place.COMPARED)
            case _:
                self._each(tree.children(node), scope)

    def _row(self, row: tree.Node, scope: Scope, place: Place) -> None:
        if isinstance(row, tree.Row):
            inner = self._with_clauses(row.clauses, scope)
            self._each(row.patterns, inner, place)
            self._node(row.outcome, inner)

    def _share(self, share: tree.Expression, scope: Scope) -> None:
        if not (isinstance(share, tree.Name) and share.text == "rest"):
            self._node(share, scope)

    def _listing(self, listing: tree.SetLiteral, scope: Scope) -> None:
        for item in listing.items:
            if isinstance(item, tree.Name):
                self._add(item, [self._state(item)], Place.DECLARATION, item, {})
            else:
                self._node(item, scope, Place.INDEX)

    def _state(self, listed: tree.Name) -> Entity:
        return self._states.setdefault(listed.span, Entity("state", listed.span, [listed.span]))

    def _meaning(self, word: tree.Name, scope: Scope, place: Place) -> list[Entity]:
        owners = self._findings.owners_of(word)
        if owners := {owner: of for owner, of in owners.items() if of.has_state(word.text)}:
            listed = (self._findings.listed_words(word.text, *owner) for owner in owners.items())
            return [self._state(each) for words in listed for each in words]
        entity = scope.get(word.text)
        return [entity] if entity and self._can_mean(word, entity.role, place) else []

    def _can_mean(self, word: tree.Name, role: str, place: Place) -> bool:
        if place is Place.INDEX:
            return role in (*LOCAL_ROLES, "param")
        if place is Place.KEY:
            return role == "loop variable" or self._findings.was_looked_up(word)
        return place is not Place.PATTERN or role in (*LOCAL_ROLES, "param", "type")

    def _path(self, path: tree.Path, scope: Scope, place: Place) -> None:
        before, *members = words_of(path)
        entities = [scope[before.text]] if before.text in scope else []
        self._add(before, entities, place, path, scope)
        for word in members:
            holders = [*entities, *self._entities_of(cut_after(path, before), follows=True)]
            offers = [holder.all_members() for holder in dict.fromkeys(holders)]
            entities = [offer[word.text] for offer in offers if word.text in offer]
            entities += self._entities_of(cut_after(path, word), follows=False)
            self._add(word, entities, Place.MEMBER, path, ChainMap(*offers))
            before = word
        self._indices(path, scope)

    def _entities_of(self, reference: tree.Reference, *, follows: bool) -> list[Entity]:
        symbols = self._findings.symbols_of(reference, follows=follows)
        declared_by = self._declarations.declared_by
        spans = dict.fromkeys(map(self._findings.declaration_of, symbols))
        return [declared_by[span] for span in spans if span in declared_by]

    def _declaration(self, name: tree.Reference, scope: Scope) -> None:
        for word in words_of(name):
            entity = self._declarations.declared_by[word.span]
            self._add(word, [entity], Place.DECLARATION, name, {})
        self._indices(name, scope)

    def _indices(self, name: tree.Reference | None, scope: Scope) -> None:
        for step in name.steps if isinstance(name, tree.Path) else ():
            if isinstance(step, tree.Index):
                self._each(step.keys, scope, Place.INDEX)

    def _import(self, statement: tree.Import, scope: Scope) -> None:
        if source := self._declarations.imports.get(statement.span):
            word, top = statement.path[-1], Span(source, 0, 0)
            file = Entity("file", statement.span, [top], is_foreign=True)
            self._add(word, [file], Place.DECLARATION, word, {})
        if statement.alias:
            self._declaration(statement.alias, scope)

    def _with_clauses(self, clauses: Iterable[tree.Clause], scope: Scope) -> Scope:
        for clause in clauses:
            self._node(clause.domain, scope)
            scope = self._with_local(clause.name, "loop variable", clause, scope)
        return scope

    def _with_local(self, word: tree.Name, role: str, holder: tree.Node, scope: Scope) -> Scope:
        entity = Entity(role, holder.span, [word.span])
        self._add(word, [entity], Place.DECLARATION, word, {})
        return scope.new_child({word.text: entity})

    def _add(
        self,
        word: tree.Name,
        entities: Iterable[Entity],
        place: Place,
        reference: tree.Reference,
        choices: Mapping[str, Entity],
    ) -> None:
        distinct = tuple(dict.fromkeys(entities))
        self._found.append(Occurrence(word, distinct, place, reference, choices))
