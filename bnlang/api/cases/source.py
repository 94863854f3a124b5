"""A table of cases, wherever it comes from: its column names, and its rows in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from bnlang.diagnostics import Error, Span

PIECE_ROWS = 1 << 16


class Piece(NamedTuple):
    """Some rows, and the place of the first among all, from 0."""

    first_row: int
    content: Any  # an Arrow table, or a function that reads one on whichever machine calls it

    def read(self) -> pa.Table:
        return self.content() if callable(self.content) else self.content


class BadCell(Exception):
    """A cell that means no state: (row, column, message, notes, hint). It can cross machines."""

    @classmethod
    def of(cls, row: int, column: int, error: Error) -> "BadCell":
        [fault] = error.diagnostics
        return cls(row, column, fault.message, fault.notes, fault.hint)


@dataclass(frozen=True)
class Spelling:
    """How a file writes its numbers."""

    is_comma_decimal: bool = False  # then 1,234 is no thousand, and 1.234 might be one


class Source:
    name = "the table"
    names: Sequence[str]
    spelling = Spelling()
    blank_rows = 0  # passed over as no cases; known once the pieces have been read

    def pieces(self, columns: Sequence[int] | None = None) -> Iterator[Piece]:
        """At least one piece. Only `columns` need to be right, if they are given."""
        raise NotImplementedError

    def share_done(self, rows: int) -> float | None:
        """How much of the table that many rows are, if that is known."""
        return None

    def where(self, row: int, column: int | None) -> tuple[str, Span | None]:
        """A row in words, and its place in the file."""
        return f"row {row + 1} of {self.name}", None

    def error(self, cell: BadCell) -> Error:
        row, column, message, notes, hint = cell.args
        words, span = self.where(row, column)
        return Error(f"{words}, column {self.names[column]}: {message}", span, hint, *notes)


class TableSource(Source):
    """A table that is in memory already."""

    def __init__(self, table: pa.Table) -> None:
        self.table, self.names = table, table.column_names

    def pieces(self, columns: Sequence[int] | None = None) -> Iterator[Piece]:
        return sliced(self.table)

    def share_done(self, rows: int) -> float | None:
        return rows / max(len(self.table), 1)


def sliced(table: pa.Table) -> Iterator[Piece]:
    """Small tables still come in two pieces or more, so that every core has work."""
    size = min(PIECE_ROWS, max(1024, -(-len(table) // 4)))
    for start in range(0, max(len(table), 1), size):
        yield Piece(start, table.slice(start, size))
