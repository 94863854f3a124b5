"""A variable's whole conditional table, however it was lowered."""

import math
from collections import Counter
from string import ascii_letters

import numpy as np

from bnlang.diagnostics import Error
from bnlang.network.factor import Factor, Scope
from bnlang.network.network import MAX_TABLE_ENTRIES, Network

_MOST_AXES = len(ascii_letters)  # einsum names each by a letter


def full_table(network: Network, variable: int) -> Factor:
    """P(variable | its visible parents), with the helpers between them summed out."""
    factors = defining_factors(network, variable)
    if len(factors) == 1:
        return factors[0]
    scope = (*visible_parents(network, variable), variable)
    _require_room(network, variable, scope)
    uses_left = Counter(member for factor in factors for member in factor.scope)
    uses_left.update(scope)
    product = Factor((), np.ones(()))
    for factor in factors:
        uses_left.subtract(factor.scope)
        joined = tuple(dict.fromkeys(product.scope + factor.scope))
        kept = scope if factor is factors[-1] else tuple(v for v in joined if uses_left[v])
        _require_room(network, variable, kept, axes=len(joined))
        product = _contracted(product, factor, kept)
    return Factor(scope, product.table, is_conditional=True)


def defining_factors(network: Network, variable: int) -> list[Factor]:
    """The tables of the helpers that lead to `variable`, parents first, and then its own."""
    ordered: dict[int, Factor] = {}
    pending = [variable]
    while pending:
        helpers = (p for p in network.parents(pending[-1]) if network.variables[p].is_helper)
        if waiting := [helper for helper in helpers if helper not in ordered]:
            pending += reversed(waiting)
        else:
            ready = pending.pop()
            ordered[ready] = network.conditionals[ready]
    return list(ordered.values())


def visible_parents(network: Network, variable: int) -> Scope:
    """The parents that `full_table` has axes for, in their order there."""
    factors = defining_factors(network, variable)
    if len(factors) == 1:
        return factors[0].scope[:-1]
    members = dict.fromkeys(member for factor in factors for member in factor.scope[:-1])
    declared = {name: place for place, name in enumerate(network.variables[variable].parents)}
    visible = [member for member in members if not network.variables[member].is_helper]
    return tuple(sorted(visible, key=lambda v: declared.get(network.variables[v].name, math.inf)))


def _contracted(left: Factor, right: Factor, kept: Scope) -> Factor:
    letters = dict(zip(dict.fromkeys(left.scope + right.scope), ascii_letters))
    labels = ("".join(map(letters.__getitem__, s)) for s in (left.scope, right.scope, kept))
    return Factor(kept, np.einsum("{},{}->{}".format(*labels), left.table, right.table))


def _require_room(network: Network, variable: int, scope: Scope, axes: int = 0) -> None:
    if math.prod(network.sizes[v] for v in scope) > MAX_TABLE_ENTRIES or axes > _MOST_AXES:
        name = network.variables[variable].name
        raise Error(
            f"the full table of {name} is past the limit of {MAX_TABLE_ENTRIES:,} entries",
            hint=f"{name} has too many parents to be written out row by row; "
            "define it in steps, through variables with fewer parents",
        )
