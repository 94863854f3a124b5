"""A request with its evidence left open, so that one plan serves many observations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlang.engines.problem import Problem, reduce_network
from bnlang.engines.request import Request
from bnlang.network import Factor, Scope
from bnlang.network.graph import ancestors
from bnlang.planner.task import Task


@dataclass(frozen=True, eq=False)
class Template:
    """A problem whose last factors are placeholders for indicators: 1 if a state is allowed."""

    request: Request
    problem: Problem
    indicators: dict[int, Scope]  # factor -> the variables it stands for
    always: frozenset[int]  # variables that every run must observe
    observable: frozenset[int]

    @property
    def is_backward(self) -> bool:
        """Whether the answers are derivatives by indicators, rather than the root's own entries."""
        return len(self.request.wanted) > 1

    def task(self) -> Task:
        wanted, maximised = self.request.wanted, self.request.maximised
        # Only one state of an observed variable counts, so its sum is also its maximum.
        observed = [
            v for v in self.problem.sizes if v in self.always or v >= len(self.problem.full_sizes)
        ]
        if maximised and not (task := self.problem.task((), (*maximised, *observed))).last:
            return task
        return self.problem.task(() if self.is_backward else wanted, maximised)


def template_of(
    request: Request, always: frozenset[int], sometimes: frozenset[int], learnt: Sequence[int] = ()
) -> Template:
    """Runs will observe all of `always` and any of `sometimes`.

    The tables of `learnt` are inputs too. Their families must be among the wanted scopes.
    """
    observable = always | sometimes
    network, needed = request.network, [*request.targets, *sorted(observable)]
    problem = reduce_network(network, request.findings, needed)
    # A problem's first factors are the tables of these variables.
    slots = {v: slot for slot, v in enumerate(ancestors(network, needed))} if learnt else {}
    indicators = {slots[variable]: network.conditionals[variable].scope for variable in learnt}
    tables = set(indicators.values())
    problem, originals = _with_copies(problem, always)
    if not request.needs_total:
        near, apart = problem.split(request.targets)
        problem = replace(problem, factors=near.factors + apart.factors)
    # A variable in no table needs an indicator too, if it has lost a state that a run may observe.
    seen = sorted(v for v in observable if v in problem.sizes or v in problem.domains)
    is_lone = len(request.wanted) == 1
    read = [(v,) for v in request.targets if v in always or not request.wanted]
    scopes = [*(() if is_lone else request.wanted), *read, *((variable,) for variable in seen)]
    placed = [
        (s, tuple(v for v in s if len(problem.domain(v)) > 1))
        for s in dict.fromkeys(scopes)
        if s not in tables
    ]
    placed += [((originals[copy],), (copy,)) for copy in problem.free(originals)]
    factors = list(problem.factors)
    for scope, free in placed:
        indicators[len(factors)] = scope
        shape = [size for size in map(len, map(problem.domain, scope)) if size > 1]
        factors.append(Factor(free, np.ones(shape)))
    return Template(request, replace(problem, factors=factors), indicators, always, observable)


def _with_copies(problem: Problem, observed: frozenset[int]) -> tuple[Problem, dict[int, int]]:
    """An observed variable links nothing, so each factor gets a copy of its own.

    Returns the original of each copy too.
    """
    originals: dict[int, int] = {}

    def copy(variable: int) -> int:
        if variable not in observed:
            return variable
        number = len(problem.full_sizes) + len(originals)
        originals[number] = variable
        return number

    factors = [factor._replace(scope=tuple(map(copy, factor.scope))) for factor in problem.factors]
    return replace(problem, factors=factors), originals
