"""Reads a run of plain rows with NumPy, whole. It is the fast twin of `rows.py`."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from bnlang.compiler.tables.distributions import SUM_TOLERANCE
from bnlang.compiler.tables.rows import RowBatch
from bnlang.compiler.values.types import Codes, Type
from bnlang.formats.normalising import divisors
from bnlang.network import Array
from bnlang.syntax import tree
from bnlang.syntax.plain_rows import split_patterns, split_run
from bnlang.syntax.spelling import SIGNED_NUMBER, unquoted

IsTaken = Callable[[str], bool]  # whether a bare word is also the name of something else


def read_batch(
    run: tree.PlainRows,
    parents: Sequence[Type],
    own: Type | None,
    is_taken_pattern: IsTaken,
    is_taken_outcome: IsTaken,
) -> RowBatch | None:
    """None if any row is unusual or wrong: the caller then reads the rows one by one."""
    patterns, outcomes = zip(*split_run(run.text))
    rows = list(map(split_patterns, patterns))
    if set(map(len, rows)) != {len(parents)}:
        return None
    with suppress(KeyError, ValueError):
        cells = np.zeros(len(rows), dtype=np.intp)
        for column, parent in zip(zip(*rows), parents):
            cells = cells * parent.size + _positions(column, parent, is_taken_pattern)
        entries = _outcomes(outcomes, own, is_taken_outcome)
        if len(set(cells.tolist())) == len(rows):
            return RowBatch(cells, entries, run)
    return None


def _positions(words: Sequence[str], of: Type, is_taken: IsTaken) -> Codes:
    positions = {}
    for word in set(words):
        if not word.startswith('"') and is_taken(word):
            raise KeyError(word)
        positions[word] = of.positions[unquoted(word) if word.startswith('"') else word]
    return np.array([positions[word] for word in words], dtype=np.intp)


def _outcomes(outcomes: Sequence[str], own: Type | None, is_taken: IsTaken) -> Array:
    """With axes (row, state). Raises `KeyError` or `ValueError` at anything wrong."""
    if own is None:
        return _numbers(outcomes, most=np.finfo(float).max)[:, None]
    groups: dict[str, list[int]] = {"list": [], "chance": [], "state": []}
    for row, text in enumerate(outcomes):
        is_chance = own.is_bool and text[0].isdigit()
        groups["list" if text[0] == "[" else "chance" if is_chance else "state"].append(row)
    entries = np.zeros((len(outcomes), own.size))
    if rows := groups["list"]:
        entries[rows] = _lists([outcomes[row] for row in rows], own)
    if rows := groups["chance"]:
        chances = _numbers([outcomes[row] for row in rows], most=1)[:, None]
        entries[rows] = np.where(own.numbers == 1, chances, 1 - chances)
    if rows := groups["state"]:
        entries[rows, _positions([outcomes[row] for row in rows], own, is_taken)] = 1
    return entries


def _numbers(texts: Sequence[str], most: float) -> Array:
    numbers = [float(text) if SIGNED_NUMBER.fullmatch(text) else -1 for text in texts]
    if min(numbers) < 0 or max(numbers) > most:
        raise ValueError
    return np.array(numbers)


def _lists(texts: Sequence[str], own: Type) -> Array:
    lists = [text[1:-1].rstrip(", \t\r\n") for text in texts]
    if not own.has_written_order or {text.count(",") for text in lists} != {own.size - 1}:
        raise ValueError
    entries = np.fromstring(",".join(lists), sep=",").reshape(len(lists), own.size)
    if entries.max() > 1:
        raise ValueError
    totals = entries.sum(axis=1, keepdims=True)
    if np.abs(totals - 1).max() > SUM_TOLERANCE:
        raise ValueError
    entries /= divisors(totals)
    return entries
