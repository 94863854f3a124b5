"""The look of every picture, and the pieces of DOT that make it.

A name is only ever the text of a label or a tooltip, through `_escaped`. Node ids are numbers.
"""

import html
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bnlang.diagnostics import printable
from bnlang.diagnostics.wording import columns

INK, FAINT_INK, LINE, TRACK = "#1c2733", "#5f6b78", "#66727f", "#e3e8ee"
NAME_SIZE, TEXT_SIZE, SMALL_SIZE = 12, 10, 9
_FONT = 'fontname="Helvetica"'
_LONGEST_NAME = 48
_CAPTION_COLUMNS = 72
_CAPTION_LINES = 6  # of each sentence
_EM_PER_COLUMN = 0.6  # a little over Helvetica's mean, for a viewer whose font is wider
_MANY_NODES = 150  # from here on, Graphviz is told to settle for a rougher layout


class Look(NamedTuple):
    border: str
    fill: str
    accent: str
    pen: float


PLAIN = Look("#8a96a3", "#ffffff", "#3b76af", 1)
OBSERVED = Look("#c77c0e", "#fff7e6", "#b36b00", 1.8)
INTERVENED = Look("#8250b5", "#f6f0fc", "#8250b5", 1.8)


def text(content: str, size: int = TEXT_SIZE, colour: str = INK, bold: bool = False) -> str:
    escaped = _escaped(content).replace("[", "&#91;").replace("]", "&#93;")  # XML forbids `]]>`
    inner = f"<B>{escaped}</B>" if bold else escaped
    return f'<FONT POINT-SIZE="{size}" COLOR="{colour}">{inner}</FONT>'


def tooltip(node: str, content: str) -> str:
    return f'{node} [tooltip="{_escaped(content)}"]'


def _escaped(content: str) -> str:
    """Graphviz expands \\N and the like even in HTML, unless the backslash is doubled."""
    return html.escape(printable(content) or " ").replace("\\", "\\\\")


def shortened(name: str) -> str:
    """Both ends are kept, as long names tend to differ in one of them."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def cell(
    content: str, size: int = TEXT_SIZE, colour: str = INK, bold: bool = False, span: int = 1
) -> str:
    """Text starts at the left, the one alignment that holds in whatever font a viewer has."""
    width = round(columns(content) * size * _EM_PER_COLUMN * (1.08 if bold else 1)) + 4
    shown = text(content, size, colour, bold)
    return f'<TD ALIGN="LEFT" WIDTH="{width}" COLSPAN="{span}">{shown}</TD>'


def table(rows: Iterable[Sequence[str]], padding: int = 1, more: str = "") -> str:
    body = "".join(f"<TR>{''.join(cells)}</TR>" for cells in rows)
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{padding}"{more}>{body}</TABLE>'


def box(node: str, label: str, look: Look) -> str:
    colours = f'color="{look.border}", fillcolor="{look.fill}", penwidth={look.pen}'
    return f"{node} [{colours}, label=<{label}>]"


def graph(statements: Sequence[str], caption: Sequence[str], nodes: int) -> str:
    settings = 'bgcolor="white", pad=0.2, nodesep=0.28, ranksep=0.5, labeljust="l", newrank=true'
    if nodes > _MANY_NODES:
        settings += ", nslimit=4, nslimit1=4, mclimit=0.3"
    lines = [
        f"graph [{_FONT}, {settings}]",
        f'node [{_FONT}, shape=box, style="rounded,filled", margin="0.1,0.06", width=0, height=0]',
        f'edge [{_FONT}, color="{LINE}", arrowsize=0.7, penwidth=1.1]',
        *statements,
        # Last, so that no box inherits it.
        f'graph [labelloc="b", label=<{_caption(caption)}>]',
    ]
    return "digraph bnlang {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _caption(sentences: Sequence[str]) -> str:
    lines = [
        line
        for sentence in sentences
        for line in textwrap.wrap(
            printable(sentence), _CAPTION_COLUMNS, max_lines=_CAPTION_LINES, placeholder=" …"
        )
    ]
    gap = ['<TD HEIGHT="10"></TD>']
    return table([gap, *([cell(line, TEXT_SIZE, FAINT_INK)] for line in lines)])
