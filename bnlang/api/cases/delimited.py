"""CSV and TSV files, read by Arrow with every cell as text."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bnlang import diagnostics
from bnlang.api.cases.header import ROWS_SEARCHED, find_header
from bnlang.api.cases.source import Piece, Source, Spelling
from bnlang.diagnostics import Error, Span, counted

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 22
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")
_DECIMAL_POINT = re.compile(r"\s*-?(?![1-9]\d{0,2}\.\d{3}\s*$)\d+\.\d+\s*")  # unlike 1.500
_SAVE_AS_UTF8 = 'save it as "CSV UTF-8", or give the .xlsx file itself'


class DelimitedSource(Source):
    """Rows of empty cells at the end are no cases. Nor are empty lines, unless in one column."""

    def __init__(self, path: Path, expected: Collection[str]) -> None:
        self.path, self.name = path, str(path)
        with pa.input_stream(str(path)) as stream:
            head = stream.read(_HEAD_BYTES)
        if b"\0" in head:
            raise Error(f"{path} is not UTF-8 text", hint=_SAVE_AS_UTF8)
        lines = io.StringIO(head.decode("utf-8-sig", "replace"), newline="").readlines()
        self._bytes_per_row = len(head) / max(len(lines), 1)
        heads = {separator: _first_rows(lines, separator) for separator in _SEPARATORS}
        headers = {s: find_header([row for _, row in rows], expected) for s, rows in heads.items()}
        self.separator = max(headers, key=headers.__getitem__)
        rows = heads[self.separator][headers[self.separator].row :]
        if not headers[self.separator].filled:
            raise Error(f"{path} is empty")
        self.header_lines, names = rows[0]
        if "\ufffd" in "".join(names):
            raise Error(f"{path} is not UTF-8 text", hint=_SAVE_AS_UTF8)
        # Some programs end every row but the header with a separator.
        first = next((row for _, row in rows[1:] if "".join(row).strip()), names)
        spare = first[len(names) :]
        self.names = names if "".join(spare).strip() else names + [""] * len(spare)
        cells = [cell for _, row in rows for cell in row]
        has_commas = any(map(_DECIMAL_COMMA.fullmatch, cells))
        has_points = any(map(_DECIMAL_POINT.fullmatch, cells))
        self.spelling = Spelling(self.separator == ";" and (has_commas or not has_points))

    def pieces(self, columns: Sequence[int] | None = None) -> Iterator[Piece]:
        done, quotes_are_checked = 0, False
        waiting = pa.Table.from_arrays([pa.array([], pa.string())] * len(self.names), self.names)
        for batch in self._batches():
            # Arrow takes a quote that is left open for one cell, with all the rows that follow.
            if not quotes_are_checked and _has_line_break(batch):
                self._check_quotes()
                quotes_are_checked = True
            table = pa.concat_tables(
                [waiting, pa.Table.from_batches([batch.rename_columns(self.names)])]
            )
            filled = _rows_before_trailing_blanks(table)
            if filled:
                yield Piece(done, table.slice(0, filled))
            done, waiting = done + filled, table.slice(filled)
        self.blank_rows = len(waiting)
        if not done:
            yield Piece(0, waiting.slice(0, 0))

    def share_done(self, rows: int) -> float | None:
        if self.path.suffix.lower() == ".gz":
            return None
        return min(1.0, rows * self._bytes_per_row / self.path.stat().st_size)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        numbered = [str(place) for place in range(len(self.names))]
        try:
            yield from pyarrow.csv.open_csv(
                str(self.path),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    skip_rows=self.header_lines,
                    column_names=numbered,
                    block_size=_BLOCK_BYTES,
                ),
                _parse_options(self.separator, len(self.names) > 1),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbered, pa.string())),
            )
        except pa.ArrowInvalid as error:
            if next(self._records(), None):  # a header alone is a table of no cases
                raise self._malformed(error) from None

    def _malformed(self, error: Exception) -> Error:
        for line, text, cells in self._records():
            if "\ufffd" in text:
                start = text.index("\ufffd")
                return Error(
                    "this is not UTF-8 text", self._span(line, text, start, 1), _SAVE_AS_UTF8
                )
            if len(cells) != len(self.names):
                found = counted(len(cells), "cell")
                message = f"this row has {found}, but the header has {len(self.names)}"
                hint = f"give each column one cell, and quote a cell that holds {self.separator!r}"
                return Error(message, self._span(line, text, 0, len(text)), hint)
        return Error(f"cannot read {self.path}: {str(error)[:200]}")

    def where(self, row: int, column: int | None) -> tuple[str, Span | None]:
        for line, text, cells in itertools.islice(self._records(), row, row + 1):
            start = 0
            for cell in cells[: column or 0]:
                start = text.find(self.separator, text.find(cell, start) + len(cell)) + 1
            length = len(text) if column is None else len(cells[column])
            return f"row {row + 1}", self._span(line, text, start, length)
        return super().where(row, column)

    def _check_quotes(self) -> None:
        for _ in self._records(strict=True):
            pass

    def _records(self, strict: bool = False) -> Iterator[tuple[int, str, list[str]]]:
        """Each case's first line, that line's text, and its cells. This slow way is for errors."""
        stream, width = pa.input_stream(str(self.path)), len(self.names)
        with io.TextIOWrapper(stream, "utf-8-sig", "replace", newline="") as file:
            seen: list[str] = []
            lines = itertools.islice(file, self.header_lines, None)
            reader = csv.reader(_noting(lines, seen), delimiter=self.separator, strict=strict)
            for cells in _rows_or_faults(reader):
                line = self.header_lines + reader.line_num - len(seen) + 1
                text = seen[0].rstrip("\r\n")
                if cells is None and (len(seen) > 1 or not strict):
                    span = self._span(line, text, 0, len(text))
                    hint = 'close it, or write a quote that belongs to the text as ""'
                    raise Error("a quote in this row is never closed", span, hint)
                if cells is not None and (max(len(cells), 1) == width or "".join(cells).strip()):
                    yield line, text, cells or [""]
                seen.clear()

    def _span(self, line: int, text: str, start: int, length: int) -> Span:
        return Span(diagnostics.Source(self.name, text, line), start, start + length)


@cache  # if one of Arrow's threads let go of the handler last, as Python exits, it would abort
def _parse_options(separator: str, skips_empty_lines: bool) -> pyarrow.csv.ParseOptions:
    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.replace(separator, "").strip() else "skip"

    return pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=skips_empty_lines,
        invalid_row_handler=skip_if_blank,
    )


def _rows_or_faults(reader: Iterator[list[str]]) -> Iterator[list[str] | None]:
    while True:
        try:
            yield from reader
            return
        except csv.Error:
            yield None


def _noting(lines: Iterable[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line


def _first_rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each with the number of its last line."""
    reader, rows = csv.reader(lines, delimiter=separator), []
    try:
        for row in itertools.islice(reader, ROWS_SEARCHED):
            rows.append((reader.line_num, row))
    except csv.Error:  # with the wrong separator, a quote may never close
        pass
    return rows


def _has_line_break(batch: pa.RecordBatch) -> bool:
    texts = (column.buffers()[2] for column in batch.columns)
    return any(end in text for text in map(bytes, filter(None, texts)) for end in b"\n\r")


def _rows_before_trailing_blanks(table: pa.Table) -> int:
    if not len(table) or any(column[-1].as_py().strip() for column in table.columns):
        return len(table)
    lengths = [
        pc.utf8_length(pc.utf8_trim_whitespace(column)).to_numpy() for column in table.columns
    ]
    return int(np.flatnonzero(np.any(lengths, axis=0)).max(initial=-1)) + 1
