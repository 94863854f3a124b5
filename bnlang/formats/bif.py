"""BIF, the Bayesian Interchange Format."""

import re
from collections.abc import Container
from functools import lru_cache, partial

from bnlang.diagnostics import CompileError, Source, counted
from bnlang.formats.declarations import Definition, Family, Table, unsupported
from bnlang.formats.draft import Draft
from bnlang.formats.labelled_rows import LabelledRows, require_one_for_each_parent
from bnlang.formats.parsing import C_COMMENTS, Block, blocks, parse
from bnlang.formats.snippets import STRING, Snippet, quoted, shown, unquoted
from bnlang.network import Network

_COMMENTS = (
    rf"(?m)^[ \t]*+property\b(?:{STRING}|[^;\n])*+|{C_COMMENTS}"  # a property may hold a URL
)
_BETWEEN_COMMAS = re.compile(rf'{STRING}|[^\s,"][^,"]*')
_BETWEEN_SPACES = re.compile(rf'{STRING}|[^\s"]+')
_INTERVALS = re.compile(rf"[(\[][^,]*,[^,]*[)\]]|{_BETWEEN_COMMAS.pattern}")
_FAMILY_MEMBERS = re.compile(rf'{STRING}|[^\s,|"][^,|"]*')
_NEEDS_QUOTES = re.compile(r'[\s,;"(){}\\|]|//|/\*')


def read(source: Source) -> Network:
    has_comments = "//" in source.text or "/*" in source.text
    tree = parse("bif", source, _COMMENTS if has_comments else None)
    draft = Draft(source)
    scopes = [tree, *blocks(tree, "network")]
    for scope in scopes:
        draft.each(blocks(scope, "variable"), partial(_declare, draft))
    for scope in scopes:
        draft.each(blocks(scope, "probability"), partial(_define, draft))
    return draft.build()


def _declare(draft: Draft, block: Block) -> None:
    heading, *types = block.children
    name = unquoted(heading.text)
    if len(types) != 1:
        hint = "write `type discrete [2] {yes, no};`"
        raise CompileError(f"{name} needs exactly one type", heading.span, hint)
    kind, size, states = types[0].children
    if kind.text.lower() != "discrete":
        raise unsupported(name, kind.text, kind.span)
    count = int(size.text[1:-1]) if size else None
    names = _split(states.text[1:-1], count) if states else ()
    if count is not None and len(names) != count:
        message = f"{name} is declared with {counted(count, 'state')}, but lists {len(names):,}"
        raise CompileError(message, size.span)
    draft.declare(name, names, heading.span)


@lru_cache(maxsize=256)
def _split(text: str, count: int | None) -> tuple[str, ...]:
    """The names in a list. Dialects differ in what parts them; the expected `count` decides."""
    names = _BETWEEN_COMMAS.findall(text)
    if len(names) != count:
        others = (_INTERVALS if "," in text else _BETWEEN_SPACES).findall(text)
        names = others if count in (None, len(others)) else names
    return tuple(map(unquoted, names))


def _define(draft: Draft, block: Block) -> None:
    heading, *entries = block.children
    text = heading.text.rstrip()
    span = heading.part(0, len(text)).span
    if not text.endswith(")") or not (names := _family_names(text[1:-1], draft.nodes)):
        raise CompileError(f"expected `( child | parents )`, not {shown(text)}", span)
    draft.define(Definition(names[0], names[1:], span, partial(_table, entries)))


def _family_names(text: str, declared: Container[str]) -> list[str]:
    names = []
    for member in _FAMILY_MEMBERS.findall(text):
        name = unquoted(member)
        names += [name] if name in declared or member[0] == '"' else name.split()
    return names


def _table(entries: list[Block | Snippet], family: Family) -> Table:
    runs = [entry for entry in entries if isinstance(entry, Snippet)]
    lists = [(entry.kind, entry.children[0]) for entry in entries if not isinstance(entry, Snippet)]
    given = dict(lists)
    if len(given) < len(lists) or (runs and "table" in given):
        raise CompileError(f"{family.title} is given twice", lists[-1][1].span)
    if "table" in given:
        return family.listed_table(given["table"], child_slowest=True)
    spellings = [_spellings(parent.states) for parent in family.parents]
    rows = LabelledRows(family, runs)
    return rows.table(spellings, partial(_read_label, family), given.get("default"))


def _read_label(family: Family, label: str) -> list[int]:
    states = _split(label, len(family.parents))
    require_one_for_each_parent(family, label, states)
    return [parent.position(state, None) for parent, state in zip(family.parents, states)]


@lru_cache(maxsize=256)
def _spellings(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(quoted(name) if _NEEDS_QUOTES.search(name) else name for name in names)
