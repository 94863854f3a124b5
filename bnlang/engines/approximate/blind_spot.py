"""What a proposal misses, as seen through the particles of another.

A sampler cannot tell that from its own particles: those that it has drawn may weigh quite evenly.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.proposal import Proposal
from bnlang.engines.approximate.tally import Unit, scaled_weights
from bnlang.engines.problem import Problem
from bnlang.kernels.arrays import States
from bnlang.network import Array

_FAR_HEAVIER = 3.0  # in nats, than any of a proposal's own particles
_WORTH_NOTICE = 0.01  # of the weight that the proposal finds


class _Particles(NamedTuple):
    """The living particles of one block, as a picture of the posterior."""

    states: dict[int, States]
    shares: Array
    log_total: float

    @classmethod
    def of(cls, drawer: Drawer, pilot: Unit) -> "_Particles":
        block = drawer.blank(pilot.count)
        tally, weights = scaled_weights(*drawer.draw_resampling(block, pilot.rng()))
        states = dict(zip(drawer.rows, block[:, weights > 0]))
        return cls(states, weights[weights > 0] / (tally.total or 1), tally.log_mean)

    def log_weights_under(self, proposal: Proposal) -> Array:
        """What each would weigh if `proposal` had drawn it."""
        logs, states = np.full(len(self.shares), proposal.log_scale), self.states
        for _, tables, corrections in proposal.sites:
            for scope, table, _ in corrections:
                logs += table[tuple(states[variable] for variable in scope)]
            if len(tables) > 1:
                rows = [t[tuple(states[v] for v in scope[:-1])] for scope, t, _ in tables]
                logs += np.logaddexp.reduce(reduce(np.add, rows), axis=-1)
        return logs


class BlindSpot:
    """Of a proposal that is not resampled. `guide` is close to the posterior."""

    def __init__(self, proposal: Proposal, guide: Drawer, pilot: Unit) -> None:
        seen = _Particles.of(guide, pilot)
        log_weights = seen.log_weights_under(proposal)
        heaviest_first = np.argsort(-log_weights)
        self.shares = seen.shares[heaviest_first]
        # The chance that `proposal` draws a particle at least as heavy as each of these.
        logs = np.log(self.shares) + seen.log_total - log_weights[heaviest_first]
        self.chances = np.exp(logs.clip(max=0)).cumsum()

    def share_after(self, samples: int) -> float:
        """How much of the posterior so many samples have probably not reached."""
        return float(self.shares @ np.exp(-samples * self.chances))


def misses_a_mode(proposal: Proposal, witness: Proposal, problem: Problem, pilot: Unit) -> bool:
    """Whether `witness` finds weight in states that `proposal` would almost never draw."""
    own, others = (_Particles.of(Drawer(p, problem.sizes), pilot) for p in (proposal, witness))
    heaviest = own.log_weights_under(proposal).max(initial=-np.inf)
    missed = others.shares[others.log_weights_under(proposal) > heaviest + _FAR_HEAVIER].sum()
    return missed > 0 and math.log(missed / _WORTH_NOTICE) + others.log_total > own.log_total
