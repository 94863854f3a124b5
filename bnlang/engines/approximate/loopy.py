"""Loopy belief propagation. It is exact on a polytree; elsewhere its error is not known."""

import math
import time
from collections import Counter
from decimal import Decimal

import numpy as np

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.approximate.program import as_rows
from bnlang.engines.exact.passes import widened
from bnlang.engines.problem import NoWeight, Problem
from bnlang.engines.progress import report
from bnlang.engines.request import Beliefs, How, Quantity, Request
from bnlang.engines.wide import ARITHMETIC
from bnlang.kernels.loopy import propagate
from bnlang.network import Array, Scope
from bnlang.planner.options import Options

DEFAULT_DAMPING = 0.3
DEFAULT_ITERATIONS = 1000
_DEFAULT_TOLERANCE = 1e-10
_MOST_RUNS = 4096
_NEGLIGIBLE = 1e-100


def loopy(problem: Problem, request: Request, options: Options, deadline: float) -> Beliefs:
    """A joint comes by the chain rule, from one more run for each state of its first variables."""
    runs = sum(
        math.prod(problem.sizes[v] for v in problem.free(s)[:-1]) - 1 for s in request.wanted
    )
    if runs > _MOST_RUNS:
        message = (
            f"loopy would need {runs:,} runs for this joint table, past the limit of {_MOST_RUNS:,}"
        )
        raise BudgetExceeded(message, hint="ask about fewer variables, or use method = importance")
    records: list[tuple[bool, int]] = []

    def run(part: Problem) -> _Propagation:
        propagation = _Propagation(part)
        records.append(propagation.converge(options, deadline))
        return propagation

    def joint(propagation: _Propagation, scope: Scope) -> Array:
        first = propagation.marginal(scope[0]) if scope else np.ones(())
        if len(scope) < 2:
            return first
        table = np.zeros([problem.sizes[variable] for variable in scope])
        for place in np.flatnonzero(first > _NEGLIGIBLE).tolist():
            part = propagation.problem.fixed({scope[0]: place})
            if all(factor.table.any() for factor in part.factors):
                table[place] = first[place] * joint(run(part), scope[1:])
        return table / (table.sum() or 1)

    whole = run(problem)
    parts = [
        widened(problem, joint(whole, problem.free(s)), problem.free(s), s) for s in request.wanted
    ]
    details = {"converged": all(c for c, _ in records), "iterations": max(n for _, n in records)}
    total = Quantity(ARITHMETIC.exp(Decimal(whole.log_total()))) if request.needs_total else None
    return Beliefs(How("loopy", False, details), np.concatenate([[], *parts]), total)


class _Propagation:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        sizes = problem.sizes
        self.starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist()))
        edges: list[tuple[int, int, int]] = []
        factors, numbers = [], [np.zeros(0)]
        offset = length = 0
        self.log_scale = self.log_factors = 0.0
        for scope, table, _ in problem.factors:
            if not (top := float(table.max())):
                raise NoWeight
            self.log_scale += math.log(top)
            numbers.append(table.ravel() / top)
            factors.append((offset, offset + table.size, len(edges), len(edges) + len(scope)))
            offset += table.size
            for variable in scope:
                edges.append((self.starts[variable], sizes[variable], length))
                length += sizes[variable]
        self.factors, self.edges = as_rows(factors, 4), as_rows(edges, 3)
        self.numbers, self.messages = np.concatenate(numbers), np.ones(length)
        self.beliefs = np.zeros(sum(sizes.values()))

    def converge(self, options: Options, deadline: float) -> tuple[bool, int]:
        """Whether the messages settled, and after how many rounds."""
        damping = DEFAULT_DAMPING if options.damping is None else options.damping
        most = options.iterations or DEFAULT_ITERATIONS
        orders = (self.factors, self.factors[::-1].copy())  # news then travels both ways
        for turn in range(1, most + 1):
            arrays = (orders[turn % 2], self.edges, self.numbers, self.messages, self.beliefs)
            change, self.log_factors = propagate(*arrays, damping if turn > 2 else 0.0)
            if change <= (options.tolerance or _DEFAULT_TOLERANCE):
                return True, turn
            if time.perf_counter() > deadline:
                break
            report("loopy", turn / most)
        return False, turn

    def _logs(self, variable: int) -> Array:
        return self.beliefs[self.starts[variable] :][: self.problem.sizes[variable]]

    def marginal(self, variable: int) -> Array:
        weights: Array = np.exp(self._logs(variable) - self._logs(variable).max())
        return weights / float(weights.sum())

    def log_total(self) -> float:
        """Bethe's approximation."""
        degrees = Counter(variable for factor in self.problem.factors for variable in factor.scope)
        counted_twice = ((n - 1) * np.logaddexp.reduce(self._logs(v)) for v, n in degrees.items())
        return self.log_scale + self.log_factors - float(sum(counted_twice))
