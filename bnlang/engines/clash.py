"""Finds which of the findings make the evidence impossible."""

from collections.abc import Sequence

from bnlang.diagnostics import Error, ImpossibleEvidence, listed
from bnlang.engines.decision import Planner
from bnlang.engines.exact.passes import sum_out
from bnlang.engines.problem import NoWeight, Problem, reduce_network
from bnlang.engines.request import Request
from bnlang.network import Network
from bnlang.network.questions import Finding
from bnlang.planner.cost import Cost

_CHECK_SHARE = 0.1  # of the budget, for each of the many checks that narrow a clash down


def has_weight(problem: Problem, network: Network, planner: Planner, budget: Cost) -> bool | None:
    """Whether some state has weight. None if that cannot be told within the budget."""
    if not problem.factors:
        return True
    plan = planner.plan(problem.task(), "exact", budget)
    if not plan.fits:
        return None
    try:
        sum_out(problem, plan, Request(network, ()))
    except NoWeight:
        return False
    return True


def impossible(
    network: Network, findings: Sequence[Finding], planner: Planner, budget: Cost
) -> Error:
    """The error for findings that are known to have probability zero."""
    budget = Cost(budget.seconds * _CHECK_SHARE, budget.peak_bytes)

    def clashes(some: list[Finding]) -> bool:
        try:
            _, with_zeros = reduce_network(network, some, ()).split(())
        except NoWeight:
            return True
        return has_weight(with_zeros, network, planner, budget) is False

    def needed(given: list[Finding], others: list[Finding], given_is_new: bool) -> list[Finding]:
        """A minimal part of `others` that clashes with `given` (Junker's QuickXplain, 2004)."""
        if given_is_new and clashes(given):
            return []
        if len(others) < 2:
            return others
        first, second = others[: len(others) // 2], others[len(others) // 2 :]
        of_second = needed(given + first, second, True)
        return needed(given + of_second, first, bool(of_second)) + of_second

    clash = needed([], list(findings), True)
    if not clash:
        return Error(
            "the model gives every joint state the weight 0",
            hint="look for factors whose zeros contradict each other",
        )
    return clash_error(tuple(dict.fromkeys(finding.text for finding in clash)))


def clash_error(texts: tuple[str, ...]) -> ImpossibleEvidence:
    if len(texts) == 1:
        cause = f"{texts[0]} has probability 0"
        hint = "check this finding, and the zeros or the `do` that rule it out"
    else:
        cause = f"{listed(texts)} cannot {'both' if len(texts) == 2 else 'all'} hold"
        hint = "check these findings, or the zeros in the tables that link them"
    error = ImpossibleEvidence(f"the evidence is impossible: {cause}", hint=hint)
    error.findings = texts
    return error
