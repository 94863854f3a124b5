"""Data frames as sources of cases. No frame library is imported here: the frame brings its own."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from bnlang.api.cases.source import Piece, Source, sliced
from bnlang.diagnostics import Error, Span


def library_of(frame: object) -> str:
    return next(
        (
            name
            for kind in type(frame).__mro__
            if (name := kind.__module__.partition(".")[0]) in ("pandas", "polars", "pyarrow")
        ),
        "",
    )


class FrameSource(Source):
    """A pandas, Polars or Arrow table. Only the columns that are needed are converted."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.library = frame, library_of(frame)
        if (
            not self.library
            or type(frame).__name__ in ("Series", "LazyFrame")
            or not hasattr(frame, "columns")
        ):
            raise Error(
                f"cases must be a table, but this is a {type(frame).__name__}",
                hint="give a pandas or Polars DataFrame, an Arrow table, or the path of a file",
            )
        self.names = list(
            map(str, frame.schema.names if self.library == "pyarrow" else frame.columns)
        )

    def pieces(self, columns: Sequence[int] | None = None) -> Iterator[Piece]:
        wanted = range(len(self.names)) if columns is None else set(columns)
        blank = pa.nulls(len(self.frame))
        arrays = [self._column(i) if i in wanted else blank for i in range(len(self.names))]
        return sliced(pa.Table.from_arrays(arrays, list(self.names)))

    def share_done(self, rows: int) -> float | None:
        return rows / max(len(self.frame), 1)

    def where(self, row: int, column: int | None) -> tuple[str, Span | None]:
        return f"row {row + 1} (position {row})", None

    def _column(self, place: int) -> Any:
        if self.library == "pyarrow":
            return self.frame.column(place)
        if self.library == "polars":
            return self.frame.to_series(place).to_arrow()
        series = self.frame.iloc[:, place]
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # a column of mixed types
            return pa.array(list(map(str, series)), mask=series.isna().to_numpy(), type=pa.string())

    def with_columns(self, added: pa.Table) -> Any:
        """A frame of the same kind, with `added` after its own columns."""
        if self.library == "pandas":
            columns = {name: added[name].to_numpy() for name in added.column_names}
            return self.frame.assign(**columns)
        if self.library == "polars":
            import polars

            return self.frame.hstack(polars.from_arrow(added))
        frame = self.frame
        for name, column in zip(added.column_names, added.columns):
            frame = frame.append_column(
                name, column if isinstance(frame, pa.Table) else column.combine_chunks()
            )
        return frame
