"""Fits gates to formats: `.bn` puts the strongest state last, and XDSL first."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import listed
from bnlang.network import Array, Factor, Gate, Network, Scope


class NoisyMax(NamedTuple):
    """A gate in its textbook form, with the strongest state first."""

    draws: dict[int, Array]  # for each parent, with axes (parent, variable)
    leak: Array


def as_noisy_max(network: Network, variable: int) -> NoisyMax | None:
    """The gate of `variable`, if each cause is one parent that has a state with no effect."""
    causes, strongest_first = network.gates[variable]
    size = network.sizes[variable]
    merged: dict[Scope, Array] = {(): (np.arange(size) == size - 1).astype(float)}
    for scope, table, _ in causes:
        if len(scope) > 2 or network.variables[scope[0]].is_helper:
            return None
        draw, given = table if strongest_first else table[..., ::-1], scope[:-1]
        merged[given] = _stronger(draw, merged[given]) if given in merged else draw
    leak = merged.pop(())
    if any(draw[:, :-1].any(axis=1).all() for draw in merged.values()):
        return None
    return NoisyMax({given[0]: draw for given, draw in merged.items()}, leak)


def _stronger(one: Array, other: Array) -> Array:
    """The distribution of the stronger of two draws. It subtracts nothing, to stay precise."""
    ties = one * other
    return ties + one * _weaker(other) + other * _weaker(one)


def _weaker(draw: Array) -> Array:
    """For each state, the chance of a later one."""
    chances = np.zeros_like(draw)
    chances[..., :-1] = draw[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return chances


def ordered_for_gates(
    network: Network, kept: Iterable[int], notes: list[str], *, strongest_first: bool
) -> Network:
    """`network` with the states of each `kept` gate reversed, where they run the other way."""
    turned = {v for v in kept if network.gates[v].strongest_first != strongest_first}
    if not turned:
        return network
    names = listed([network.variables[variable].name for variable in sorted(turned)])
    end = "first" if strongest_first else "last"
    notes.append(f"the states of {names} are listed in reverse: a gate's strongest comes {end}")

    def flipped(factor: Factor) -> Factor:
        axes = tuple(axis for axis, member in enumerate(factor.scope) if member in turned)
        return factor._replace(table=np.flip(factor.table, axes))

    variables = list(network.variables)
    for v in turned:
        variables[v] = replace(variables[v], states=variables[v].states[::-1], edges=None)
    gates = {
        v: Gate(tuple(map(flipped, gate.causes)), gate.strongest_first != (v in turned))
        for v, gate in network.gates.items()
    }
    return Network(tuple(variables), tuple(map(flipped, network.factors)), gates)
