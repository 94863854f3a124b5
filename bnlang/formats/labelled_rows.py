"""Tables written as `(labels) numbers;` rows in any order, as in BIF and DSC."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

import numpy as np

from bnlang.diagnostics import CompileError, Span, counted
from bnlang.formats.declarations import Family, Table
from bnlang.formats.snippets import STRING, Snippet, number_rows, shown
from bnlang.network import Array

_ROW = re.compile(rf'\((?:[^;"]++|{STRING})*+(?=;)')
_RUN_ON = re.compile(r"\)[\s:]*[-+.\d][-+.\deE\s,]*\(")  # `) 0.5, 0.5 (`: a `;` was left out


class LabelledRows:
    """The rows of one table. Whole runs go to NumPy; only a fault is looked for row by row."""

    def __init__(self, family: Family, runs: Sequence[Snippet]) -> None:
        self._family = family
        self._runs = runs
        text = "".join([run.text for run in runs]).rstrip()
        rows = _ROW.findall(text) if '"' in text else text.split(";")[:-1]
        halves = [row.rpartition(")") for row in rows]
        self._labels = [half[0].lstrip()[1:].strip() for half in halves]
        self._numbers = [half[2].lstrip(" :") for half in halves]

    def table(
        self,
        spellings: Sequence[Sequence[str]],
        read_label: Callable[[str], Sequence[int]],
        default: Snippet | None,
    ) -> Table:
        """The table, where `default` fills the rows not given.

        `read_label` gives the parents' states that any label stands for. It is spared the labels
        that are just the `spellings` of those states with `, ` between.
        """
        family = self._family
        if not self._labels and default is None:
            raise family.missing_table()
        places = self._places(spellings, read_label)
        rows = np.empty((family.row_count, len(family.child.states)))
        if default is not None:
            rows[:] = read_row(family, default)
        if places:
            rows[places] = self._values()
        if len(set(places)) != len(places) or (default is None and len(places) < len(rows)):
            raise self._coverage_fault(places)

        def locate(row: int) -> Span | None:
            return self._row(places.index(row)).span if row in places else default and default.span

        return Table(rows, locate)

    def _places(
        self, spellings: Sequence[Sequence[str]], read_label: Callable[[str], Sequence[int]]
    ) -> list[int]:
        usual = islice(map(", ".join, product(*spellings)), len(self._labels))
        known = {label: place for place, label in enumerate(usual)}
        try:
            return [known[label] for label in self._labels]
        except KeyError:
            return [self._place(index, read_label) for index in range(len(self._labels))]

    def _place(self, index: int, read_label: Callable[[str], Sequence[int]]) -> int:
        try:
            positions = read_label(self._labels[index])
        except CompileError as error:
            row = self._row(index)
            if _RUN_ON.search(row.text):
                raise CompileError("this row does not end", row.span, "end it with `;`") from None
            raise error.at(row.span) from None
        return self._family.row_of(positions)

    def _values(self) -> Array:
        try:
            values = number_rows(self._numbers)
            if values.shape == (len(self._numbers), len(self._family.child.states)):
                return values
        except ValueError:
            pass
        rows = zip(self._each_row(), self._numbers)
        tails = (row.part(len(row.text) - len(numbers), len(row.text)) for row, numbers in rows)
        return np.array([read_row(self._family, tail) for tail in tails])

    def _coverage_fault(self, places: list[int]) -> CompileError:
        seen: set[int] = set()
        for index, place in enumerate(places):
            if place in seen:
                return self._family.repeated_row(place, self._row(index).span)
            seen.add(place)
        return self._family.missing_row(seen)

    def _each_row(self) -> Iterator[Snippet]:
        return (run.part(*row.span()) for run in self._runs for row in _ROW.finditer(run.text))

    def _row(self, index: int) -> Snippet:
        return next(islice(self._each_row(), index, None))


def read_row(family: Family, numbers: Snippet) -> Array:
    row, (name, states, _) = numbers.numbers(family.title), family.child
    if len(row) != len(states):
        found = f"this row has {counted(len(row), 'number')}"
        raise CompileError(f"{found}, but {name} has {counted(len(states), 'state')}", numbers.span)
    return row


def require_one_for_each_parent(
    family: Family, label: str, items: Sequence[str], span: Span | None = None
) -> None:
    if len(items) != len(family.parents):
        found = f"the label {shown(label)} names {counted(len(items), 'state')}"
        parents = counted(len(family.parents), "parent")
        raise CompileError(f"{found}, but {family.child.name} has {parents}", span)
