"""Writes tables one piece at a time: CSV, TSV or Parquet."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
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
    """Arrow quotes all text or none, so try none first."""
    for quoting in ("none", "needed"):
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, batch_size=8192, delimiter=separator, quoting_style=quoting
        )
        try:
            pyarrow.csv.write_csv(table, sink, options)
        except pa.ArrowException as error:
            failure = error
        else:
            return sink.getvalue()
    raise Error(f"cannot write these columns as text: {failure}", hint="write .parquet instead")
