"""One variable as a card: its name, how the evidence bears on it, and a bar for each state."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bnlang.api.display import Row
from bnlang.api.drawing import dot
from bnlang.api.results.base import probability_row
from bnlang.diagnostics import counted

_MOST_STATES = 12
_BAR_POINTS, _BAR_HEIGHT = 56, 8

Entry = Mapping[str, float]  # of one state: `p`, and perhaps `stderr`, or `lower` and `upper`


class Mark(NamedTuple):
    """A word as well as a colour, so that it survives printing in grey."""

    word: str
    look: dot.Look


UNMARKED = Mark("", dot.PLAIN)


def card(
    node: str,
    name: str,
    states: Sequence[str],
    entries: Sequence[Entry] | None,
    mark: Mark,
    footnote: str,
) -> str:
    heading = [dot.cell(dot.shortened(name), dot.NAME_SIZE, bold=True)]
    if mark.word:
        word = dot.text(f"  {mark.word} ", dot.SMALL_SIZE, mark.look.accent)
        heading.append(f'<TD ALIGN="RIGHT">{word}</TD>')
    rows = [[f'<TD COLSPAN="3" ALIGN="LEFT">{dot.table([heading], padding=0)}</TD>']]
    for (state,), number, share in _lines(states, entries):
        label = dot.cell(dot.shortened(state), colour=dot.FAINT_INK)
        rows.append([label] if share is None else [label, _bar(share, mark.look), dot.cell(number)])
    if footnote:
        rows.append([dot.cell(footnote, dot.SMALL_SIZE, dot.FAINT_INK, span=3)])
    return dot.box(node, dot.table(rows), mark.look)


def _lines(states: Sequence[str], entries: Sequence[Entry] | None) -> list[Row]:
    """Of many states, the likeliest in their own order, and one line for all the others."""
    places = list(range(len(states)))
    if entries:
        places.sort(key=lambda place: -entries[place]["p"])
    kept = len(states) if len(states) <= _MOST_STATES else _MOST_STATES - 1
    shown, others = sorted(places[:kept]), places[kept:]
    rest = (f"({counted(len(others), 'other')})",)
    if not entries:
        return [Row((states[place],), "") for place in shown] + [Row(rest, "")] * bool(others)
    lines = [probability_row((states[place],), entries[place]) for place in shown]
    if others:
        total = probability_row(rest, {"p": min(1, math.fsum(entries[p]["p"] for p in others))})
        has_errors = len(entries[0]) > 1
        lines.append(total._replace(number="≈ " * has_errors + total.number))
    return lines


def _bar(share: float, look: dot.Look) -> str:
    filled = round(share * _BAR_POINTS)
    parts = [
        f'<TD FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{_BAR_HEIGHT}" BGCOLOR="{colour}"></TD>'
        for width, colour in ((filled, look.accent), (_BAR_POINTS - filled, dot.TRACK))
        if width
    ]
    size = f'FIXEDSIZE="TRUE" WIDTH="{_BAR_POINTS}" HEIGHT="{_BAR_HEIGHT}"'
    bar = dot.table([parts], padding=0, more=f" {size}")
    return f'<TD WIDTH="{_BAR_POINTS + 8}">{bar}</TD>'
