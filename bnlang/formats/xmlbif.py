"""XMLBIF: version 0.3, and the older form with `PROBABILITY` and `VALUE`."""

from collections.abc import Iterator
from functools import partial
from html import escape

import numpy as np

from bnlang.diagnostics import CompileError, Source
from bnlang.formats.declarations import Definition, Family, Table, unsupported
from bnlang.formats.draft import Draft
from bnlang.formats.elements import XML_DECLARATION, Element, parse_xml
from bnlang.formats.exporting import Naming, conditional, one_line, prepared, row_texts
from bnlang.formats.labelled_rows import read_row, require_one_for_each_parent
from bnlang.network import Network

_CHANCE_KINDS = ("nature", "discrete", "chance")


def read(source: Source) -> Network:
    root = parse_xml(source).children[0]
    if root.tag not in ("bif", "network"):
        hint = "XMLBIF starts with <BIF>, and XDSL with <smile>"
        raise CompileError(
            f"<{root.span.text}> starts no format that bnlang reads", root.span, hint
        )
    network = root.one("network") if root.tag == "bif" else root
    draft = Draft(source)
    draft.each(network.all("variable"), partial(_declare, draft))
    draft.each(network.all("definition", "probability"), partial(_define, draft))
    return draft.build()


def _declare(draft: Draft, variable: Element) -> None:
    name = variable.one("name")
    for kind in (variable.attributes.get("type"), *(tag.text for tag in variable.all("type"))):
        if kind and kind.lower() not in _CHANCE_KINDS:
            raise unsupported(name.text, kind.lower(), variable.span)
    draft.declare(name.text, [state.text for state in variable.all("outcome", "value")], name.span)


def _define(draft: Draft, definition: Element) -> None:
    parents = [parent.text for parent in definition.all("given")]
    child = definition.one("for")
    draft.define(Definition(child.text, parents, child.span, partial(_table, definition)))


def _table(definition: Element, family: Family) -> Table:
    table = definition.optional("table")
    if not any(definition.all("entry", "default")):
        is_older_form = definition.tag == "probability"
        return family.listed_table(table.content if table else None, child_slowest=is_older_form)
    if table:
        raise CompileError(f"{family.title} is given twice", table.span)
    return _entries(definition, family)


def _entries(definition: Element, family: Family) -> Table:
    """The older form may give each row as an `ENTRY`, and the others as one `DEFAULT`."""
    given: dict[int, Element] = {}
    for entry in definition.all("entry"):
        values = list(entry.all("value"))
        labels = [value.text for value in values]
        require_one_for_each_parent(family, ", ".join(labels), labels, entry.span)
        row = family.row_of([p.position(v.text, v.span) for p, v in zip(family.parents, values)])
        if given.setdefault(row, entry) is not entry:
            raise family.repeated_row(row, entry.span)
    rows = np.empty((family.row_count, len(family.child.states)))
    if default := definition.optional("default"):
        rows[:] = read_row(family, default.one("table").content)
    elif len(given) < len(rows):
        raise family.missing_row(given)
    for row, entry in given.items():
        rows[row] = read_row(family, entry.one("table").content)
    return Table(rows, lambda row: given.get(row, default or definition).span)


def write(network: Network, notes: list[str]) -> Iterator[str]:
    network = prepared(network, Naming("XMLBIF", _trimmed, _trimmed), notes)
    yield f'{XML_DECLARATION}\n<BIF VERSION="0.3">\n<NETWORK>\n  <NAME>unknown</NAME>'
    for position in network.visible:
        variable = network.variables[position]
        yield f'  <VARIABLE TYPE="nature">\n{_leaf("NAME", variable.name)}'
        yield from (_leaf("OUTCOME", state) for state in variable.states)
        yield "  </VARIABLE>"
    for position in network.visible:
        variable, parents, table = conditional(network, position)
        yield f"  <DEFINITION>\n{_leaf('FOR', variable.name)}"
        yield from (_leaf("GIVEN", parent.name) for parent in parents)
        yield "    <TABLE>"
        yield from (f"      {' '.join(numbers)}" for numbers in row_texts(table))
        yield "    </TABLE>\n  </DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _leaf(tag: str, text: str) -> str:
    return f"    <{tag}>{escape(text, quote=False)}</{tag}>"


def _trimmed(name: str) -> str:
    """Readers drop the white space around a name."""
    return one_line(name.strip())
