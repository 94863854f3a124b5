"""Shortens a table with `_` and `else` where its rows repeat."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bnlang.network import Array

Pattern = tuple[int | None, ...]  # a state of each parent, or None for any
Case = tuple[Pattern | None, int]  # a pattern, or None for `else`, and its distinct row
Kinds = NDArray[np.intp]  # for each case of the parents, which of the distinct rows it has


def condensed(table: Array) -> tuple[Array, list[Case]]:
    """The distinct rows of `table`, and the patterns that lead to each.

    The patterns never overlap, so every one of them can win.
    """
    rows = np.ascontiguousarray(table.reshape(-1, table.shape[-1]))
    whole_rows = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize))).ravel()
    _, firsts, kinds = np.unique(whole_rows, return_index=True, return_inverse=True)
    cases: list[Case] = list(_cases(kinds.reshape(table.shape[:-1]), ()))
    commonest, count = Counter(kind for _, kind in cases).most_common(1)[0]
    if count > 1 or len(firsts) == 1 < len(rows):
        cases = [*(case for case in cases if case[1] != commonest), (None, commonest)]
    return rows[firsts], cases


def _cases(kinds: Kinds, prefix: Pattern) -> Iterator[tuple[Pattern, int]]:
    """Branches on each parent in turn, unless it makes no difference in this branch."""
    if kinds.size > 1 and (kinds == kinds[:1]).all():
        yield from _cases(kinds[0], (*prefix, None if len(kinds) > 1 else 0))
    elif kinds.ndim > 1 and kinds.size > 1:
        for state, branch in enumerate(kinds):
            yield from _cases(branch, (*prefix, state))
    else:
        for states, kind in zip(product(*map(range, kinds.shape)), kinds.ravel().tolist()):
            yield (*prefix, *states), kind
