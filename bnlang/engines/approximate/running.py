"""Runs the approximate method that was chosen."""

import time

import numpy as np

from bnlang.engines.approximate.choice import choose
from bnlang.engines.approximate.drawer import Drawer
from bnlang.engines.approximate.estimator import Estimator
from bnlang.engines.approximate.program import Counter, uncertain_entries
from bnlang.engines.approximate.proposal import Proposal, from_the_prior, in_logs
from bnlang.engines.approximate.tally import Sampler
from bnlang.engines.approximate.weighting import (
    fixed_sampler,
    importance_sampler,
    rejection_sampler,
)
from bnlang.engines.clash import has_weight
from bnlang.engines.decision import Decision, Planner
from bnlang.engines.problem import NoWeight, Problem, reduce_network
from bnlang.engines.progress import report
from bnlang.engines.request import Beliefs, Request
from bnlang.planner.cost import Cost
from bnlang.planner.options import Options

_CHECK_SHARE = 0.02  # of the time budget, to see whether the evidence is possible at all


def estimate(decision: Decision, options: Options) -> Beliefs:
    method, request = choose(decision, options).method, decision.request
    budget = decision.budget._replace(seconds=decision.budget.seconds / (options.questions or 1))
    _load_kernels()
    deadline = time.perf_counter() + max(
        budget.seconds - decision.planning_seconds, budget.seconds / 2
    )
    problem = _problem_to_sample(decision, method)
    if method == "loopy":
        from bnlang.engines.approximate.loopy import loopy

        return loopy(problem, request, options, deadline)
    if method == "search":
        from bnlang.engines.approximate.search import search

        return search(problem, request, options, budget, deadline)
    uncertain = uncertain_entries(problem, request.wanted)
    sampler = _sampler(method, problem, request, options, budget)
    if method.startswith("collapsed") and options.sampled == 0:
        uncertain[:] = 0
    return Estimator(sampler, request, uncertain, options).run(deadline)


def _load_kernels() -> None:
    """Compiling them takes seconds the first time, which is not the sampler's to spend."""
    report("loading the kernels")
    drawer, nothing = Drawer(Proposal([]), {}), Problem([], (), {})
    weights = drawer.draw(drawer.blank(1), np.random.default_rng(0))
    Counter(nothing, (), {}).count(drawer.blank(1), weights)


def _problem_to_sample(decision: Decision, method: str) -> Problem:
    """Impossible evidence is an error at once, wherever the zeros are few enough to tell."""
    request, near = decision.request, decision.widest.problem
    if not request.findings and not request.network.potentials:
        return near
    budget, planner = (
        Cost(decision.budget.seconds * _CHECK_SHARE, decision.budget.peak_bytes),
        Planner(),
    )
    verdicts = [
        has_weight(p, request.network, planner, budget) for p in (near.split(())[1], decision.apart)
    ]
    if False in verdicts:
        raise NoWeight
    if verdicts[1] is None or method.startswith("collapsed"):
        return reduce_network(request.network, request.findings, request.targets)
    return near


def _sampler(
    method: str, problem: Problem, request: Request, options: Options, budget: Cost
) -> Sampler:
    if method in ("forward", "rejection"):
        return rejection_sampler(method, request)
    if method == "gibbs":
        from bnlang.engines.approximate.gibbs import GibbsSampler

        return GibbsSampler(problem, request, options, budget)
    if method.startswith("collapsed"):
        from bnlang.engines.approximate.collapsed import CollapsedGibbs, CollapsedWeighting

        kind = CollapsedGibbs if method == "collapsed_gibbs" else CollapsedWeighting.best
        return kind(problem, request, options, budget)
    seed = options.seed or 0
    if method == "likelihood_weighting":
        proposal = from_the_prior(in_logs(problem.factors))
    elif options.proposal:
        from bnlang.engines.approximate.own_proposal import own_proposal

        proposal, problem = own_proposal(options.proposal, request, budget)
    else:
        return importance_sampler(problem, request, budget, seed)
    return fixed_sampler(method, proposal, problem, request, budget, seed)
