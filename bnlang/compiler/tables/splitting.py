"""Splits a term over many variables into helpers, each a function of a few.

`any(A, B, C, D)` becomes H1 = A or B, H2 = H1 or C, leaving the term `H2 or D`. A helper's
states are the distinct values of its term, so any operator splits in the same way.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from bnlang.compiler.limits import MAX_AXES, cell_count
from bnlang.compiler.tables.odometer import FEW_ADDENDS, Addend, Helper, odometer
from bnlang.compiler.values.evaluation import evaluate, numbers_of
from bnlang.compiler.values.grid import BadCell, Grid, States, Value, is_truth, size_of
from bnlang.compiler.values.terms import COMPARISONS, Term, atom_of, is_distribution, slots_of
from bnlang.compiler.values.types import Codes
from bnlang.network import MAX_TABLE_ENTRIES

SMALL_GRID = 32  # cells; a term this small stays whole
_LARGEST_HELPER_GRID = 2**20
_ASSOCIATIVE = ("and", "or", "+", "*", "min", "max")
_SAME_VALUE = 1e-14  # relative: totals that differ only by rounding are one state


class Splitter:
    """Helpers take the slots that follow the term's own, in order."""

    def __init__(self, domains: Sequence[Value], names: Sequence[str]) -> None:
        self.domains = list(domains)
        self.helpers: list[Helper] = []
        self.obstacle: BadCell | None = None  # why some part could not become a helper
        self._names = names

    def cells(self, term: Term) -> int:
        return cell_count(size_of(self.domains[slot]) for slot in slots_of(term))

    def split(self, term: Term) -> Term:
        """A term with the same value, over fewer variables where that is possible."""
        if not term.operands or self._is_small(term):
            return term
        if term.operator in _ASSOCIATIVE:
            return self._chain(term)
        if term.operator == "if" and not is_distribution(term):
            return self._cases(term)
        if term.operator in COMPARISONS and (compared := self._sum_against_number(term)):
            return compared
        term = term._replace(operands=tuple(map(self.split, term.operands)))
        if self._is_small(term):
            return term
        return term._replace(operands=tuple(map(self._as_helper, term.operands)))

    def _is_small(self, term: Term) -> bool:
        slots = slots_of(term)
        return len(slots) < 2 or (len(slots) < MAX_AXES and self.cells(term) <= SMALL_GRID)

    def _link(self, term: Term) -> Term:
        """An operand of a chain, over one variable if possible."""
        term = self.split(term)
        return self._as_helper(term) if len(slots_of(term)) > 1 else term

    def _chain(self, term: Term, threshold: float | None = None) -> Term:
        operands = [self._link(operand) for operand in _flattened(term)]
        if term.operator == "+" and (total := self._on_odometer(term, operands, threshold)):
            return total
        bounds = self._bounds(operands, threshold) if threshold is not None else None
        so_far = term._replace(operands=(operands[0],))
        for count, operand in enumerate(operands[1:], 1):
            if count > 1 and atom_of(operand) is None:
                clipped = Term("clip", (so_far,), term.span, bounds[count]) if bounds else so_far
                helper = self._as_helper(clipped)
                if helper is not clipped:
                    so_far = term._replace(operands=(helper,))
                elif len(so_far.operands) > MAX_AXES or self.cells(so_far) > _LARGEST_HELPER_GRID:
                    return term._replace(operands=(*so_far.operands, *operands[count:]))
            so_far = term._replace(operands=(*so_far.operands, operand))
        return so_far

    def _on_odometer(
        self, term: Term, operands: list[Term], threshold: float | None
    ) -> Term | None:
        """A helper for a long sum of integers, if it has many totals."""
        grids = [self.grid(operand) for operand in operands]
        if len(grids) <= FEW_ADDENDS or any(len(grid.scope) > 1 for grid in grids):
            return None
        try:
            values = [np.broadcast_to(numbers_of(g, o), g.shape) for g, o in zip(grids, operands)]
        except BadCell:
            return None
        addends = [Addend(next(iter(g.scope), None), each) for g, each in zip(grids, values)]
        if not (found := odometer(addends, threshold, len(self.domains))):
            return None
        helpers, totals = found
        if helpers[-1].codes.size * len(totals) > MAX_TABLE_ENTRIES:
            return None
        self.helpers += helpers
        self.domains += [*(np.arange(float(helper.size)) for helper in helpers[:-1]), totals]
        return Term("variable", (), term.span, len(self.domains) - 1)

    def _sum_against_number(self, term: Term) -> Term | None:
        """For `count(...) >= 3` and the like, totals that settle the answer are one state."""
        for side, (total, other) in enumerate((term.operands, term.operands[::-1])):
            atom = atom_of(other)
            if total.operator == "+" and atom and atom.number is not None:
                operands = (self._chain(total, atom.number), other)
                return term._replace(operands=operands[::-1] if side else operands)
        return None

    def _bounds(self, operands: list[Term], threshold: float) -> list[tuple[float, float]] | None:
        """For each count of operands added, the totals beyond which the others cannot matter."""
        if any(self.cells(operand) > _LARGEST_HELPER_GRID for operand in operands):
            return None
        try:
            values = [numbers_of(self.grid(operand), operand) for operand in reversed(operands)]
        except BadCell:
            return None
        least = accumulate(float(value.min()) for value in values)
        most = accumulate(float(value.max()) for value in values)
        scale = abs(threshold) + sum(float(np.abs(value).max()) for value in values)
        if not math.isfinite(2 * scale):  # a bound would be infinite, or no number at all
            return None
        margin = max(1.0, 1e-9 * scale)
        bounds = [(threshold - a - margin, threshold - b + margin) for a, b in zip(most, least)]
        return bounds[::-1]

    def _cases(self, term: Term) -> Term:
        """A long `else if`, from its last case to its first."""
        operands = [self._link(operand) for operand in term.operands]
        tail: tuple[Term, ...] = (operands[-1],)
        for start in range(len(operands) - 3, 0, -2):
            later = term._replace(operands=(*operands[start : start + 2], *tail))
            helper = self._as_helper(later)
            if helper is later and self.cells(later) > _LARGEST_HELPER_GRID:
                return term._replace(operands=(*operands[:start], *later.operands))
            tail = later.operands if helper is later else (helper,)
        return term._replace(operands=(*operands[:2], *tail))

    def grid(self, term: Term) -> Grid:
        return Grid(self.domains, self._names, slots_of(term))

    def _as_helper(self, term: Term) -> Term:
        """A helper for the term, or the term itself if a helper would save nothing."""
        if not term.operands or is_distribution(term):
            return term
        grid = self.grid(term)
        cells = cell_count(grid.shape)
        if cells > _LARGEST_HELPER_GRID or len(grid.scope) >= MAX_AXES:
            return term
        try:
            domain, codes = _distinct(evaluate(grid, term), grid.shape)
        except BadCell as error:  # perhaps only in cells that the whole term never uses
            self.obstacle = self.obstacle or error
            return term
        size = size_of(domain)
        if size >= cells or size * cells > MAX_TABLE_ENTRIES:
            return term
        self.helpers.append(Helper(grid.scope, codes, size))
        self.domains.append(domain)
        return Term("variable", (), term.span, len(self.domains) - 1)


def _flattened(term: Term) -> list[Term]:
    """The operands, with those of inner terms of the same operator in their place."""
    operands, pending = [], [term]
    while pending:
        part = pending.pop()
        if part.operator == term.operator:
            pending += reversed(part.operands)
        else:
            operands.append(part)
    return operands


def _distinct(value: Value, shape: tuple[int, ...]) -> tuple[Value, Codes]:
    """The values that occur, and which of them each cell has."""
    raw = value.codes if isinstance(value, States) else value
    found, codes = np.unique(np.broadcast_to(raw, shape), return_inverse=True)
    if isinstance(value, States):
        return States(found, value.type), codes.reshape(shape)
    if not is_truth(value):
        is_new = np.append(True, np.diff(found) > _SAME_VALUE * np.abs(found[1:]))
        found, codes = found[is_new], (np.cumsum(is_new) - 1)[codes]
    return found, codes.reshape(shape)
