"""Runs of plain rows, such as `a, b -> [0.1, 0.9]`, which fill nearly all of a large model.

A run is found by one regular expression and never split into tokens. Whatever is unusual in
it sends the compiler back to `parse_rows`, so this short cut gives no meaning and no error.
"""

import re
from collections.abc import Iterator

from bnlang.syntax.spelling import NUMBER, QUOTED, RESERVED_WORDS

_KEYWORD = "|".join(sorted(RESERVED_WORDS - {"true", "false"}))
_STATE = rf"(?:(?!(?:{_KEYWORD})\b)[A-Za-z_]\w*+|-?{NUMBER}|{QUOTED})"
_LIST = rf"\[\s*+{NUMBER}(?:\s*+,\s*+{NUMBER})*+\s*+(?:,\s*+)?\]".replace(r"\s", r"[ \t\r\n]")
_ROW = rf"{_STATE}(?: *+, *+{_STATE})*+ *+-> *+(?:{_LIST}|{_STATE})(?= *+(?:[;\r\n}}#]|\Z))"
_ONE_STATE = rf'{QUOTED}|[^\s,;"]+'
_HALVES = re.compile(rf'[\s;]*+((?:{QUOTED}|[^"-]++|-(?!>))++)-> *+(\[[^\]]*+\]|{_ONE_STATE})')

match_run = re.compile(rf"{_ROW}(?:[ \t;\r\n]++{_ROW})*+", re.ASCII).match
split_patterns = re.compile(_ONE_STATE).findall


def split_run(text: str) -> list[tuple[str, str]]:
    """The patterns and the outcome of each row, as written."""
    return _HALVES.findall(text)


def words_of_rows(text: str) -> Iterator[tuple[int, list[str], str | list[str]]]:
    """For each row: where it starts, its patterns, and its outcome or the numbers of its list."""
    for row in _HALVES.finditer(text):
        patterns, outcome = row.groups()
        if outcome[0] == "[":
            outcome = outcome[1:-1].replace(",", " ").split()
        yield row.start(1), split_patterns(patterns), outcome
