"""The result of `marginals`: each variable's own distribution."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bnlang.api.display import Sheet
from bnlang.api.results.base import (
    Heading,
    Result,
    UnknownKey,
    entries_of,
    probability_row,
    state_key,
    uncertainty,
)
from bnlang.diagnostics import suggest
from bnlang.engines.request import Beliefs, How
from bnlang.network import Array, Variable

Places = dict[str, tuple[Variable, int, int]]  # where each variable's states lie in the values


def places_of(variables: Sequence[Variable]) -> Places:
    places, start = {}, 0
    for variable in variables:
        places[variable.name] = (variable, start, start + len(variable.states))
        start += len(variable.states)
    return places


class Distribution(dict[Any, float]):
    """Maps states to probabilities. A key may be spelt as evidence may: `True` finds "true"."""

    __slots__ = ("variable",)
    variable: Variable

    def __missing__(self, key: object) -> float:
        return self[self.variable.states[state_key(self.variable, key)]]


class Marginals(Result, Mapping[str, Distribution]):
    """Maps each variable's name to its distribution."""

    __slots__ = ("_beliefs", "_places", "_values")
    kind = "marginals"

    def __init__(
        self, heading: Heading, how: How, places: Places, values: Array, beliefs: Beliefs | None
    ) -> None:
        self._heading = heading
        self._how = how
        self._places = places
        self._values = values
        self._beliefs = beliefs

    def __getitem__(self, name: str) -> Distribution:
        try:
            variable, start, stop = self._places[name]
        except (KeyError, TypeError):
            hint = suggest(str(name), list(self._places), "variables")
            raise UnknownKey(f"there is no variable {name} in this result", hint=hint) from None
        distribution = Distribution(zip(variable.states, self._values[start:stop].tolist()))
        distribution.variable = variable
        return distribution

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    @property
    def stderr(self) -> dict[str, dict[str, float]] | None:
        """The standard error of each probability of a sampled result."""
        return self._fields().get("stderr")

    def _by_name(self, values: Array) -> dict[str, dict[str, float]]:
        flat = values.tolist()
        return {name: dict(zip(v.states, flat[a:b])) for name, (v, a, b) in self._places.items()}

    def _doubts(self) -> dict[str, Array]:
        return uncertainty(self._beliefs) if self._beliefs else {}

    def _fields(self) -> dict[str, Any]:
        arrays = {"marginals": self._values, **self._doubts()}
        return {field: self._by_name(values) for field, values in arrays.items()}

    def _sheet(self) -> Sheet:
        labels = [
            ("" if place else name, state)
            for name, (variable, _, _) in self._places.items()
            for place, state in enumerate(variable.states)
        ]
        rows = list(map(probability_row, labels, entries_of({"p": self._values, **self._doubts()})))
        return Sheet(self._title(), (), rows, self._notes())
