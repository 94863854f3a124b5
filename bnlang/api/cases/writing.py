"""Writes tables one piece at a time: CSV, TSV or Parquet."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bnlang.api.cases.files import PARQUET_ENDINGS
from bnlang.diagnostics import Error
from bnlang.formats import atomic_writer

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}


def write_tables(tables: Iterable[pa.Table], path: Path) -> None:
    """The file appears only once it is whole."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending not in (*_SEPARATORS, *PARQUET_ENDINGS):
        hint = "end its name in .csv, .tsv or .parquet"
        raise Error(f"cannot write {path}: its ending names no kind of table", hint=hint)
    with atomic_writer(path) as file:
        if ending in PARQUET_ENDINGS:
            _write_parquet(iter(tables), file)
        else:
            write_delimited(tables, file, _SEPARATORS[ending])


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def write_delimited(tables: Iterable[pa.Table], file: BinaryIO, separator: str = ",") -> None:
    for place, table in enumerate(tables):
        if not place:
            header = io.StringIO()
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(
                table.column_names
            )
            file.write(header.getvalue().encode())
        file.write(_as_text(table, separator))


def _as_text(table: pa.Table, separator: str) -> pa.Buffer:
    """Arrow's writer quotes all text or none. So it writes the tables that need no quotes."""
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=8192, delimiter=separator, quoting_style="none"
    )
    try:
        pyarrow.csv.write_csv(table, sink, options)
    except pa.ArrowException:
        cells = [
            _quoted(name, column, separator) for name, column in zip(table.schema.names, table)
        ]
        lines = pc.binary_join_element_wise(*cells, separator).combine_chunks()
        whole = pa.ListArray.from_arrays([0, len(lines)], lines)
        return pc.binary_join_element_wise(pc.binary_join(whole, "\n"), "", "\n")[0].as_buffer()
    return sink.getvalue()


def _quoted(name: str, column: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    try:
        text = column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        message = f"cannot write the column {name} as text: it holds {column.type}"
        raise Error(message, hint="write .parquet instead") from None
    needs_quotes = pc.match_substring_regex(text, f'["\r\n{separator}]')
    if not pc.any(needs_quotes).as_py():
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)
