"""What all results share."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bnlang.api.display import Row, Sheet, as_html, as_text, format_probability
from bnlang.diagnostics import Error
from bnlang.engines.request import Beliefs, How, standard_errors
from bnlang.network import Array, Variable
from bnlang.network.matching import state_of


class Heading(NamedTuple):
    query: str
    name: str | None = None


class UnknownKey(Error, KeyError):
    """A result was asked for a variable or state that it does not have."""


class Result:
    """The answer to one query."""

    __slots__ = ("_heading", "_how")
    kind: ClassVar[str]
    _heading: Heading
    _how: How

    @property
    def query(self) -> str:
        return self._heading.query

    @property
    def name(self) -> str | None:
        return self._heading.name

    @property
    def method(self) -> str:
        return self._how.method

    @property
    def exact(self) -> bool:
        return self._how.exact

    @property
    def details(self) -> Mapping[str, Any]:
        """What an estimate reports about itself, such as `samples` and `effective_samples`."""
        return dict(self._how.details)

    def to_dict(self) -> dict[str, Any]:
        """The result as `bnlang run --json` gives it."""
        head = {"query": self.query, "name": self.name, "kind": self.kind, "method": self.method}
        return {**head, "exact": self.exact, **self._fields(), **self._how.details}

    def to_text(self, bars: bool = False) -> str:
        return as_text(self._sheet(), bars)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return as_html(self._sheet())

    def __float__(self) -> float:
        raise Error(
            f"{self.query} is a table, not one number",
            hint="index it by a state, or ask for an event such as P(Wet = true)",
        )

    def __getitem__(self, key: Any) -> Any:
        raise UnknownKey(f"{self.query} is one value, so it cannot be indexed", hint="use .value")

    def _fields(self) -> dict[str, Any]:
        raise NotImplementedError

    def _sheet(self) -> Sheet:
        raise NotImplementedError

    def _title(self) -> str:
        return f"{self.name}: {self.query}" if self.name else self.query

    def _notes(self) -> list[str]:
        return [] if self.exact else [_describe_estimate(self._how)]


def _describe_estimate(how: How) -> str:
    details: Mapping[str, Any] = how.details
    facts = []
    if "samples" in details:
        facts.append(
            f"{details['samples']:,} samples ({details['effective_samples']:,.0f} effective)"
        )
        facts += [f"seed {details['seed']}", "± is one standard error"]
    if "r_hat" in details:
        facts.append(f"R-hat {details['r_hat']:.3f}")
    if "states" in details:
        facts += [f"{details['states']:,} states enumerated", "the bounds are guaranteed"]
    if "converged" in details:
        outcome = "converged" if details["converged"] else "did NOT converge"
        facts += [f"{outcome} in {details['iterations']:,} iterations", "its error is not known"]
    if "log_bound" in details:
        bound = format_probability(details["bound"], details["log_bound"])
        facts.insert(0, f"the best found, and the true best has probability at most {bound}")
    if "stopped_by" in details:
        facts.append(f"stopped by {details['stopped_by']}")
    return f"estimate by {how.method}: {', '.join(facts)}"


def finite(value: float) -> float | None:
    """Strict JSON has no infinity."""
    return value if math.isfinite(value) else None


def uncertainty(beliefs: Beliefs) -> dict[str, Array]:
    """The arrays that go beside the values: `stderr`, or `lower` and `upper`, or none."""
    if beliefs.replicates is not None:
        return {"stderr": standard_errors(beliefs.replicates)}
    return dict(zip(("lower", "upper"), beliefs.bounds or ()))


def entries_of(arrays: Mapping[str, Array]) -> list[dict[str, Any]]:
    """A dict for each place in the arrays, with the same keys."""
    return [dict(zip(arrays, row)) for row in zip(*(array.tolist() for array in arrays.values()))]


def probability_row(labels: tuple[str, ...], entry: Mapping[str, Any]) -> Row:
    """`entry` has `p`, and perhaps `log_p` and its uncertainty."""
    text = format_probability(entry["p"], entry.get("log_p"))
    if "stderr" in entry:
        text += f" ± {format_probability(entry['stderr'])}"
    if "lower" in entry:
        text += f" [{format_probability(entry['lower'])}, {format_probability(entry['upper'])}]"
    return Row(labels, text, entry["p"])


def state_key(variable: Variable, value: object) -> int:
    """The state that a key means, by the same rule as for evidence."""
    try:
        state = state_of(variable, value)
    except Error as error:
        raise UnknownKey.of(error.diagnostics) from None
    if state is None:
        raise UnknownKey(f"{variable.name} has no state {value}")
    return state


def frozen(values: Array) -> Array:
    view = np.asarray(values).view()
    view.flags.writeable = False
    return view
