"""Checks that rows are distributions, and removes their rounding errors."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from bnlang.network import Array

# A row this close to 1 is left as it is, so that saving and loading never changes a number.
_ALREADY_NORMAL = 1e-14


def normalise_together(
    tables: list[Array], tolerance: float
) -> tuple[list[Array], list[tuple[int, int]]]:
    """Copies of `tables` whose rows sum to 1, and (table, its first bad row) where they cannot.

    Tables of one width are stacked, as NumPy's cost for each call outweighs a small table.
    """
    by_width = defaultdict(list)
    for index, table in enumerate(tables):
        by_width[table.shape[1]].append(index)
    normalised, faulty = list(tables), []
    for indices in by_width.values():
        starts = np.cumsum([0, *(len(tables[index]) for index in indices)]).tolist()
        stack = np.empty((starts[-1], tables[indices[0]].shape[1]))
        np.concatenate([tables[index] for index in indices], out=stack)
        bad_rows = _normalise(stack, tolerance)
        for index, start, end in zip(indices, starts, starts[1:]):
            normalised[index] = stack[start:end]
            if bad_rows is not None and bad_rows[start:end].any():
                faulty.append((index, int(bad_rows[start:end].argmax())))
    return normalised, sorted(faulty)


def _normalise(rows: Array, tolerance: float) -> NDArray[np.bool_] | None:
    """Rescale `rows` in place, or else say which are bad."""
    with np.errstate(all="ignore"):
        sums = rows.sum(axis=1)
    errors = np.abs(sums - 1)
    if not (errors.max() <= tolerance and rows.min() >= 0):  # a NaN fails both tests
        is_bad: NDArray[np.bool_] = ~(errors <= tolerance) | (rows < 0).any(axis=1)
        return is_bad
    rows /= divisors(sums)[:, None]
    return None


def divisors(sums: Array) -> Array:
    """What to divide rows by, so that those with a positive sum then sum to 1."""
    return np.where((np.abs(sums - 1) > _ALREADY_NORMAL) & (sums > 0), sums, 1.0)


def row_fault(row: Array, tolerance: float) -> tuple[str, str]:
    """What is wrong with a bad row, and a hint."""
    if not np.isfinite(row).all():
        return f"holds {row[~np.isfinite(row)][0]}", "a probability is a number from 0 to 1"
    if row.min() < 0:
        return f"holds the negative number {row.min():g}", "a probability is a number from 0 to 1"
    if not row.any():
        return "is all zeros, so it cannot be normalised", "give the row numbers that sum to 1"
    total = sum(row.tolist())
    return f"sums to {total:.10g}, not 1", f"only rounding errors up to {tolerance:.2g} are mended"
