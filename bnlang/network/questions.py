"""What a query is lowered to. Engines answer these, and know nothing else of the language."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bnlang.network.factor import Array, Factor, Scope
from bnlang.network.network import Network


class Finding(NamedTuple):
    """A weight for each state of one variable: 0 or 1, unless it is a likelihood.

    A condition on several variables is a finding on a helper that is their function.
    """

    text: str  # as an error should name it, such as `Weather = rain`
    variable: int
    weights: Array


@dataclass(frozen=True, eq=False)
class Question:
    """`network` is the model's, plus the question's own helpers and with each `do` applied."""

    network: Network
    findings: tuple[Finding, ...] = field(default=(), kw_only=True)
    # Its weights are the posterior that its variable is to have.
    jeffrey: Finding | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Marginals(Question):
    variables: Scope


@dataclass(frozen=True, eq=False)
class Joint(Question):
    variables: Scope


@dataclass(frozen=True, eq=False)
class Entropy(Question):
    variables: Scope


@dataclass(frozen=True, eq=False)
class BestStates(Question):
    """The likeliest joint states of `variables`, all others summed out: `mpe` and `map`."""

    variables: Scope


@dataclass(frozen=True, eq=False)
class Probability(Question):
    """The probability that every finding of `event` holds."""

    event: tuple[Finding, ...]


@dataclass(frozen=True, eq=False)
class Expectation(Question):
    """The mean of a sum of `terms`, whose entries have any sign. A constant has an empty scope."""

    terms: tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class PartitionFunction(Question):
    """The total weight of all states under the findings. Zero is an answer, not an error."""


@dataclass(frozen=True, eq=False)
class Independence(Question):
    left: Scope
    right: Scope
    given: Scope
