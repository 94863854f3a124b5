"""Fills a table from its rows: the first row that matches a case wins it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnlang.compiler.binding.symbols import AlreadyReported
from bnlang.compiler.tables.distributions import Target, probabilities, weights_of
from bnlang.compiler.tables.missing_rows import insertion_of_rows
from bnlang.compiler.values.evaluation import truths_of
from bnlang.compiler.values.grid import EVERYWHERE, Grid
from bnlang.compiler.values.terms import Term, slots_of
from bnlang.compiler.values.types import Codes, Mask
from bnlang.diagnostics import CompileError, Diagnostic, Error, Span
from bnlang.network import Array
from bnlang.syntax import parse_rows, tree

_MISSING_SHOWN = 3


class Row(NamedTuple):
    patterns: tuple[Term | None, ...]  # a condition on each slot, or None for `_`
    outcome: Term
    span: Span
    is_else: bool = False


@dataclass(eq=False)
class RowBatch:
    """Checked rows that each match one case, all different."""

    cells: Codes  # places in the flattened grid
    outcomes: Array
    run: tree.PlainRows


class Rows(NamedTuple):
    """A table over the slots `0..width - 1`."""

    width: int
    rows: tuple[Row | RowBatch, ...]
    span: Span  # of the header
    braces: Span
    is_whole: bool = True  # false if rows were lost to errors, so that gaps are no news


def fill_table(grid: Grid, table: Rows, owner: str, target: Target | None) -> Array:
    """Probabilities for a `target`; without one, the weights of a factor."""
    filler = _Filler(grid, target)
    errors: list[Diagnostic] = []
    for row in table.rows:
        try:
            filler.add(row)
        except Error as error:
            errors += error.diagnostics
    if table.is_whole and filler.are_patterns_sound and filler.is_open.any():
        fix = insertion_of_rows(grid, filler.is_open, table.braces, target)
        errors.append(replace(_missing_rows(grid, filler.is_open, owner, table.span), fix=fix))
    if errors or not table.is_whole:
        raise CompileError.of(errors) if errors else AlreadyReported()
    return filler.entries


class _Filler:
    def __init__(self, grid: Grid, target: Target | None) -> None:
        self._grid = grid
        self._target = target
        self.entries = np.zeros((*grid.shape, target.type.size) if target else grid.shape)
        self.is_open = np.ones(grid.shape, dtype=bool)
        self.are_patterns_sound = True

    def add(self, row: Row | RowBatch) -> None:
        if isinstance(row, RowBatch):
            self._add_batch(row)
            return
        try:
            matches = [self._matches(slot, pattern) for slot, pattern in enumerate(row.patterns)]
        except Error:
            self.are_patterns_sound = False
            raise
        # Only the block that the row matches is touched, so n rows cost n, not n tables.
        block = np.ix_(*matches)
        wins = self.is_open[block]
        if not wins.any() and not row.is_else:
            raise _dead_row(row.span, matches_any=wins.size > 0)
        self.is_open[block] = False
        outcome = self._outcome(row.outcome, matches, wins)
        wins = wins[..., None] if self._target else wins
        self.entries[block] = np.where(wins, outcome, self.entries[block])

    def _add_batch(self, batch: RowBatch) -> None:
        is_open = self.is_open.reshape(-1)
        wins = is_open[batch.cells]
        is_open[batch.cells] = False
        self.entries.reshape(is_open.size, -1)[batch.cells] = batch.outcomes
        if not wins.all():
            raise _dead_row(parse_rows(batch.run)[wins.argmin()].span, matches_any=True)

    def _matches(self, slot: int, pattern: Term | None) -> Codes:
        """The states of one parent that a pattern matches."""
        size = self._grid.shape[slot]
        if pattern is None:
            return np.arange(size)
        axis = Grid(self._grid.domains, self._grid.names, (slot,))
        return np.flatnonzero(np.broadcast_to(truths_of(axis, pattern), size))

    def _outcome(self, term: Term, matches: list[Codes], wins: Mask) -> Array:
        grid, live = self._grid, EVERYWHERE
        if slots_of(term):
            grid, live = grid.narrowed(matches), wins
        if self._target:
            return probabilities(grid, term, self._target, live)
        return weights_of(grid, term, live)


def _dead_row(span: Span, *, matches_any: bool) -> CompileError:
    reason = "the rows above it take all its cases" if matches_any else "it matches no state"
    hint = "remove it, or move it up: the first row that matches wins" if matches_any else None
    return CompileError(f"this row can never win: {reason}", span, hint)


def _missing_rows(grid: Grid, is_open: Mask, owner: str, span: Span) -> Diagnostic:
    count, flat = int(is_open.sum()), is_open.reshape(-1)
    cases = []
    for _ in range(min(count, _MISSING_SHOWN)):
        first = flat.argmax()
        flat[first] = False
        cases.append(grid.case([int(i) for i in np.unravel_index(first, grid.shape)], grid.scope))
    notes = [f"nor for {case}" for case in cases[1:]]
    if count > len(cases):
        notes.append(f"nor for {count - len(cases):,} more")
    hint = f"add the {'rows' if count > 1 else 'row'}, or an `else` row"
    return Diagnostic(f"the table of {owner} has no row for {cases[0]}", span, hint, tuple(notes))
