"""A network with each gate and aggregate written out as one table."""

import math

from bnlang.network.full_table import full_table, visible_parents
from bnlang.network.network import Network


def without_helpers(network: Network) -> Network:
    """The same distribution over the visible variables, which are numbered afresh."""
    if len(network.visible) == len(network.variables):
        return network
    place = {variable: new for new, variable in enumerate(network.visible)}
    tables = [full_table(network, v) for v in network.visible if v in network.conditionals]
    factors = (
        factor._replace(scope=tuple(place[variable] for variable in factor.scope))
        for factor in (*tables, *network.potentials)
    )
    return Network(tuple(network.variables[v] for v in network.visible), tuple(factors))


def largest_full_table(network: Network) -> int:
    """The entries of the largest table that `without_helpers` would have to build."""
    helpers = {place for place, variable in enumerate(network.variables) if variable.is_helper}
    lowered = (v for v in network.visible if not helpers.isdisjoint(network.parents(v)))
    families = ((*visible_parents(network, variable), variable) for variable in lowered)
    return max((math.prod(network.sizes[v] for v in family) for family in families), default=0)
