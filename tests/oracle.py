"""The naive twin of every engine: the whole joint table, multiplied out."""

import numpy as np


def joint_weights(network, findings=()):
    """The unnormalised weight of every joint state, with one axis for each variable."""
    everything = range(len(network.variables))
    weights = np.ones(network.sizes)
    for factor in network.factors:
        weights = weights * factor.aligned(everything)
    for finding in findings:
        shape = [-1 if variable == finding.variable else 1 for variable in everything]
        weights = weights * finding.weights.reshape(shape)
    return weights


def summed_to(weights, variables):
    """`weights` summed down to `variables`, with the axes in that order."""
    return np.einsum(weights, range(weights.ndim), list(variables))


def posterior(network, variables, findings=()):
    weights = summed_to(joint_weights(network, findings), variables)
    return weights / weights.sum()
