"""Chooses how to do a task exactly, and predicts what that will cost."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from bnlang.diagnostics import Error
from bnlang.network import Scope
from bnlang.planner.clusters import (
    Cluster,
    enumeration_clusters,
    ordered_clusters,
    polytree_clusters,
)
from bnlang.planner.cost import SECONDS_PER_STEP, Cost, cost_of, least_cost
from bnlang.planner.ordering import search_order
from bnlang.planner.schedule import Schedule
from bnlang.planner.task import Task
from bnlang.planner.triangulation import Triangulation

_SEARCH_SHARE = 0.15  # of the time budget, the most that the search for an order may take
_SLICE_SEARCH_SHARE = 0.02  # and again after each variable sliced
_USES_OF_A_NAMED_METHOD = 10  # whoever names one cares about the tree, and not only the answer


@dataclass(frozen=True, eq=False)
class Plan:
    """Run `schedule` once for each joint state of `sliced`. `task` is what one such run does."""

    method: str
    task: Task
    clusters: list[Cluster]
    triangulation: Triangulation | None
    schedule: Schedule | None  # None if the clusters alone are far past the budget
    cost: Cost
    fits: bool
    cliques: list[Scope]  # the maximal ones, before slicing
    table_entries: int
    sliced: Scope = ()
    slices: int = 1

    @property
    def treewidth(self) -> int:
        return max(map(len, self.cliques), default=1) - 1


def plan_task(task: Task, method: str, budget: Cost, uses: int = 1) -> Plan:
    """The plan for an exact method, or for "exact": the best of them. It may not fit `budget`.

    A plan that will have many `uses` repays a longer search.
    """
    if method == "exact":
        is_plain = len(task.kept) < 2 and not task.probes and not (task.maximised and task.last)
        if is_plain and (clusters := polytree_clusters(task)) is not None:
            return _sliced(_lowered("polytree", task, clusters, None, budget), budget)
        method = "junction_tree"
    else:
        uses = max(uses, _USES_OF_A_NAMED_METHOD)
    whole = _planned(task, method, budget, budget.seconds * _SEARCH_SHARE, uses, None)
    return _sliced(whole, budget)


def _planned(
    task: Task, method: str, budget: Cost, search: float, uses: int, start: list[int] | None
) -> Plan:
    if method == "polytree":
        return _lowered(method, task, _conditioned_polytree(task), None, budget)
    if method == "enumeration":
        return _lowered(method, task, enumeration_clusters(task), None, budget)
    found = search_order((*task.leaves, task.kept), task.sizes, task.last, search, uses, start)
    clusters = [] if found.is_hopeless else ordered_clusters(task, found, method != "elimination")
    return _lowered(method, task, clusters, found, budget)


def _conditioned_polytree(task: Task) -> list[Cluster]:
    """Loops that the query itself makes are cut by conditioning. The model's own are refused."""
    asked = frozenset(v for scope in (task.kept, *task.probes) if len(scope) > 1 for v in scope)
    asked |= task.last & task.maximised
    for carried in (asked, asked | task.linked):
        if (clusters := polytree_clusters(task, carried)) is not None:
            return clusters
    raise Error(
        "polytree cannot answer this: the part of the network that matters here has a loop",
        hint="use junction_tree, which is exact on any network",
    )


def _lowered(
    method: str, task: Task, clusters: list[Cluster], found: Triangulation | None, budget: Cost
) -> Plan:
    cliques = _maximal_cliques(clusters, found)
    size = task.sizes.__getitem__
    entries = [math.prod(map(size, clique)) for clique in cliques]
    cost, schedule = least_cost(entries), None
    if cost.seconds < budget.seconds and clusters:
        schedule = Schedule(task, clusters)
        cost = cost_of(schedule, keep_all=bool(task.maximised))
    fits = schedule is not None and cost.fits(budget)
    return Plan(method, task, clusters, found, schedule, cost, fits, cliques, sum(entries))


def _maximal_cliques(clusters: list[Cluster], found: Triangulation | None) -> list[Scope]:
    if found is not None:
        return [(variable, *found.sepsets[variable]) for variable in found.entries]
    # Of a cluster that eliminates nothing, the neighbour it reports to holds all its variables.
    inner = [cluster.variables for cluster in clusters if cluster.eliminated]
    shared = {variable for clique in inner if len(clique) > 1 for variable in clique}
    cliques = [clique for clique in inner if len(clique) > 1 or clique[0] not in shared]
    return cliques or [clusters[-1].sepset] * bool(clusters[-1].sepset)


def _sliced(whole: Plan, budget: Cost) -> Plan:
    """Fix one variable after another until the tables fit. The whole plan, if they never do."""
    plan = whole
    while not plan.fits:
        variable = _best_to_slice(plan, whole.task) if _may_yet_fit(plan, budget) else None
        if variable is None:
            return whole
        slices = plan.slices * plan.task.sizes[variable]
        share = Cost(budget.seconds / slices, budget.peak_bytes)
        order = plan.triangulation.order if plan.triangulation else None
        search = budget.seconds * _SLICE_SEARCH_SHARE
        part = _planned(plan.task.without(variable), plan.method, share, search, slices, order)
        plan = replace(
            part,
            cost=Cost(part.cost.seconds * slices, part.cost.peak_bytes),
            cliques=whole.cliques,
            table_entries=whole.table_entries,
            sliced=(*plan.sliced, variable),
            slices=slices,
        )
    return plan


def _may_yet_fit(plan: Plan, budget: Cost) -> bool:
    """Tables that are n times too large take about n slices, and each repeats every step."""
    if plan.schedule is None:
        return False
    slices = plan.slices * plan.cost.peak_bytes / budget.peak_bytes
    overhead = slices * len(plan.schedule.steps) * SECONDS_PER_STEP
    return max(plan.cost.seconds, overhead) < budget.seconds


def _best_to_slice(plan: Plan, whole: Task) -> int | None:
    """The variable that shrinks the tables most for the work that its loop repeats."""
    assert plan.schedule is not None
    share: Counter[int] = Counter()
    for step in plan.schedule.steps:
        for variable in plan.schedule.scopes[step.out]:
            share[variable] += plan.schedule.entries[step.out]
    total = sum(plan.schedule.entries[step.out] for step in plan.schedule.steps) + 1

    def gain(variable: int) -> float:
        size = plan.task.sizes[variable]
        return -math.log1p(-share[variable] / total * (1 - 1 / size)) / math.log(size)

    # The best of a sum over slices is not the sum of each slice's best.
    allowed = [v for v in share if v in whole.maximised or not whole.maximised]
    return max(allowed, key=gain, default=None)
