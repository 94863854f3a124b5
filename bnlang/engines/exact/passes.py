"""Runs a plan's steps with NumPy, slice by slice, and gathers the beliefs."""

import itertools
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bnlang.engines.exact.tables import Table, measured, run_step
from bnlang.engines.problem import NoWeight, Problem
from bnlang.engines.progress import report
from bnlang.engines.request import Beliefs, How, Quantity, Request
from bnlang.engines.wide import ARITHMETIC, Wide
from bnlang.engines.workers import streamed
from bnlang.network import Scope
from bnlang.planner.cost import last_reads
from bnlang.planner.plan import Plan
from bnlang.planner.schedule import Schedule

Outcome = TypeVar("Outcome")
Reader = Callable[[Problem, Schedule, list[Table]], Outcome]  # of a slice with its slots filled

_WORTH_A_REPORT = 1 << 20  # products
_DROPPED = Table(np.zeros(0), 0, 1, 1)


def sum_out(problem: Problem, plan: Plan, request: Request) -> Beliefs:
    parts = over_slices(problem, plan, partial(_weights, request=request))
    total, weights = next(parts)
    for more_total, more in parts:
        total, weights = ARITHMETIC.add(total, more_total), weights.plus(more)
    return exact_beliefs(How(plan.method), request, total, weights)


def exact_beliefs(how: How, request: Request, total: Decimal, weights: Wide) -> Beliefs:
    """From the weights of each state of each wanted scope, end to end."""
    if not total:
        raise NoWeight
    if not request.wanted:
        return Beliefs(how, np.zeros(0), Quantity(total))
    posteriors = weights.normalised(request.starts)
    has_tiny = bool(posteriors.mantissa[posteriors.exponent < -990].any())
    return Beliefs(how, posteriors.floats(), far_logs=posteriors.logs() if has_tiny else None)


def over_slices(problem: Problem, plan: Plan, read: Reader[Outcome]) -> Iterator[Outcome]:
    """What `read` makes of each slice. On a cluster, the slices are spread over the workers."""
    work = partial(_read_slice, problem, plan, read)
    slices = enumerate(_slices(problem, plan))
    return streamed(work, slices, one_at_a_time=True) if plan.sliced else map(work, slices)


def run_slices(
    problem: Problem, plan: Plan, keep_all: bool
) -> Iterator[tuple[Problem, list[Table]]]:
    """Each slice with its slots filled."""
    for number, part in enumerate(map(problem.fixed, _slices(problem, plan))):
        yield part, _filled(part, plan, number, keep_all)


def _slices(problem: Problem, plan: Plan) -> Iterator[dict[int, int]]:
    for places in itertools.product(*(range(problem.sizes[v]) for v in plan.sliced)):
        yield dict(zip(plan.sliced, places))


def _read_slice(
    problem: Problem, plan: Plan, read: Reader[Outcome], unit: tuple[int, dict[int, int]]
) -> Outcome:
    assert plan.schedule is not None
    number, places = unit
    part = problem.fixed(places)
    return read(part, plan.schedule, _filled(part, plan, number, bool(plan.task.maximised)))


def _filled(problem: Problem, plan: Plan, slices_done: int, keep_all: bool) -> list[Table]:
    schedule = plan.schedule
    assert schedule is not None
    last, tables = last_reads(schedule, keep_all), starting_tables(problem, schedule)
    work, done = sum([step.layout.products for step in schedule.steps]), 0
    for place, step in enumerate(schedule.steps):
        left, right, out, layout, _ = step
        tables[out] = run_step(step, tables[left], tables[right])
        if last[left] == place:
            tables[left] = _DROPPED
        if last[right] == place:
            tables[right] = _DROPPED
        done += layout.products
        if layout.products > _WORTH_A_REPORT or not place % 1024:
            report(plan.method.replace("_", " "), (slices_done + done / work) / plan.slices)
    return tables


def starting_tables(problem: Problem, schedule: Schedule) -> list[Table]:
    tables = [_DROPPED] * len(schedule.scopes)
    known: dict[object, Table] = {}
    for slot, factor in enumerate(problem.factors):
        key = id(factor.table)
        tables[slot] = known[key] = known.get(key) or measured(factor.table)
    for slot in schedule.units:
        shape = schedule.shapes[slot]
        tables[slot] = known[shape] = known.get(shape) or Table(np.ones(shape), 0, 1, 1)
    return tables


def widened(problem: Problem, table: NDArray[Any], held: Scope, scope: Scope) -> NDArray[Any]:
    """A table over `held` as a flat one over all the states of `scope`, with zeros for the lost."""
    if held != scope:
        table = table.transpose([held.index(variable) for variable in scope if variable in held])
    if problem.domains.keys().isdisjoint(scope):
        return table.ravel()
    full = np.zeros([problem.full_sizes[variable] for variable in scope], table.dtype)
    if len(scope) == 1:
        full[list(problem.domains[scope[0]])] = table
    else:
        domains = [problem.domain(variable) for variable in scope]
        full[np.ix_(*domains)] = table.reshape([len(domain) for domain in domains])
    return full.ravel()


def _weights(
    problem: Problem, schedule: Schedule, tables: list[Table], request: Request
) -> tuple[Decimal, Wide]:
    """The total weight, and that of each state of each wanted scope, end to end."""
    starts = request.starts
    parts = []
    shifts = np.array([tables[slot].shift for slot in schedule.outputs], np.int64)
    exponents = shifts.repeat(np.diff(starts))
    for place, (scope, slot) in enumerate(zip(request.wanted, schedule.outputs)):
        values, held = tables[slot].array, schedule.scopes[slot]
        if tables[slot].in_logs:
            values, exponent = Wide.from_log2(values)
            exponents[starts[place] : starts[place + 1]] += widened(problem, exponent, held, scope)
        parts.append(widened(problem, values, held, scope))
    return tables[schedule.root].wide().total(), Wide.of(np.concatenate([*parts, []]), exponents)
