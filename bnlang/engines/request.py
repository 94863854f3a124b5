"""What engines are asked for, and what they give back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlang.network import Array, Network, Scope
from bnlang.network.questions import Finding


@dataclass(frozen=True, eq=False)
class Request:
    """The posterior of each `wanted` scope, or the best states of `maximised`, under findings."""

    network: Network
    findings: tuple[Finding, ...]
    wanted: tuple[Scope, ...] = ()
    maximised: Scope = ()
    linked: Scope = ()  # the variables that the query's own conditions tie together
    also_total: bool = False
    # The one number that the beliefs are for, if any: a sampler stops by its error.
    summary: "Callable[[Beliefs], Quantity] | None" = None

    @property
    def needs_total(self) -> bool:
        """Posteriors alone do not, and so leave out whatever is not linked to them."""
        return self.also_total or not self.wanted

    @cached_property
    def targets(self) -> Scope:
        return (*(variable for scope in self.wanted for variable in scope), *self.maximised)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return starts_of(self.network, self.wanted)


def starts_of(network: Network, scopes: Sequence[Scope]) -> NDArray[np.int64]:
    """Where each scope starts when all their states lie end to end, and where the last ends."""
    size = network.sizes.__getitem__
    return np.cumsum([0, *(math.prod(map(size, scope)) for scope in scopes)], dtype=np.int64)


class How(NamedTuple):
    """The method that ran. `details` holds what an estimate must report, such as its samples."""

    method: str
    exact: bool = True
    details: Mapping[str, object] = {}


class Quantity(NamedTuple):
    """A number, with its uncertainty in the form that the method gives."""

    value: Decimal
    replicates: tuple[Decimal, ...] = ()  # the estimate again, without each batch of samples
    bounds: tuple[Decimal, Decimal] | None = None


class Beliefs(NamedTuple):
    """The posteriors of a request, end to end. Uncertainty is as in `Quantity`."""

    how: How
    values: Array
    total: Quantity | None = None  # if the request needs it
    far_logs: Array | None = None  # natural logs, where some value may be too small for a float
    replicates: Array | None = None  # (batches, values)
    bounds: tuple[Array, Array] | None = None

    def logs(self) -> Array:
        if self.far_logs is not None:
            return self.far_logs
        with np.errstate(divide="ignore"):
            return np.log(self.values)


class Ranking(NamedTuple):
    """The best joint states, best first, each with the natural log of its posterior."""

    how: How
    rows: Sequence[tuple[Sequence[int] | Array, float]]
    relative_errors: Sequence[float] = ()  # of the posteriors, if they are estimates


def standard_errors(replicates: Array) -> Array:
    """The jackknife's, from estimates along the first axis that each leave one batch out."""
    errors: Array = replicates.std(axis=0) * math.sqrt(len(replicates) - 1)
    return errors
