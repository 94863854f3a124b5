"""Phrases that messages share."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

_MOST_LISTED = 12
_MOST_COMPARED = 20_000  # difflib takes microseconds a name, and a model may have millions


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def columns(text: str) -> int:
    """How many terminal columns `text` fills."""
    text = printable(text)
    if text.isascii():
        return len(text)
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `2,000 rows`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """`a, b and c`, with a long list cut short."""
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 2], f"{len(items) - _MOST_LISTED + 2:,} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` is most likely a slip for, if any is close."""
    folded = word.casefold()
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    if folded in by_folded:
        return by_folded[folded]
    close = difflib.get_close_matches(folded, list(by_folded)[:_MOST_COMPARED], n=1)
    return by_folded[close[0]] if close else None


def suggest(word: str, candidates: Sequence[str], kind: str) -> str:
    """A hint for an unknown `word`: the nearest of the `kind` (a plural), or else all of them."""
    if (match := nearest(word, candidates)) is not None:
        return f"did you mean {match}?"
    return f"the {kind} are {listed(candidates)}" if candidates else f"there are no {kind}"


def magnitude(count: int) -> str:
    """`17,140,796`, or `3.4e+21` where the digits would say nothing."""
    return f"{count:,}" if count < 10**12 else f"{Decimal(count):.1e}"


def byte_size(count: int) -> str:
    for power, unit in enumerate(("bytes", "KB", "MB", "GB", "TB", "PB")):
        if count < 999.5 * 1000**power:
            return f"{count / 1000**power:.3g} {unit}"
    return f"{magnitude(count)} bytes"


def duration(seconds: float) -> str:
    for unit, length in (("years", 3.156e7), ("days", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length or (unit == "s" and seconds >= 0.1):
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds * 1000:.2g} ms"
