"""The one checked path from what a reader found to a network."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np

from bnlang.diagnostics import CompileError, Diagnostic, Source, Span, suggest
from bnlang.formats.declarations import Definition, Family, Node, Table
from bnlang.formats.files import SAVE_AS_UTF8, UNDECODED
from bnlang.formats.normalising import normalise_together, row_fault
from bnlang.network import (
    MAX_TABLE_ENTRIES,
    MAX_VARIABLES,
    Array,
    Factor,
    Gate,
    Network,
    NetworkBuilder,
    Scope,
    Variable,
)

MAX_PARENTS = 60  # NumPy allows 64 axes
FILE_TOLERANCE = 0.02 + 1e-9  # other tools print as few as two decimals
_MOST_FAULTS = 20

Item = TypeVar("Item")


class Draft:
    """Gathers a file's nodes and definitions in any order, and then all its faults at once."""

    def __init__(self, source: Source | None, tolerance: float = FILE_TOLERANCE) -> None:
        self.nodes: dict[str, Node] = {}
        self._source = source
        self._tolerance = tolerance
        self._definitions: dict[str, Definition] = {}
        self._tables: dict[str, tuple[Family, Table]] = {}
        self._entries = 0
        self._faults: list[Diagnostic] = []

    def each(self, items: Iterable[Item], read: Callable[[Item], object]) -> None:
        """Call `read` on every item. A fault in one does not hide those in the others."""
        for item in items:
            try:
                read(item)
            except CompileError as error:
                self._faults += error.diagnostics
                if len(self._faults) >= _MOST_FAULTS:
                    self.stop_if_faulty()

    def stop_if_faulty(self) -> None:
        if self._faults:
            self._faults.sort(key=lambda fault: fault.span.start if fault.span else 0)
            raise CompileError.of(self._faults) from None

    def declare(self, name: str, states: Iterable[str], span: Span | None) -> None:
        node = Node(name, tuple(states), span)
        if name in self.nodes:
            raise CompileError(f"{name} is declared twice", span)
        if len(self.nodes) == MAX_VARIABLES:
            raise CompileError(f"this is past the limit of {MAX_VARIABLES:,} variables", span)
        _check_names(node)
        self.nodes[name] = node

    def define(self, definition: Definition) -> None:
        if definition.child in self._definitions:
            raise CompileError(f"{definition.child} has two tables", definition.span)
        self._definitions[definition.child] = definition

    def build(self) -> Network:
        self.stop_if_faulty()  # a faulty declaration would set off faults in sound tables
        if not self.nodes:
            start = Span(self._source, 0, 0) if self._source else None
            raise CompileError("the network has no variables", start)
        self.each(self._definitions.values(), self._read_table)
        self.each(self.nodes.values(), self._require_definition)
        self.each([self._definitions], _require_no_cycle)
        normalised = self._normalised_rows()
        self.stop_if_faulty()
        return self._assemble(normalised)

    def _require_definition(self, node: Node) -> None:
        if node.name not in self._definitions:
            raise Family(node, (), node.span).missing_table()

    def _find(self, name: str, definition: Definition) -> Node:
        if name not in self.nodes:
            role = (
                "has a table" if name == definition.child else f"is a parent of {definition.child}"
            )
            hint = suggest(name, list(self.nodes), "variables")
            raise CompileError(f"{name} {role}, but is not declared", definition.span, hint)
        return self.nodes[name]

    def _read_table(self, definition: Definition) -> None:
        name, parents, span, read_table, is_gate = definition
        child = self._find(name, definition)
        family = Family(child, tuple([self._find(parent, definition) for parent in parents]), span)
        if len(set(parents)) < len(parents):
            raise CompileError(f"{name} has the parent {_repeated(parents)} twice", span)
        if len(parents) > MAX_PARENTS and not is_gate:
            raise CompileError(f"{name} is past the limit of {MAX_PARENTS} parents", span)
        width = len(child.states)
        entries = width * ((sum(family.parent_sizes) + 1) * width if is_gate else family.row_count)
        if self._entries + entries > MAX_TABLE_ENTRIES:
            limit = f"the limit of {MAX_TABLE_ENTRIES:,} entries in all"
            raise CompileError(f"{family.title} takes the network past {limit}", span)
        self._entries += entries
        self._tables[name] = family, read_table(family)

    def _normalised_rows(self) -> dict[str, Array]:
        names = list(self._tables)
        tables = [table.rows for _, table in self._tables.values()]
        normalised, faulty_rows = normalise_together(tables, self._tolerance)
        self.each(faulty_rows, lambda fault: self._refuse_row(names[fault[0]], fault[1]))
        return dict(zip(names, normalised))

    def _refuse_row(self, name: str, row: int) -> None:
        family, table = self._tables[name]
        if not family.parents:
            which = family.title
        elif self._definitions[name].is_gate:
            which = f"a row of {name}"
        else:
            which = f"the row of {name} for {family.describe_row(row)}"
        cause, hint = row_fault(table.rows[row], self._tolerance)
        raise CompileError(f"{which} {cause}", table.locate(row), hint)

    def _assemble(self, normalised: dict[str, Array]) -> Network:
        builder = NetworkBuilder()
        positions = {name: place for place, name in enumerate(self.nodes)}
        for name, states, _ in self.nodes.values():
            builder.add_variable(Variable(name, states, tuple(self._definitions[name].parents)))
        for name, place in positions.items():
            family, rows = self._tables[name][0], normalised[name]
            parents = tuple([positions[parent.name] for parent in family.parents])
            if self._definitions[name].is_gate:
                builder.set_gate(place, _gate(place, parents, family, rows))
            else:
                builder.set_table(place, parents, rows.reshape(*family.parent_sizes, -1))
        return builder.build()


def find_cycle(parents: Mapping[Item, Iterable[Item]]) -> list[Item] | None:
    """Some cycle, from parent to child and with its first variable again at the end."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return list(error.args[1])
    return None


def _require_no_cycle(definitions: dict[str, Definition]) -> None:
    if cycle := find_cycle({name: each.parents for name, each in definitions.items()}):
        path = cycle if len(cycle) <= 12 else [*cycle[:8], "...", *cycle[-2:]]
        message = f"the arcs form a cycle: {' -> '.join(path)}"
        raise CompileError(message, definitions[cycle[0]].span, "remove one of these arcs")


def _check_names(node: Node) -> None:
    name, states, span = node
    if not name:
        raise CompileError("a variable has no name", span)
    if not states:
        raise CompileError(f"{name} has no states", span)
    if "" in states:
        raise CompileError(f"state number {states.index('') + 1} of {name} has no name", span)
    if len(set(states)) < len(states):
        raise CompileError(f"{name} has the state {_repeated(states)} twice", span)
    if UNDECODED.search("".join((name, *states))):
        raise CompileError(f"the name or a state of {name} is not UTF-8 text", span, SAVE_AS_UTF8)


def _repeated(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]


def _gate(variable: int, parents: Scope, family: Family, rows: Array) -> Gate:
    *draws, leak = np.split(rows, np.cumsum(family.parent_sizes))
    causes = [Factor((parent, variable), draw, True) for parent, draw in zip(parents, draws)]
    return Gate((*causes, Factor((variable,), leak[0], True)), strongest_first=True)
