"""Which approximate method runs, why, and whether it can. Nothing here draws a sample."""

import math
from typing import NamedTuple

from bnlang.diagnostics import Error
from bnlang.diagnostics.wording import magnitude
from bnlang.engines.decision import Decision
from bnlang.engines.request import Request
from bnlang.planner.cost import Cost
from bnlang.planner.options import APPROXIMATE_METHODS, Options

DEFAULT_TOLERANCE = 0.001
_DEFAULT_CONFIDENCE, _DEFAULT_SMALLEST = 0.95, 0.01
_NEED_DIRECTION = ("forward", "rejection", "likelihood_weighting")
_BYTES_PER_ENTRY = 8
_ENTRIES_PER_SECOND = 400_000  # of the time budget; building them then takes about a fifth of it
_CHAINS = ("gibbs", "collapsed_gibbs")
_FEW_FINDINGS_WEIGH = 0.2  # the least weight of a particle against the most, for plain weighting


class Choice(NamedTuple):
    method: str
    reason: str


def choose(decision: Decision, options: Options) -> Choice:
    request = decision.request
    if options.method in APPROXIMATE_METHODS:
        _require_fit(options.method, request)
        return Choice(options.method, "it was asked for by name")
    if request.maximised:
        method, why = "search", "so a beam search gives the best state it finds, and a bound"
    elif options.proposal:
        method, why = "importance", "and a proposal was given"
    elif request.network.potentials:
        method, why = "importance", "and factors give no order to draw in, so mini-buckets make one"
    elif _weights_are_even(decision):
        method, why = "likelihood_weighting", "and the evidence can only weigh samples about evenly"
    else:
        method, why = (
            "importance",
            "and the evidence would weigh plain samples unevenly, so a proposal is built from it",
        )
    return Choice(method, f"{decision.shortfall()}, {why}")


def _weights_are_even(decision: Decision) -> bool:
    """Whether the tables show that likelihood weighting cannot be far from ideal."""
    observed = {finding.variable for finding in decision.request.findings}
    problem, ratio = decision.widest.problem, 1.0
    for scope, table, is_conditional in problem.factors:
        if not is_conditional or scope[-1] in observed or scope[-1] in problem.domains:
            weights = table.sum(axis=-1) if is_conditional else table
            ratio *= float(weights.min() / weights.max())
    return ratio >= _FEW_FINDINGS_WEIGH


def _require_fit(method: str, request: Request) -> None:
    if request.maximised and method != "search":
        raise Error(f"{method} cannot find best states", hint="use method = exact, or search")
    if method in _NEED_DIRECTION and request.network.potentials:
        message = f"{method} draws each variable from its own table, and this model has factors"
        raise Error(message, hint="use method = importance, or gibbs")
    if method == "forward" and request.findings and request.wanted:
        hint = "use method = rejection or likelihood_weighting"
        raise Error("forward sampling cannot take evidence, other than do", hint=hint)
    if method in _CHAINS and not request.wanted:
        message = f"{method} gives posteriors, but not the total weight"
        raise Error(message, hint="use method = importance")


def table_allowance(budget: Cost) -> float:
    """How many entries a method's own tables may have in all."""
    return min(budget.peak_bytes / _BYTES_PER_ENTRY, budget.seconds * _ENTRIES_PER_SECOND)


def approximate_bytes(decision: Decision, method: str) -> int:
    """The most that the method's tables take: a copy of the model's, or as many as it may build."""
    entries = sum(factor.table.size for factor in decision.widest.problem.factors)
    if method not in (*_NEED_DIRECTION, "loopy"):
        most = min(table_allowance(decision.budget), decision.widest.plan.table_entries)
        entries = max(entries, int(most))
    return entries * _BYTES_PER_ENTRY


def tolerance_of(options: Options) -> float:
    """A number of samples is taken at its word, unless a tolerance is given too."""
    return options.tolerance or (0 if options.samples else DEFAULT_TOLERANCE)


def sample_sizes(options: Options) -> tuple[dict[str, int], list[str]]:
    """What Hoeffding's and Chernoff's bounds ask for one probability, as numbers and in words."""
    error = min(options.tolerance or DEFAULT_TOLERANCE, 1)
    confidence = options.confidence or _DEFAULT_CONFIDENCE
    smallest = options.smallest or _DEFAULT_SMALLEST
    log_odds = math.log(2 / (1 - confidence))
    hoeffding = math.ceil(min(log_odds / 2 / error / error, 1e300))
    chernoff = math.ceil(min(3 * log_odds / smallest / error / error, 1e300))
    sure = f"{100 * confidence:.10g}% sure"
    return {"hoeffding_samples": hoeffding, "chernoff_samples": chernoff}, [
        f"Hoeffding: {magnitude(hoeffding)} samples kept, to be {sure} of an absolute error "
        f"below {error:g}",
        f"Chernoff: {magnitude(chernoff)} samples kept, to be {sure} of a relative error below "
        f"{error:g} in a probability of {smallest:g} or more",
    ]
