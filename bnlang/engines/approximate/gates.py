"""Keeps the zeros of a gate's own steps from tying its causes together, in a Gibbs chain.

A chain that drew the steps would hardly move: each would pin the causes as they are. So the steps
are summed out, once for a small gate, or for each sample by a collapsed sampler.
"""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from bnlang.engines.approximate.proposal import log_product
from bnlang.engines.exact.cliques import log_marginal
from bnlang.engines.problem import Problem
from bnlang.network import Factor, Network
from bnlang.network.graph import connected_parts

_SMALL_GATE = 1 << 14  # entries


class Gate(NamedTuple):
    """Helper variables that are linked, and the factors on them, in logs."""

    helpers: list[int]
    factors: list[Factor]

    def is_leaky(self) -> bool:
        """Whether, with all helpers in their first or last state, it rules nothing else out."""
        own = set(self.helpers)

        def at(end: int, factor: Factor) -> float:
            return float(
                factor.table[tuple(end if v in own else slice(None) for v in factor.scope)].min()
            )

        return any(all(at(end, factor) > -np.inf for factor in self.factors) for end in (0, -1))


def gates_among(factors: list[Factor], network: Network) -> tuple[list[Gate], list[Factor]]:
    """The gates, and the other factors."""
    helpers = [tuple(v for v in f.scope if network.variables[v].is_helper) for f in factors]
    gates = [Gate(sorted(part), []) for part in connected_parts(helpers)]
    gate_of = {helper: gate for gate in gates for helper in gate.helpers}
    others: list[Factor] = []
    for factor, own in zip(factors, helpers):
        (gate_of[own[0]].factors if own else others).append(factor)
    return gates, others


def without_small_gates(
    factors: list[Factor], problem: Problem, network: Network, needed: Container[int]
) -> list[Factor]:
    """The same product, with the helpers of small gates summed out, unless one is `needed`."""
    gates, found = gates_among(factors, network)
    for gate in gates:
        is_needed = any(helper in needed for helper in gate.helpers)
        found += gate.factors if is_needed else _summed(gate, problem)
    return found


def _summed(gate: Gate, problem: Problem) -> list[Factor]:
    """The gate's factors as they are, if it is not small."""
    factors = gate.factors
    for helper in gate.helpers:
        holders = [factor for factor in factors if helper in factor.scope]
        scope = tuple(sorted({variable for factor in holders for variable in factor.scope}))
        if math.prod(problem.sizes[variable] for variable in scope) > _SMALL_GATE:
            return gate.factors
        kept = tuple(variable for variable in scope if variable != helper)
        table = log_marginal(log_product(holders, scope, problem).table, scope, kept)
        factors = [*(f for f in factors if helper not in f.scope), Factor(kept, table)]
    return factors
