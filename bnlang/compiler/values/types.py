"""Types, which are ordered lists of states, and the constants that can name a state."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlang.network import BOOL_STATES, Array
from bnlang.syntax.spelling import SIGNED_NUMBER, normalised

Codes = NDArray[np.intp]  # positions among the states of a type
Mask = NDArray[np.bool_]

RELATIVE_TOLERANCE = 1e-12
_INTEGER = re.compile("0|-?[1-9][0-9]{0,16}")  # as a range spells its states


def are_equal(left: Array, right: Array) -> Mask:
    smaller = np.minimum(np.abs(left), np.abs(right))  # finite unless both are infinite
    with np.errstate(invalid="ignore", over="ignore"):
        is_close = (np.abs(left - right) <= RELATIVE_TOLERANCE * smaller) & np.isfinite(smaller)
    equal: Mask = (left == right) | is_close
    return equal


def is_whole(numbers: Array) -> Mask:
    return are_equal(numbers, np.round(numbers))


def number_text(number: float) -> str:
    """The shortest usual spelling, without the noise of floating point."""
    is_exact_integer = abs(number) <= 2**53 and number == int(number)
    return str(int(number)) if is_exact_integer else f"{number:.15g}"


def number_in(text: str) -> float | None:
    """The number that a state stands for in arithmetic, if any."""
    if text in BOOL_STATES:
        return float(text == "true")
    number = float(text) if SIGNED_NUMBER.fullmatch(text) else math.inf
    return number if math.isfinite(number) else None


class Type:
    """Compared by identity: `Names.intern` keeps one object for each distinct type."""

    def __init__(
        self,
        states: Sequence[str] | range,
        edges: tuple[float, ...] | None = None,
        *,
        has_written_order: bool = True,
    ) -> None:
        self.members = states  # a range stays one, so that a huge type costs nothing to refuse
        self.size = len(states)
        self.edges = edges
        self.has_written_order = has_written_order  # false of `bool`, and of loose words
        self.is_bool = self.size == 2 and set(states) == set(BOOL_STATES)

    @cached_property
    def states(self) -> tuple[str, ...]:
        return tuple(map(str, self.members))

    @cached_property
    def positions(self) -> dict[str, int]:
        """By text. Other formats may hold states that are not in NFC, as names always are."""
        exact = dict(zip(self.states, range(self.size)))
        if all(map(str.isascii, exact)):
            return exact
        return {normalised(state): position for state, position in exact.items()} | exact

    @cached_property
    def numbers(self) -> Array:
        """Each state's value in arithmetic, or NaN."""
        if isinstance(self.members, range):
            return np.arange(self.members.start, self.members.stop, dtype=float)
        if self.edges:
            edges = np.where(np.isfinite(self.edges), self.edges, np.nan)
            return edges[:-1] / 2 + edges[1:] / 2
        return np.array([number_in(state) for state in self.states], dtype=float)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every state is written as a number."""
        if isinstance(self.members, range):
            return True
        is_special = self.edges or any(state in BOOL_STATES for state in self.states)
        return not is_special and not np.isnan(self.numbers).any()

    @property
    def has_numbers(self) -> bool:
        """Whether arithmetic is meant for this type."""
        return self.is_numeric or self.is_bool or self.edges is not None

    def has_state(self, text: str) -> bool:
        return self._position_of_text(text) is not None

    def _position_of_text(self, text: str) -> int | None:
        """A range is not spelt out for this, as it may have millions of states."""
        if not isinstance(self.members, range):
            return self.positions.get(text)
        is_state = _INTEGER.fullmatch(text) and int(text) in self.members
        return self.members.index(int(text)) if is_state else None

    def position_of(self, atom: "Atom") -> int | None:
        """The state with the same text, or else the one with the same value."""
        if (position := self._position_of_text(atom.text)) is not None:
            return position
        if atom.is_number and not self.edges:
            position = int(self.positions_of_numbers(np.array(atom.number)))
            return position if position >= 0 else None
        return None

    def positions_of_numbers(self, numbers: Array) -> Codes:
        """The state, or the bin, of each number; -1 where there is none."""
        if self.edges:
            edges = np.array(self.edges)
            above = np.minimum(np.searchsorted(edges, numbers), self.size)
            numbers = np.where(are_equal(numbers, edges[above]), edges[above], numbers)
            bins = np.minimum(np.searchsorted(edges, numbers, side="right"), self.size) - 1
            return np.where(numbers <= edges[-1], bins, -1)
        found = np.full(np.shape(numbers), -1)
        if self.is_bool:
            return found
        order = np.argsort(self.numbers)
        above = np.searchsorted(self.numbers[order], numbers)
        for neighbour in (above - 1, above):
            candidate = order[np.clip(neighbour, 0, self.size - 1)]
            found = np.where(are_equal(self.numbers[candidate], numbers), candidate, found)
        return found


BOOL = Type(BOOL_STATES, has_written_order=False)


class Atom(NamedTuple):
    """A constant: a number, a truth value, or a word, which can only be a state."""

    text: str
    number: float | None = None
    is_written: bool = False  # spelt out on the spot, so a slip if it is no state
    type: Type | None = None  # of a word that a loop took from a type

    @classmethod
    def of_number(cls, number: float) -> "Atom":
        return cls(number_text(number), float(number))

    @classmethod
    def of_truth(cls, truth: bool) -> "Atom":
        return cls(BOOL_STATES[truth], float(truth))

    @classmethod
    def of_state(cls, text: str) -> "Atom":
        return cls(text, number_in(text))

    @property
    def is_truth(self) -> bool:
        return self.text in BOOL_STATES

    @property
    def is_number(self) -> bool:
        return self.number is not None and not self.is_truth
