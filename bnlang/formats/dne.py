"""Netica's DNET-1 format, in `.dne` and `.dnet` files."""

import re
from bisect import bisect_right
from functools import partial
from itertools import pairwise

import numpy as np

from bnlang.diagnostics import CompileError, Source, Span, counted, suggest
from bnlang.formats.declarations import Definition, Family, Table, unsupported
from bnlang.formats.draft import Draft
from bnlang.formats.parsing import C_COMMENTS, Attributes, Block, attributes, blocks, parse
from bnlang.formats.snippets import STRING, Snippet, is_number, unquoted
from bnlang.network import Network

_NOT_VARIABLES = ("constant", "assume")  # notes, and the parameters of equations
_SLOTS = re.compile(rf'[(,]\s*+({STRING}|[^\s,()"]*+)')
_CONTINUED_LINE = re.compile(r"\\\n\s*")
_INNERMOST_LIST = re.compile(r"\([^()]*+\)")
_CERTAIN_ROW = re.compile(r"\(\s*+#(\d++)\s*+\)")
_GAP = re.compile(r"[(,]\s*+,")
_MOST_UNNAMED_STATES = 100_000


def read(source: Source) -> Network:
    tree = parse("dne", source, C_COMMENTS)
    networks = [block for block in blocks(tree, "block") if _heading(block)[0] == "bnet"]
    if len(networks) != 1:
        span = networks[1].children[0].span if networks else Span(source, 0, 0)
        raise CompileError(f"a DNE file must hold one bnet, not {len(networks)}", span)
    draft = Draft(source)
    bases: dict[str, Attributes] = {}
    for scope in (tree, *networks):
        draft.each(blocks(scope, "block"), partial(_read_block, draft, bases))
    return draft.build()


def _heading(block: Block) -> list[str]:
    words: list[str] = block.children[0].text.split()
    return words


def _read_block(draft: Draft, bases: dict[str, Attributes], block: Block) -> None:
    *kind, name = _heading(block)
    span = block.children[0].span
    if kind in (["node"], ["param"]):
        _read_node(draft, name, _inherited(block, bases), span)
    elif kind == ["define", "node"]:
        bases[name] = _inherited(block, bases)
    elif any(map(attributes(block).get, ("probs", "functable", "parents"))):
        raise CompileError("this looks like a node, but does not start `node NAME`", span)


def _inherited(block: Block, bases: dict[str, Attributes]) -> Attributes:
    node, listed = attributes(block), block.children[1]
    names = listed.names() if listed else []
    if len(names) > 1:
        raise CompileError("bnlang reads nodes that inherit from one definition only", listed.span)
    for name in names:
        if name not in bases:
            hint = suggest(name, list(bases), "definitions")
            raise CompileError(f"there is no `define node {name}` before this", listed.span, hint)
        node.inherit(bases[name])
    return node


def _read_node(draft: Draft, name: str, node: Attributes, span: Span) -> None:
    kind = " ".join(node.names("kind")).lower() or "nature"
    if kind in _NOT_VARIABLES:
        return
    if kind == "disconnected":
        raise unsupported(name, kind, span, "it has no table: connect it to a node in Netica")
    if kind != "nature":
        raise unsupported(name, kind, span)
    if any(delay != "0" for delay in node.names("delays")):
        raise unsupported(
            name, "temporal", span, "expand the time slices in Netica, and save again"
        )
    if _is_continuous(node) and not node.names("levels"):
        raise unsupported(name, "continuous", span, "discretise it in Netica, and save again")
    draft.declare(name, _states(node), span)
    draft.define(Definition(name, node.names("parents"), span, partial(_table, node)))


def _is_continuous(node: Attributes) -> bool:
    return " ".join(node.names("discrete")).upper() == "FALSE"


def _states(node: Attributes) -> list[str]:
    """The names of the states, or else their titles, their values, or their positions."""
    if names := node.names("states"):
        return names
    levels = node.names("levels")
    values = (
        [f"{low} to {high}" for low, high in pairwise(levels)] if _is_continuous(node) else levels
    )
    if listed := node.get("statetitles"):
        titles = [unquoted(slot) for slot in _SLOTS.findall(_CONTINUED_LINE.sub("", listed.text))]
        values = values if len(values) == len(titles) else list(map(str, range(len(titles))))
        return [title or value for title, value in zip(titles, values)]
    count = "".join(node.names("numstates"))
    is_count = re.fullmatch("[0-9]{1,6}", count) and int(count) <= _MOST_UNNAMED_STATES
    return values or (list(map(str, range(int(count)))) if is_count else [])


def _table(node: Attributes, family: Family) -> Table:
    probabilities, outcomes = node.get("probs"), node.get("functable")
    if outcomes and (not probabilities or node.names("chance") == ["DETERMIN"]):
        words = outcomes.names()
        states = {
            word: _outcome(word, node, family, outcomes.span) for word in dict.fromkeys(words)
        }
        return family.certain_table([states[word] for word in words], outcomes.span)
    if probabilities:
        return _probabilities(_with_certain_rows_filled(probabilities, family), family)
    hint = "bnlang does not evaluate equations: use Equation To Table in Netica, and save again"
    raise family.missing_table(hint if node.get("equation") else "give it `probs` or `functable`")


def _outcome(word: str, node: Attributes, family: Family, span: Span) -> str:
    """The state that an entry of `functable` stands for."""
    child, levels = family.child, node.get("levels")
    if word.startswith("#"):
        return child.states[child.indexed(word[1:], span)]
    if not levels or not is_number(word):
        return word
    find = _interval_of if _is_continuous(node) else _level_of
    place = find(float(word), levels.numbers(f"the levels of {child.name}").tolist())
    return word if place is None else child.states[child.indexed(str(place), span)]


def _interval_of(value: float, edges: list[float]) -> int | None:
    if len(edges) < 2 or edges != sorted(edges) or not edges[0] <= value <= edges[-1]:
        return None
    return min(bisect_right(edges, value), len(edges) - 1) - 1


def _level_of(value: float, levels: list[float]) -> int | None:
    return levels.index(value) if levels.count(value) == 1 else None


def _with_certain_rows_filled(listed: Snippet, family: Family) -> Snippet:
    """The row `(#2)` gives all its probability to the state with that index."""

    def numbers(row: re.Match[str]) -> str:
        state = family.child.indexed(row[1], listed.part(*row.span()).span)
        return f"({'0 ' * state}1{' 0' * (len(family.child.states) - state - 1)})"

    return listed._replace(text=_CERTAIN_ROW.sub(numbers, listed.text, family.row_count))


def _probabilities(listed: Snippet, family: Family) -> Table:
    """A row in brackets of its own may leave out the last state, which then takes what remains."""
    if gap := _GAP.search(listed.text):
        raise CompileError(f"a number is missing in {family.title}", listed.part(*gap.span()).span)
    width, count = len(family.child.states), family.row_count
    lists = [listed.part(*match.span()) for match in _INNERMOST_LIST.finditer(listed.text)]
    values = listed.numbers(family.title)
    if len(lists) != count or not len(values):
        return family.listed_table(listed)
    lengths = [len(row.names()) for row in lists]
    for row, length in zip(lists, lengths):
        if length not in (width, width - 1):
            found = f"this row of {family.child.name} has {counted(length, 'number')}"
            raise CompileError(f"{found}, not {width}", row.span)
    if sum(lengths) != len(values) or min(lengths) == width:
        return family.listed_table(listed)
    rows = np.zeros((count, width))
    is_given = np.arange(width) < np.array(lengths)[:, None]
    rows[is_given] = values
    remainders = 1 - rows.clip(0, 1).sum(axis=1)
    rows[~is_given] = np.where(remainders > 1e-12, remainders, 0)[~is_given[:, -1]]
    return Table(rows, lambda row: listed.words(sum(lengths[:row]), lengths[row]).span)
