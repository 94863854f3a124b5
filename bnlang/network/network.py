"""The immutable network that compilers and readers make and engines read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bnlang.network.factor import Factor, Scope
from bnlang.network.variable import Variable

MAX_VARIABLES = 2_000_000
MAX_TABLE_ENTRIES = 100_000_000


class Gate(NamedTuple):
    """A noisy-max gate: each cause draws a state of the variable, and the strongest wins.

    A cause is the conditional table of its draw, over (the variables it depends on..., the
    gate's variable). A leak depends on nothing.
    """

    causes: tuple[Factor, ...]
    strongest_first: bool = False


@dataclass(frozen=True, eq=False)
class Network:
    """A distribution: the normalised product of `factors`.

    Each variable is the last of at most one conditional factor, and those form no cycle.
    Each variable is in some factor. The visible variables are in the order of their declaration.
    """

    variables: tuple[Variable, ...]
    factors: tuple[Factor, ...]
    # For writers: `factors` already holds each gate, as a chain of helpers.
    gates: Mapping[int, Gate] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each visible variable, by name."""
        return {v.name: place for place, v in enumerate(self.variables) if not v.is_helper}

    @cached_property
    def visible(self) -> Scope:
        return tuple(self.positions.values())

    @cached_property
    def conditionals(self) -> dict[int, Factor]:
        """Each variable's own table, if it has one."""
        return {factor.scope[-1]: factor for factor in self.factors if factor.is_conditional}

    @cached_property
    def potentials(self) -> tuple[Factor, ...]:
        """The factors that are no variable's own table. A Bayesian network has none."""
        return tuple(factor for factor in self.factors if not factor.is_conditional)

    def parents(self, variable: int) -> Scope:
        """The parents of a variable in the lowered graph, helpers included."""
        factor = self.conditionals.get(variable)
        return factor.scope[:-1] if factor else ()
