"""Adds many integers on an odometer of two wheels.

A running total with n states needs a table of n * n entries for each addend. Kept as a low and a
high digit, each with about sqrt(n) states, it needs three tables of about n, which all links share.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlang.compiler.values.types import Codes
from bnlang.network import Array

FEW_TOTALS = 100  # up to here a plain chain is small, and it keeps a polytree a polytree
FEW_ADDENDS = 12
_WIDEST_SPAN = 2**20
_SPARSEST = 4  # readings of the odometer for each total that can occur


class Helper(NamedTuple):
    scope: tuple[int, ...]  # slots
    codes: Codes  # its state in each cell of the scope's grid
    size: int


class Addend(NamedTuple):
    slot: int | None  # None for a constant
    values: Array  # for each state of the slot


def odometer(
    addends: Sequence[Addend], threshold: float | None, first_slot: int
) -> tuple[list[Helper], Array] | None:
    """Helpers from `first_slot` on, and the total that each state of the last one stands for.

    Totals are told apart only near a `threshold`. None if a plain chain is the better choice.
    """
    everything = np.concatenate([values.ravel() for _, values in addends])
    if np.abs(everything).max() > _WIDEST_SPAN or (everything != np.round(everything)).any():
        return None
    least = sum(int(values.min()) for _, values in addends)
    rises = [(s, (v - v.min()).astype(np.intp)) for s, v in addends if s is not None]
    unit = math.gcd(*(int(np.gcd.reduce(rise)) for _, rise in rises)) or 1
    rises = [(slot, rise // unit) for slot, rise in rises]
    span = sum(int(rise.max()) for _, rise in rises)
    mark = None if threshold is None else (threshold - least) / unit
    undecided = span if mark is None else min(mark, span - mark)
    if len(rises) <= FEW_ADDENDS or undecided <= FEW_TOTALS or span > _WIDEST_SPAN:
        return None
    possible = _possible_totals([rise for _, rise in rises])
    if len(possible) * _SPARSEST < span:
        return None
    if mark is not None:
        possible = np.unique(np.clip(possible, math.floor(mark) - 1, math.ceil(mark) + 1))
    return _wheels(rises, possible, first_slot), (least + unit * possible).astype(float)


def _possible_totals(rises: list[Codes]) -> Codes:
    reached = 1  # a bit for each total
    for rise in rises:
        earlier, reached = reached, 0
        for amount in set(rise.tolist()):
            reached |= earlier << amount
    return np.flatnonzero([bit == "1" for bit in reversed(f"{reached:b}")])


def _wheels(rises: list[tuple[int, Codes]], totals: Codes, first_slot: int) -> list[Helper]:
    helpers: list[Helper] = []

    def add(scope: tuple[int, ...], codes: Codes, size: int) -> int:
        helpers.append(Helper(scope, codes, size))
        return first_slot + len(helpers) - 1

    base = math.isqrt(int(totals[-1])) + 1
    top = -(-int(totals[-1]) // base)  # the high wheel stops here, at or past the last total
    lows, highs = np.arange(base)[:, None], np.arange(top + 1)[:, None]
    slot, rise = rises[0]
    low, high = (
        add((slot,), rise % base, base),
        add((slot,), np.minimum(rise // base, top), top + 1),
    )
    for slot, rise in rises[1:]:
        carries, digits = np.divmod(lows + rise, base)
        amounts = np.arange(carries.max() + 1)
        carry = add((low, slot), carries, len(amounts))
        high = add((high, carry), np.minimum(highs + amounts, top), top + 1)
        low = add((low, slot), digits, base)
    # A reading that cannot occur may stand for any total.
    readings = np.searchsorted(totals, highs * base + lows.T)
    add((high, low), np.minimum(readings, len(totals) - 1), len(totals))
    return helpers
