"""Phrases that messages share."""

import difflib
from collections.abc import Iterable, Sequence

_MOST_LISTED = 12
_MOST_COMPARED = 20_000  # difflib takes microseconds a name, and a model may have millions


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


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
