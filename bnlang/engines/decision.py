"""Decides how a request is to be answered, and can say why."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from bnlang.diagnostics import BudgetExceeded, counted
from bnlang.diagnostics.wording import byte_size, magnitude
from bnlang.engines.problem import Problem, reduce_network
from bnlang.engines.progress import report
from bnlang.engines.request import Request
from bnlang.network import MAX_TABLE_ENTRIES
from bnlang.network.graph import ancestors
from bnlang.planner.budget import ALWAYS_FREE_BYTES, budget_of, within_free_memory
from bnlang.planner.cost import Cost
from bnlang.planner.options import APPROXIMATE_METHODS, Options
from bnlang.planner.plan import Plan, plan_task
from bnlang.planner.task import Task

_SECONDS_TO_PLAN_A_FACTOR = 5e-5
_BYTES_PER_ANSWER_ENTRY = 64  # while the answer is gathered and normalised


class Planner:
    """Remembers the latest plans, which queries on one model often share."""

    def __init__(self) -> None:
        self._planned: Callable[..., Plan] = lru_cache(maxsize=8)(plan_task)

    def plan(self, task: Task, method: str, budget: Cost, uses: int = 1) -> Plan:
        report("planning")
        plan = self._planned(task, method, budget, uses)
        if plan.cost.peak_bytes > ALWAYS_FREE_BYTES:
            plan = self._planned(task, method, within_free_memory(budget), uses)
        return plan


@dataclass(frozen=True, eq=False)
class Part:
    """One run of an exact plan."""

    request: Request
    problem: Problem
    plan: Plan


@dataclass(frozen=True, eq=False)
class Decision:
    """If `is_exact`, run each of `parts`. Otherwise the one part is the plan that was not taken."""

    request: Request
    parts: list[Part]
    apart: Problem  # has no bearing on the answer, but must be possible
    budget: Cost
    is_exact: bool
    planning_seconds: float

    @property
    def widest(self) -> Part:
        return max(self.parts, key=lambda part: part.plan.table_entries)

    @property
    def cost(self) -> Cost:
        costs = [part.plan.cost for part in self.parts]
        return Cost(sum(c.seconds for c in costs), max(c.peak_bytes for c in costs))

    def shortfall(self) -> str:
        plan = self.widest.plan
        tables = f"tables of {magnitude(plan.table_entries)} entries (treewidth {plan.treewidth})"
        cost = f"{plan.cost}" if plan.schedule else f"at least {plan.cost}"
        return f"{plan.method} needs {tables}: {cost}, past the budget of {self.budget}"

    def refusal(self) -> BudgetExceeded:
        hint = "raise memory or time, add evidence, or let method = auto give an estimate"
        if self.widest.plan.method == "enumeration":
            hint = "try method = exact, which does not need the whole joint table"
        return BudgetExceeded(self.shortfall(), hint=hint)


def decide(request: Request, options: Options, planner: Planner) -> Decision:
    """Raises `NoWeight` where the zeros alone show the findings to be impossible."""
    budget, started = budget_of(options), time.perf_counter()
    _check_answer_size(request, budget)
    named = options.method or "auto"
    is_open = named in ("auto", "exact")
    if named in APPROXIMATE_METHODS:  # a glance at the exact plan, only to describe the network
        part, apart = _part(request, "exact", Cost(0, budget.peak_bytes), planner)
    else:
        part, apart = _part(request, "exact" if is_open else named, budget, planner)
    parts = [part] if part.plan.fits else None
    if is_open and not parts and len(request.wanted) > 1:
        parts = _pieces(request, budget, planner)
    seconds = time.perf_counter() - started
    return Decision(request, parts or [part], apart, budget, bool(parts), seconds)


def _part(request: Request, method: str, budget: Cost, planner: Planner) -> tuple[Part, Problem]:
    problem = reduce_network(request.network, request.findings, request.targets)
    apart = replace(problem, factors=[])
    if not request.needs_total and (request.findings or request.network.potentials):
        problem, apart = problem.split(request.targets)
    task = problem.task(request.wanted, request.maximised, request.linked)
    return Part(request, problem, planner.plan(task, method, budget)), apart


def _pieces(request: Request, budget: Cost, planner: Planner) -> list[Part] | None:
    """Unobserved children tie their parents together only if they are all asked at once.

    So ask for each with its own ancestors alone.
    """
    network, observed = request.network, [finding.variable for finding in request.findings]
    depth = {variable: place for place, variable in enumerate(ancestors(network, request.targets))}
    waiting = sorted(request.wanted, key=lambda scope: max(map(depth.__getitem__, scope)))
    pieces: list[Part] = []
    seconds_left = budget.seconds
    while waiting:
        relevant = set(ancestors(network, [*observed, *waiting[-1]]))
        wanted = tuple(scope for scope in waiting if relevant.issuperset(scope))
        waiting = [scope for scope in waiting if not relevant.issuperset(scope)]
        if not waiting and not pieces:
            return None
        share = Cost(budget.seconds / math.sqrt(len(waiting) + 1), budget.peak_bytes)
        piece, _ = _part(replace(request, wanted=wanted), "exact", share, planner)
        # Planning takes about as long as the run, and a while for each factor.
        seconds_left -= 2 * piece.plan.cost.seconds + len(relevant) * _SECONDS_TO_PLAN_A_FACTOR
        if not piece.plan.fits or seconds_left < 0:
            return None
        pieces.append(piece)
    return pieces


def _check_answer_size(request: Request, budget: Cost) -> None:
    size = request.network.sizes.__getitem__
    rows = max((math.prod(map(size, scope)) for scope in request.wanted), default=0)
    hint = "ask about fewer variables at once, or use marginals or map"
    if rows > MAX_TABLE_ENTRIES:
        limit = counted(MAX_TABLE_ENTRIES, "entry", "entries")
        message = f"this joint table has {magnitude(rows)} rows, past the limit of {limit}"
        raise BudgetExceeded(message, hint=hint)
    if rows * _BYTES_PER_ANSWER_ENTRY > max(budget.peak_bytes, 1 << 20):
        needed = byte_size(rows * _BYTES_PER_ANSWER_ENTRY)
        message = (
            f"this joint table needs {needed}, past the budget of {byte_size(budget.peak_bytes)}"
        )
        raise BudgetExceeded(message, hint=hint)
