"""Puts a network together. Callers check their input first: nothing is checked here."""

from collections.abc import Sequence

import numpy as np

from bnlang.network.factor import Array, Factor, Scope
from bnlang.network.network import Gate, Network
from bnlang.network.variable import Variable


class NetworkBuilder:
    """A network in the making. It may start from another, whose positions it keeps."""

    def __init__(self, base: Network | None = None) -> None:
        self.variables: list[Variable] = list(base.variables) if base else []
        self._conditionals: dict[int, Factor] = dict(base.conditionals) if base else {}
        self._potentials: list[Factor] = list(base.potentials) if base else []
        self._gates: dict[int, Gate] = dict(base.gates) if base else {}

    def add_variable(self, variable: Variable) -> int:
        self.variables.append(variable)
        return len(self.variables) - 1

    def add_helper(self, states: tuple[str, ...]) -> int:
        return self.add_variable(Variable("", states, is_helper=True))

    def set_table(self, variable: int, parents: Scope, table: Array) -> None:
        """Give a variable its table, with axes (*parents, variable), in place of any other."""
        table.flags.writeable = False
        self._gates.pop(variable, None)
        self._conditionals[variable] = Factor((*parents, variable), table, is_conditional=True)

    def add_potential(self, scope: Scope, table: Array) -> None:
        table.flags.writeable = False
        self._potentials.append(Factor(scope, table))

    def set_gate(self, variable: int, gate: Gate) -> None:
        """Define a variable by a gate, as a chain: each link is the strongest draw so far."""
        states = self.variables[variable].states
        direction = -1 if gate.strongest_first else 1
        if not gate.causes:
            self.set_table(variable, (), (np.arange(len(states)) == 0)[::direction].astype(float))
        so_far: Scope = ()
        for count, cause in enumerate(gate.causes, 1):
            link = variable if count == len(gate.causes) else self.add_helper(states)
            table = _stronger_of(cause.table, direction) if so_far else cause.table
            self.set_table(link, cause.scope[:-1] + so_far, table)
            so_far = (link,)
        self._gates[variable] = gate

    def include(self, other: Network, positions: Sequence[int]) -> None:
        """Add the tables of another network, whose variables are at `positions` here."""

        def moved(factor: Factor) -> Factor:
            return factor._replace(scope=tuple(positions[old] for old in factor.scope))

        self._conditionals |= {positions[v]: moved(f) for v, f in other.conditionals.items()}
        self._potentials += map(moved, other.potentials)
        for variable, gate in other.gates.items():
            self._gates[positions[variable]] = gate._replace(causes=tuple(map(moved, gate.causes)))

    def build(self) -> Network:
        factors = (*self._conditionals.values(), *self._potentials)
        return Network(tuple(self.variables), factors, dict(self._gates))


def _stronger_of(draw: Array, direction: int) -> Array:
    """P(max(earlier, draw) | ..., earlier), with axes (..., earlier, result)."""
    rising = draw[..., None, ::direction]
    count = rising.shape[-1]
    table = rising * np.tri(count, k=-1).T + rising.cumsum(axis=-1) * np.eye(count)
    return np.ascontiguousarray(table[..., ::direction, ::direction])
