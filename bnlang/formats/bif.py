"""BIF, the Bayesian Interchange Format."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import product

from bnlang.diagnostics import CompileError, Source
from bnlang.formats.declarations import Family, Table
from bnlang.formats.draft import Draft
from bnlang.formats.exporting import Naming, conditional, one_line, prepared, row_texts
from bnlang.formats.labelled_rows import LabelledRows, require_one_for_each_parent
from bnlang.formats.lists import declare_variable, define_probability, split_states
from bnlang.formats.parsing import C_COMMENTS, Block, blocks, parse
from bnlang.formats.snippets import STRING, Snippet
from bnlang.network import Network
from bnlang.syntax.spelling import quoted

# A property may hold a URL, whose `//` starts no comment.
_COMMENTS = rf"(?m)^[ \t]*+property\b(?:{STRING}|[^;\n])*+|{C_COMMENTS}"
_PLAIN_VARIABLE = re.compile(r"variable (\S+) \{\s*type (\w+) (\[.*?\]) (\{[^}]*\})")
_NEEDS_QUOTES = re.compile(r'[\s,;"(){}\\|]|//|/\*')


def read(source: Source) -> Network:
    has_comments = "//" in source.text or "/*" in source.text
    tree = parse("bif", source, _COMMENTS if has_comments else None)
    draft = Draft(source)
    scopes = [tree, *blocks(tree, "network")]
    for scope in scopes:
        draft.each(_variables(scope), partial(declare_variable, draft))
    for scope in scopes:
        draft.each(blocks(scope, "probability"), partial(define_probability, draft, _table))
    return draft.build()


def _variables(scope: Block) -> Iterator[Block]:
    for child in scope.children:
        if isinstance(child, Block):
            yield from [child] if child.kind == "variable" else ()
        elif parts := _PLAIN_VARIABLE.match(child.text):
            name, *kind_size_states = (child.part(*parts.span(group)) for group in (1, 2, 3, 4))
            yield Block("variable", [name, Block("type", kind_size_states)])


def _table(block: Block, family: Family) -> Table:
    entries = block.children[1:]
    runs = [entry for entry in entries if isinstance(entry, Snippet)]
    lists = [(entry.kind, entry.children[0]) for entry in entries if isinstance(entry, Block)]
    given = dict(lists)
    if len(given) < len(lists) or (runs and "table" in given):
        raise CompileError(f"{family.title} is given twice", lists[-1][1].span)
    if "table" in given:
        return family.listed_table(given["table"], child_slowest=True)
    spellings = [_spellings(parent.states) for parent in family.parents]
    rows = LabelledRows(family, runs)
    return rows.table(spellings, partial(_read_label, family), given.get("default"))


def _read_label(family: Family, label: str) -> list[int]:
    states = split_states(label, len(family.parents))
    require_one_for_each_parent(family, label, states)
    return [parent.position(state, None) for parent, state in zip(family.parents, states)]


def _spelling(name: str) -> str:
    return quoted(name) if _NEEDS_QUOTES.search(name) else name


@lru_cache(maxsize=256)
def _spellings(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_spelling, names))


def write(network: Network, notes: list[str]) -> Iterator[str]:
    network = prepared(network, Naming("BIF", one_line, one_line), notes)
    yield "network unknown {\n}"
    for position in network.visible:
        variable = network.variables[position]
        states = ", ".join(_spellings(variable.states))
        yield f"variable {_spelling(variable.name)} {{"
        yield f"  type discrete [ {len(variable.states)} ] {{ {states} }};\n}}"
    for position in network.visible:
        variable, parents, table = conditional(network, position)
        given = " | " + ", ".join(_spelling(parent.name) for parent in parents) if parents else ""
        yield f"probability ( {_spelling(variable.name)}{given} ) {{"
        labels = product(*(_spellings(parent.states) for parent in parents))
        for label, numbers in zip(labels, row_texts(table)):
            start = f"({', '.join(label)})" if parents else "table"
            yield f"  {start} {', '.join(numbers)};"
        yield "}"
