"""One round of loopy belief propagation."""

import numpy as np

from bnlang.kernels.arrays import Floats, Ints
from bnlang.kernels.jit import kernel

# The columns of `factors`, and of `edges`, which link a factor to each variable of its scope.
OFFSET, END, FIRST_EDGE, END_EDGE = range(4)
BELIEF, SIZE, MESSAGE = range(3)

_FLOOR = 1e-150  # keeps the logarithm of a message finite, so that it can be taken out again


@kernel
def propagate(
    factors: Ints, edges: Ints, numbers: Floats, messages: Floats, beliefs: Floats, damping: float
) -> tuple[float, float]:
    """Update each factor's messages in turn. `beliefs` holds the sums of their logarithms.

    Returns the largest change of a log message, and the factors' part of the Bethe log total.
    """
    incoming, outgoing = np.empty(len(messages)), np.zeros(len(messages))
    change, log_total = 0.0, 0.0
    for factor in factors:
        own = edges[factor[FIRST_EDGE] : factor[END_EDGE]]
        for belief, size, message in own:
            top = -np.inf
            for state in range(size):
                incoming[message + state] = beliefs[belief + state] - np.log(
                    messages[message + state]
                )
                top = max(top, incoming[message + state])
            for place in range(message, message + size):
                incoming[place] = max(np.exp(incoming[place] - top), _FLOOR)
            log_total += top
        log_total += np.log(_send(numbers[factor[OFFSET] : factor[END]], own, incoming, outgoing))
        for belief, size, message in own:
            total = outgoing[message : message + size].sum()
            for state in range(size if total else 0):
                old, new = messages[message + state], outgoing[message + state] / total
                # Damping on logarithms: a message then settles in ratio, however small it is.
                step = (1 - damping) * np.log(max(new, _FLOOR) / old)
                messages[message + state] = old * np.exp(step)
                beliefs[belief + state] += step
                change = max(change, abs(step) * (max(old, new) > 1e-30))
    return change, log_total


@kernel
def _send(table: Floats, edges: Ints, incoming: Floats, outgoing: Floats) -> float:
    """Each edge's outgoing message sums the table times the other edges' incoming ones."""
    places = edges[:, MESSAGE].copy()
    before = np.empty(len(edges))
    total = 0.0
    for weight in table:
        if weight:
            for edge in range(len(edges)):
                before[edge] = weight
                weight *= incoming[places[edge]]
            total += weight
            after = 1.0
            for edge in range(len(edges) - 1, -1, -1):
                outgoing[places[edge]] += before[edge] * after
                after *= incoming[places[edge]]
        for edge in range(len(edges) - 1, -1, -1):
            places[edge] += 1
            if places[edge] < edges[edge, MESSAGE] + edges[edge, SIZE]:
                break
            places[edge] = edges[edge, MESSAGE]
    return total
