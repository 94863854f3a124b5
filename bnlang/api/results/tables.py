"""The results of `P` of variables, and of `mpe` and `map`: rows of joint states."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bnlang.api.display import Row, Sheet
from bnlang.api.results.base import (
    Heading,
    Result,
    UnknownKey,
    entries_of,
    finite,
    frozen,
    probability_row,
    state_key,
    uncertainty,
)
from bnlang.diagnostics import counted, listed
from bnlang.engines.request import Beliefs, Ranking
from bnlang.network import Array, Variable

_WIDEST_HEADER = 8  # variables; with more, the best states are shown one variable a line


class _Rows(Result, Mapping[Any, float]):
    """Maps a state, or a tuple with one state of each variable, to its probability."""

    __slots__ = ("_variables",)
    kind = "table"
    _variables: Sequence[Variable]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each row's `states`, `p` and `log_p`, and its uncertainty if it has any."""
        raise NotImplementedError

    def _key(self, states: Sequence[str]) -> Any:
        return states[0] if len(states) == 1 else tuple(states)

    def _states_of(self, key: object) -> list[int]:
        values = key if isinstance(key, tuple) else (key,)
        if len(values) != len(self._variables):
            wanted = counted(len(self._variables), "state")
            raise UnknownKey(
                f"{self.query} is indexed by {wanted}, not {len(values)}",
                hint=f"give one for each of {listed(self.variables)}",
            )
        return list(map(state_key, self._variables, values))

    def _fields(self) -> dict[str, Any]:
        rows = [row | {"log_p": finite(row["log_p"])} for row in self.rows]
        return {"variables": list(self.variables), "rows": rows}

    def _sheet(self) -> Sheet:
        rows = [probability_row(tuple(row["states"]), row) for row in self.rows]
        header = self.variables if len(self._variables) > 1 or "*" in self.query else ()
        return Sheet(self._title(), header, rows, self._notes())


class Table(_Rows):
    """A (joint) distribution."""

    __slots__ = ("_beliefs",)

    def __init__(self, heading: Heading, variables: Sequence[Variable], beliefs: Beliefs) -> None:
        self._heading = heading
        self._how = beliefs.how
        self._variables = variables
        self._beliefs = beliefs

    @property
    def array(self) -> Array:
        """The probabilities, with one axis for each variable."""
        return frozen(self._beliefs.values).reshape([len(v.states) for v in self._variables])

    @property
    def stderr(self) -> dict[Any, float] | None:
        """The standard error of each probability of a sampled result."""
        errors = uncertainty(self._beliefs).get("stderr")
        return None if errors is None else dict(zip(self, errors.tolist()))

    @property
    def rows(self) -> list[dict[str, Any]]:
        arrays = {
            "p": self._beliefs.values,
            "log_p": self._beliefs.logs(),
            **uncertainty(self._beliefs),
        }
        states = map(list, itertools.product(*(variable.states for variable in self._variables)))
        return [{"states": each, **entry} for each, entry in zip(states, entries_of(arrays))]

    def __getitem__(self, key: object) -> float:
        place = 0
        for variable, state in zip(self._variables, self._states_of(key)):
            place = place * len(variable.states) + state
        return self._beliefs.values.item(place)

    def __iter__(self) -> Iterator[Any]:
        return map(self._key, itertools.product(*(variable.states for variable in self._variables)))

    def __len__(self) -> int:
        return len(self._beliefs.values)

    def __float__(self) -> float:
        """Of one bool, the probability that it is true."""
        if len(self._variables) == 1 and self._variables[0].is_bool:
            return self["true"]
        return super().__float__()


class BestStates(_Rows):
    """The likeliest joint states, best first."""

    __slots__ = ("_ranking",)

    def __init__(self, heading: Heading, variables: Sequence[Variable], ranking: Ranking) -> None:
        self._heading = heading
        self._how = ranking.how
        self._variables = variables
        self._ranking = ranking

    @property
    def best(self) -> dict[str, str]:
        """The state of each variable in the first row."""
        return dict(zip(self.variables, self.rows[0]["states"]))

    @property
    def rows(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        for states, log_p in self._ranking.rows:
            names = [variable.states[int(s)] for variable, s in zip(self._variables, states)]
            rows.append({"states": names, "p": math.exp(log_p), "log_p": log_p})
        for row, relative_error in zip(rows, self._ranking.relative_errors):
            row["stderr"] = row["p"] * relative_error
        return rows

    def __getitem__(self, key: object) -> float:
        wanted = self._states_of(key)
        for states, log_p in self._ranking.rows:
            if list(states) == wanted:
                return math.exp(log_p)
        raise UnknownKey(f"{key} is not among these best states", hint="ask for more with top")

    def __iter__(self) -> Iterator[Any]:
        return (self._key(row["states"]) for row in self.rows)

    def __len__(self) -> int:
        return len(self._ranking.rows)

    def _sheet(self) -> Sheet:
        sheet = super()._sheet()
        if len(self._variables) <= _WIDEST_HEADER:
            return sheet
        ranks = [f"#{rank}" for rank in range(1, len(sheet.rows) + 1)]
        columns = [(*row.labels, row.number) for row in sheet.rows]
        lines = zip((*self.variables, "probability"), *columns)
        header = ("", *ranks) if len(ranks) > 1 else ()
        return sheet._replace(header=header, rows=[Row(labels, "") for labels in lines])
