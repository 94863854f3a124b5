"""A variable's full table given its parents, however it was defined."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from bnlang.api.display import Row, Sheet, as_html, as_text, format_number, format_probability
from bnlang.api.results.base import frozen
from bnlang.diagnostics import Error, counted
from bnlang.network import Array, Network, Variable
from bnlang.network.full_table import full_table
from bnlang.network.matching import variable_named

_ROWS_AT_A_GLANCE = 200
_MOST_ENTRIES_AS_DATA = 5_000_000  # each is a Python object, and each row several


class ConditionalTable:
    """P(variable | parents), with one row for each combination of the parents' states."""

    def __init__(self, variable: Variable, parents: Sequence[Variable], table: Array) -> None:
        self._parents = parents
        self.variable = variable.name
        self.states = variable.states
        self.parents = tuple(parent.name for parent in parents)
        self.array = frozen(table)  # axes (*parents, variable)

    def to_dict(self) -> dict[str, Any]:
        """The table as `bnlang table --json` gives it."""
        if self.array.size > _MOST_ENTRIES_AS_DATA:
            raise Error(
                f"the table of {self.variable} has {self.array.size:,} entries, "
                f"past the limit of {_MOST_ENTRIES_AS_DATA:,} for JSON",
                hint="in Python, model.table(name).array holds all of it",
            )
        return {
            "variable": self.variable,
            "states": list(self.states),
            "parents": list(self.parents),
            "rows": [{"given": list(given), "p": p} for given, p in self._rows()],
        }

    def to_text(self, most_rows: int = _ROWS_AT_A_GLANCE) -> str:
        return as_text(self._sheet(most_rows))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return as_html(self._sheet(_ROWS_AT_A_GLANCE))

    def _rows(self) -> Iterator[tuple[tuple[str, ...], list[float]]]:
        combinations = itertools.product(*(enumerate(p.states) for p in self._parents))
        for combination in combinations:
            places = tuple(place for place, _ in combination)
            yield tuple(state for _, state in combination), self.array[places].tolist()

    def _sheet(self, most_rows: int) -> Sheet:
        divider = ("|",) * bool(self.parents)
        rows = [
            Row((*given, *divider, *map(_entry, p)), "")
            for given, p in itertools.islice(self._rows(), most_rows)
        ]
        left_out = self.array.size // len(self.states) - len(rows)
        notes = [f"... and {counted(left_out, 'more row')}"] * bool(left_out)
        title = f"P({self.variable}{' | ' * bool(self.parents)}{', '.join(self.parents)})"
        return Sheet(title, (*self.parents, *divider, *self.states), rows, notes)


def _entry(p: float) -> str:
    """As short as an author would write it, but never a 1 that is not one."""
    return format_probability(p) if 1e-12 < 1 - p < 1e-6 else format_number(p)


def conditional_table(network: Network, name: str) -> ConditionalTable:
    if not isinstance(name, str):
        raise Error(f"a variable's name must be text, but this is a {type(name).__name__}")
    variable = variable_named(network, name)
    if variable not in network.conditionals:
        own = network.variables[variable].name
        raise Error(
            f"{own} has no table of its own: only factors mention it",
            hint=f"for its distribution, ask P({own})",
        )
    scope, table, _ = full_table(network, variable)
    *parents, child = (network.variables[member] for member in scope)
    return ConditionalTable(child, parents, table)
