"""Opens a table of cases: a CSV, TSV, Parquet or xlsx file, a folder of Parquet, or a frame."""

import datetime
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from bnlang.api.cases.delimited import DelimitedSource
from bnlang.api.cases.frames import FrameSource
from bnlang.api.cases.header import ROWS_SEARCHED, Header, find_header
from bnlang.api.cases.source import PIECE_ROWS, Piece, Source, TableSource
from bnlang.diagnostics import Error, Span, listed
from bnlang.engines.workers import is_on_cluster

PARQUET_ENDINGS = (".parquet", ".pq")
_WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")


def open_cases(cases: Any, expected: Collection[str]) -> Source:
    """`expected` names help to find the header, the separator and the sheet."""
    if not isinstance(cases, str | PathLike):
        return FrameSource(cases)
    path = Path(cases)
    with _reading(path):
        path.stat()
        if path.is_dir() or path.suffix.lower() in PARQUET_ENDINGS:
            return ParquetSource(path)
        if not path.is_file():
            raise Error(f"cannot read {path}: it is not a plain file", hint="save the cases first")
        if path.suffix.lower() in _WORKBOOK_ENDINGS:
            return WorkbookSource(path, expected)
        return DelimitedSource(path, expected)


@contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Error(f"cannot read {path}: there is no such file") from None
    except (OSError, pa.ArrowException) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def pieces_of(source: Source, columns: Sequence[int] | None) -> Iterator[Piece]:
    with _reading(source.name):
        yield from source.pieces(columns)


class ParquetSource(Source):
    """On a cluster, each row group is read by the worker that needs it."""

    def __init__(self, path: Path) -> None:
        import pyarrow.dataset

        dataset = pyarrow.dataset.dataset(path.resolve(), format="parquet", partitioning="hive")
        files = sorted(dataset.get_fragments(), key=lambda file: _in_natural_order(file.path))
        if not files:
            raise Error(f"{path} holds no Parquet files")
        own = [file.physical_schema for file in files]  # the dataset's is that of one file alone
        self.schema = pa.unify_schemas([dataset.schema, *own], promote_options="permissive")
        self.name, self.names = str(path), self.schema.names
        self.groups = [group for file in files for group in file.split_by_row_group()]
        self.sizes = [group.row_groups[0].num_rows for group in self.groups]

    def pieces(self, columns: Sequence[int] | None = None) -> Iterator[Piece]:
        done = 0
        for group, size in zip(self.groups, self.sizes):
            if is_on_cluster():
                yield Piece(done, partial(_read_group, group, self.schema))
                done += size
                continue
            settings = {"batch_size": PIECE_ROWS, "batch_readahead": 1, "use_threads": False}
            for batch in group.to_batches(self.schema, **settings):
                yield Piece(done, pa.Table.from_batches([batch]))
                done += len(batch)
        if not done:
            yield Piece(0, self.schema.empty_table())

    def share_done(self, rows: int) -> float | None:
        return rows / max(sum(self.sizes), 1)


def _read_group(group: Any, schema: pa.Schema) -> pa.Table:
    with _reading(group.path):
        return group.to_table(schema)


def _in_natural_order(name: str) -> list[str]:
    """So that part-2 comes before part-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class WorkbookSource(TableSource):
    """The sheet that names the most variables. Its rows of empty cells are no cases."""

    def __init__(self, path: Path, expected: Collection[str]) -> None:
        title, header, rows = _best_sheet(path, expected)
        body = [
            (n, row) for n, row in enumerate(rows, 1) if n > header.row + 1 and "".join(row).strip()
        ]
        names = rows[header.row]
        used = [i for i, name in enumerate(names) if name or any(row[i] for _, row in body)]
        arrays = [pa.array([row[i] for _, row in body], pa.string()) for i in used]
        super().__init__(pa.Table.from_arrays(arrays, [names[i] for i in used]))
        self.blank_rows = len(rows) - header.row - 1 - len(body)
        self.name, self.sheet, self.numbers = str(path), title, [number for number, _ in body]

    def where(self, row: int, column: int | None) -> tuple[str, Span | None]:
        return f"row {self.numbers[row]} of sheet {self.sheet} in {self.name}", None


def _best_sheet(path: Path, expected: Collection[str]) -> tuple[str, Header, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        }
        heads = {name: _texts(sheet, ROWS_SEARCHED) for name, sheet in sheets.items()}
        headers = {name: find_header(head, expected) for name, head in heads.items()}
        title = max(headers, key=lambda name: headers[name][:2])
        rows = _texts(sheets[title], None)
    except CalamineError as error:
        raise Error(f"cannot read {path}: {error}") from None
    if not headers[title].filled:
        raise Error(f"{path} is empty")
    rivals = [name for name, header in headers.items() if header.known == headers[title].known]
    if len(rivals) > 1 and headers[title].known:
        message = f"the sheets {listed(rivals)} of {path} could each hold the cases"
        raise Error(message, hint="save the right one as a file of its own")
    return title, headers[title], rows


def _texts(sheet: Any, most: int | None) -> list[list[str]]:
    return [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=most)]


def _as_text(cell: object) -> str:
    """As the spreadsheet shows it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
