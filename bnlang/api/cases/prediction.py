"""One posterior for each row of a table."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from bnlang.api.cases.coding import Coder, match_columns, near_misses
from bnlang.api.cases.files import open_cases, pieces_of
from bnlang.api.cases.frames import FrameSource
from bnlang.api.cases.source import BadCell, Piece
from bnlang.diagnostics import Error, counted, listed
from bnlang.engines.clash import impossible
from bnlang.engines.decision import Planner
from bnlang.engines.predicting import Predictor
from bnlang.engines.problem import NoWeight
from bnlang.engines.progress import report
from bnlang.engines.workers import streamed
from bnlang.network import Network
from bnlang.network.matching import variables_named
from bnlang.planner.budget import budget_of
from bnlang.planner.options import Options

_SLOW_PIECE_ROWS = 4  # where each row is a query of its own


@dataclass(frozen=True)
class _Work:
    coder: Coder
    predictor: Predictor
    names: list[str]
    keeps_columns: bool

    def __call__(self, piece: Piece) -> tuple[pa.Table, int]:
        """The piece's predictions, and how many of its rows are impossible."""
        table = piece.read()
        values, errors = self.predictor(self.coder.codes(piece, table))
        is_impossible = values[-1] == -np.inf
        mask = is_impossible if is_impossible.any() else None
        columns = [*(pa.array(row, mask=mask) for row in values[:-1]), pa.array(values[-1])]
        columns += [] if errors is None else [pa.array(row, mask=mask) for row in errors]
        own, own_names = (table.columns, table.column_names) if self.keeps_columns else ([], [])
        return pa.Table.from_arrays(own + columns, own_names + self.names), int(is_impossible.sum())


class Prediction:
    """One run over a table. `notify` is told what the user should know, as that turns up."""

    def __init__(
        self,
        network: Network,
        cases: Any,
        targets: Sequence[str] | str,
        options: Options,
        notify: Callable[[str], None] | None,
    ) -> None:
        self.notify = notify or (lambda note: None)
        asked = variables_named(network, targets)
        if not asked:
            raise Error(
                "predict needs a target", hint="name the variables whose posteriors you want"
            )
        self.source = source = open_cases(cases, network.positions)
        matched = match_columns(network, source)
        self.columns = {v: column for v, column in matched.items() if v not in asked}
        missing = [
            name for name, v in network.positions.items() if v not in matched and v not in asked
        ]
        if missing:
            self.notify(f"no column for {listed(missing)}: taken as not observed")
        for variable, column in near_misses(missing, source, matched).items():
            doubt = f"the column {column} is not used: did you mean the variable {variable}?"
            notify(doubt) if notify else warnings.warn(doubt, stacklevel=4)
        try:
            predictor = Predictor(network, asked, list(self.columns), options)
        except NoWeight:
            raise impossible(network, (), Planner(), budget_of(options)) from None
        variables = [network.variables[variable] for variable in asked]
        added = [*(f"P({v.name}={state})" for v in variables for state in v.states), "log_p"]
        if predictor.may_estimate:
            added += [f"stderr({name})" for name in added]
            why = (
                f"{options.method} was asked for"
                if options.method not in (None, "auto")
                else "the model is too wide to answer every row exactly"
            )
            self.notify(f"{why}: estimates have standard errors, and exact rows have 0")
        if taken := [name for name in added if name in source.names]:
            raise Error(f"{source.name} already has a column {taken[0]}", hint="rename or drop it")
        observed = [network.variables[variable] for variable in self.columns]
        coder = Coder(observed, list(self.columns.values()), source.spelling)
        self._work = _Work(coder, predictor, added, not isinstance(source, FrameSource))

    def tables(self) -> Iterator[pa.Table]:
        """A file's own columns with the new ones after them; for a frame, only the new ones."""
        rows = impossible_rows = 0
        try:
            for table, count in streamed(self._work, self._pieces()):
                rows, impossible_rows = rows + len(table), impossible_rows + count
                report("predicting", self.source.share_done(rows))
                yield table
        except BadCell as cell:
            raise self.source.error(cell) from None
        if self.source.blank_rows:
            self.notify(f"passed over {counted(self.source.blank_rows, 'empty row')}")
        if impossible_rows:
            have = "is impossible, and has" if impossible_rows == 1 else "are impossible, and have"
            self.notify(f"{counted(impossible_rows, 'row')} of {rows:,} {have} no posteriors")

    def as_frame(self) -> Any:
        table = pa.concat_tables(self.tables())
        return self.source.with_columns(table) if isinstance(self.source, FrameSource) else table

    def _pieces(self) -> Iterator[Piece]:
        needed = None if self._work.keeps_columns else list(self.columns.values())
        for piece in pieces_of(self.source, needed):
            if self._work.predictor.batch:
                yield piece
                continue
            table = piece.read()
            for start in range(0, max(len(table), 1), _SLOW_PIECE_ROWS):
                rows = np.arange(start, min(start + _SLOW_PIECE_ROWS, len(table)))
                yield Piece(piece.first_row + start, table.take(rows))
