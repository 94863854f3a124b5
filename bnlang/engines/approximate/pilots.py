"""Chooses a mini-bucket proposal by short runs, whose samples are not used again."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from bnlang.engines.approximate.blind_spot import misses_a_mode
from bnlang.engines.approximate.choice import table_allowance
from bnlang.engines.approximate.minibuckets import SECONDS_PER_PART, MiniBuckets
from bnlang.engines.approximate.proposal import Proposal
from bnlang.engines.approximate.tally import Sampler, Unit
from bnlang.engines.problem import Problem
from bnlang.engines.progress import report
from bnlang.network import Factor
from bnlang.planner.cost import Cost

Candidate = TypeVar("Candidate", bound=Sampler)

_TABLE_SIZES = (1 << 17, 1 << 20, 1 << 23)  # entries of the proposals tried in turn
_PILOT_SAMPLES = 2048
_GOOD_ENOUGH = 0.3  # the share of a pilot's samples that are effective
_SETUP_SHARE = 0.35  # of the time budget, in predicted work


def pilot_unit(seed: int, samples: int = _PILOT_SAMPLES) -> Unit:
    return Unit((seed, 1 << 40), samples)


class _Trial(NamedTuple):
    buckets: MiniBuckets
    proposal: Proposal
    effective_share: float
    log_total: float
    worth: float  # effective samples for each predicted second


def best_by_pilot(
    problem: Problem,
    factors: list[Factor],
    orders: list[list[int]],
    sampler_of: Callable[[Proposal], Candidate],
    pilot: Unit,
    budget: Cost,
) -> Candidate:
    """Tries each order with larger and larger tables, until the weights are even enough.

    With no time for trials, it takes the last order.
    """
    trials: list[_Trial] = []
    most, seconds = table_allowance(budget), 0.0
    if len(factors) * len(orders) * SECONDS_PER_PART > _SETUP_SHARE * budget.seconds:
        hurried = MiniBuckets(problem, factors, orders[-1], min(most, _TABLE_SIZES[0]))
        return sampler_of(hurried.bounding())
    for entries in sorted({min(size, most) for size in _TABLE_SIZES}):
        spent_before = seconds
        for order in orders:
            report("building a proposal")
            buckets = MiniBuckets(problem, factors, order, entries)
            if buckets.is_exact:
                return sampler_of(buckets.matched())
            trials = [_best([*trials, _trial(buckets, sampler_of, pilot)])]
            seconds += buckets.seconds_to_match
        is_late = 2 * seconds - spent_before > _SETUP_SHARE * budget.seconds
        if is_late or trials[0].effective_share > _GOOD_ENOUGH:
            break
    proposal, cautious = trials[0].proposal, trials[0].buckets.bounding()
    is_narrow = misses_a_mode(proposal, cautious, problem, pilot_unit(pilot.key[0]))
    return sampler_of(cautious if is_narrow else proposal)


def _trial(buckets: MiniBuckets, sampler_of: Callable[[Proposal], Sampler], pilot: Unit) -> _Trial:
    proposal = buckets.matched()
    sampler = sampler_of(proposal)
    tally, _ = sampler(pilot)
    share = tally.effective / tally.samples
    return _Trial(buckets, proposal, share, tally.log_mean, share / sampler.seconds_per_sample)


def _best(trials: list[_Trial]) -> _Trial:
    """A proposal that misses heavy states can look even, but finds too little weight."""
    plausible = max(trial.log_total for trial in trials) - 1
    return max((t for t in trials if t.log_total >= plausible), key=lambda trial: trial.worth)
