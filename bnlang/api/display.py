"""Lays results out as text and as HTML."""

import html
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from bnlang.diagnostics import printable
from bnlang.diagnostics.wording import columns

BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉█"


class Row(NamedTuple):
    labels: tuple[str, ...]
    number: str
    share: float | None = None  # the length of its bar


class Sheet(NamedTuple):
    """What a result looks like, before it is text or HTML."""

    title: str
    header: tuple[str, ...]
    rows: list[Row]
    notes: list[str]


def format_number(value: Decimal | float, digits: int = 6) -> str:
    number = float(value)
    is_past_floats = not 1e-300 < abs(number) < 1e300
    if isinstance(value, Decimal) and value.is_finite() and value and is_past_floats:
        return f"{value:.{digits - 1}e}"
    return f"{number:.0f}" if 1e6 <= abs(number) < 1e15 else f"{_steady(number):.{digits}g}"


def _steady(number: float) -> float:
    """Without its last bits, so that a number halfway between two roundings prints one way."""
    return float(f"{number:.14g}")


def format_probability(p: float, log_p: float | None = None) -> str:
    """Four decimals, or more where those would hide that it is neither 0 nor 1."""
    if p < 1e-300 and log_p is not None and log_p > -math.inf:
        exponent = math.floor(log_p / math.log(10))
        return f"{math.exp(log_p - exponent * math.log(10)):.2f}e{exponent}"
    if 0 < p < 0.001:
        return f"{_steady(p):.2e}"
    if 1e-12 < 1 - p < 0.0001:
        return f"{p:.{1 - math.floor(math.log10(1 - p))}f}"
    return f"{_steady(p):.4f}"


def as_text(sheet: Sheet, bars: bool = False) -> str:
    grid = [[*map(printable, (*row.labels, row.number))] for row in sheet.rows]
    if sheet.header:
        grid.insert(0, [*map(printable, sheet.header), ""])
    lines = aligned(grid)
    if bars:
        shares = [None] * bool(sheet.header) + [row.share for row in sheet.rows]
        lines = [line if s is None else f"{line}  {_bar(s)}" for line, s in zip(lines, shares)]
    body = [f"  {line}".rstrip() for line in (*lines, *map(printable, sheet.notes))]
    return "\n".join([printable(sheet.title), *body])


def aligned(grid: Sequence[Sequence[str]]) -> list[str]:
    """The rows of cells as lines, each column as wide as its widest cell."""
    return list(map("  ".join, zip(*map(_padded, zip(*grid)))))


def _padded(cells: Sequence[str]) -> list[str]:
    lengths = list(map(len if "".join(cells).isascii() else columns, cells))
    width = max(lengths)
    return [cell + " " * (width - length) for cell, length in zip(cells, lengths)]


def _bar(share: float) -> str:
    whole, part = divmod(round(share * BAR_WIDTH * 8), 8)
    return (_EIGHTHS[-1] * whole + _EIGHTHS[part]).rstrip()


def as_html(sheet: Sheet) -> str:
    def cells(tag: str, texts: Sequence[str]) -> str:
        return "".join(f'<{tag} style="text-align:left">{html.escape(t)}</{tag}>' for t in texts)

    lines = [f"<tr>{cells('th', sheet.header)}</tr>"] if sheet.header else []
    for row in sheet.rows:
        style = f"background:#3b76af;height:0.8em;width:{10 * (row.share or 0):.2f}em"
        bar = f'<td style="width:10em"><div style="{style}"></div></td>' * (row.share is not None)
        lines.append(f"<tr>{cells('td', (*row.labels, row.number))}{bar}</tr>")
    caption = f'<caption style="text-align:left"><code>{html.escape(sheet.title)}</code></caption>'
    notes = "".join(f"<div><small>{html.escape(note)}</small></div>" for note in sheet.notes)
    return f"<div><table>{caption}{''.join(lines)}</table>{notes}</div>"
