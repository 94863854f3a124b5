"""Turns a Markov network into the Bayesian network of the same distribution."""

from dataclasses import replace

import numpy as np

from bnlang.diagnostics import Error
from bnlang.engines.exact.cliques import Calibration, log_marginal
from bnlang.engines.problem import NoWeight
from bnlang.network import Network, NetworkBuilder
from bnlang.network.flattening import without_helpers
from bnlang.planner.budget import budget_of
from bnlang.planner.options import Options


def as_bayesian_network(network: Network) -> Network:
    """From the root of the clique tree down, each variable is conditioned on those before it."""
    if not network.potentials:
        return network
    network = without_helpers(network)
    try:
        tree = Calibration.of(network, budget_of(Options()))
    except NoWeight:
        raise Error("the model gives every joint state the weight 0") from None
    builder = NetworkBuilder(Network(network.variables, ()))
    done: set[int] = set()
    for clique, belief in zip(reversed(tree.skeleton.cliques), reversed(tree.beliefs)):
        for variable in [variable for variable in clique if variable not in done]:
            family = tuple(v for v in clique if v in done or v == variable)
            logs = np.moveaxis(log_marginal(belief, clique, family), family.index(variable), -1)
            top = logs.max(axis=-1, keepdims=True)
            # Any row will do for a combination of parents that never happens.
            weights = np.exp(np.where(top > -np.inf, logs - np.where(top > -np.inf, top, 0), 0))
            parents = tuple(v for v in family if v != variable)
            builder.set_table(variable, parents, weights / weights.sum(axis=-1, keepdims=True))
            names = tuple(network.variables[parent].name for parent in parents)
            builder.variables[variable] = replace(network.variables[variable], parents=names)
            done.add(variable)
    return builder.build()
