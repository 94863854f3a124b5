"""Finds the header of a table that may have a title or empty rows above it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bnlang.network.matching import spelling_of

ROWS_SEARCHED = 100


class Header(NamedTuple):
    """The best guess compares highest."""

    known: int  # how many of the expected names it has
    filled: int
    nearness: int  # minus its row

    @property
    def row(self) -> int:
        return -self.nearness


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header:
    """The row that names the most expected columns; of equals, the fullest, and then the first."""
    spellings = set(map(spelling_of, expected))
    guesses = (
        Header(
            len(spellings & set(map(spelling_of, row))), sum(map(bool, map(str.strip, row))), -place
        )
        for place, row in enumerate(rows)
    )
    return max(guesses, default=Header(0, 0, 0))
