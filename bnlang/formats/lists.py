"""The lists of states and of parents that BIF and DSC write alike."""

import re
from collections.abc import Callable, Container
from functools import lru_cache, partial

from bnlang.diagnostics import CompileError, counted
from bnlang.formats.declarations import Definition, Family, Table, unsupported
from bnlang.formats.draft import Draft
from bnlang.formats.parsing import Block, blocks
from bnlang.formats.snippets import STRING, shown, unquoted

_BETWEEN_COMMAS = re.compile(rf'{STRING}|[^\s,"][^,"]*')
_BETWEEN_SPACES = re.compile(rf'{STRING}|[^\s"]+')
_INTERVALS = re.compile(rf"[(\[][^,]*+,[^,]*[)\]]|{_BETWEEN_COMMAS.pattern}")
_FAMILY_MEMBERS = re.compile(rf'{STRING}|\||[^\s,|"][^,|"]*')


def declare_variable(draft: Draft, block: Block) -> None:
    """Read `NAME { type discrete [2] {a, b} }`."""
    heading, types = block.children[0], list(blocks(block, "type"))
    name = unquoted(heading.text)
    if len(types) != 1:
        raise CompileError(f"{name} needs exactly one type, which lists its states", heading.span)
    kind, size, states = types[0].children
    if kind.text.lower() != "discrete":
        raise unsupported(name, kind.text, kind.span)
    count = int(size.text[1:-1]) if size else None
    names = split_states(states.text[1:-1], count) if states else ()
    if count is not None and len(names) != count:
        message = f"{name} is declared with {counted(count, 'state')}, but lists {len(names):,}"
        raise CompileError(message, size.span)
    draft.declare(name, names, heading.span)


def define_probability(
    draft: Draft, read_table: Callable[[Block, Family], Table], block: Block
) -> None:
    """Read `( child | parents ) { ... }`."""
    text = block.children[0].text.rstrip()
    span = block.children[0].part(0, len(text)).span
    if not text.endswith(")") or not (names := _family_names(text[1:-1], draft.nodes)):
        raise CompileError(f"expected `( child | parents )`, not {shown(text)}", span)
    draft.define(Definition(names[0], names[1:], span, partial(read_table, block)))


@lru_cache(maxsize=256)
def split_states(text: str, count: int | None) -> tuple[str, ...]:
    """The names in a list. Dialects differ in what parts them; the expected `count` decides."""
    names = _BETWEEN_COMMAS.findall(text)
    if len(names) != count:
        others = (_INTERVALS if "," in text else _BETWEEN_SPACES).findall(text)
        names = others if count in (None, len(others)) else names
    return tuple(map(unquoted, names))


def _family_names(text: str, declared: Container[str]) -> list[str] | None:
    """The child and then its parents, or None if a `|` is out of place."""
    names: list[str] = []
    for member in _FAMILY_MEMBERS.findall(text):
        if member != "|":
            name = unquoted(member)
            names += [name] if name in declared or member[0] == '"' else name.split()
        elif len(names) != 1:
            return None
    return names
