"""Expectation maximisation over tables that several variables may share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bnlang.engines.learning.expectation import Cases, Expectation, Expected, Summary
from bnlang.engines.progress import report
from bnlang.engines.workers import spread, streamed
from bnlang.network import Array, Factor, Network, Scope
from bnlang.planner.options import Options

DEFAULT_ITERATIONS = 1000
DEFAULT_RESTARTS = 8
DEFAULT_TOLERANCE = 1e-9  # the gain in the log-likelihood of a case at which EM stops
_ROUGH_TOLERANCE, _ROUGH_ITERATIONS = 1e-5, 100  # enough to tell which restart is best
_NEGLIGIBLE = 1e-40  # a probability that EM has driven this low is on its way to zero


class ImpossibleCase(Exception):
    """The tables that are not learnt give the case in row `args[0]` probability zero."""


class Group(NamedTuple):
    """Variables that share one table, and the cases that each entry has before any data."""

    variables: Scope
    earlier: Array
    fallback: Array  # for a row with no cases at all


@dataclass(frozen=True)
class Fit:
    tables: list[Array]  # one for each group
    counts: list[Array]  # the data's own, expected where it has gaps
    log_likelihood: float
    history: list[float]  # after each iteration: the log-likelihood plus the log prior
    converged: bool
    cases: int = 0
    gappy: int = 0
    restarts: int = 0


def learn(
    network: Network, groups: list[Group], pieces: list[Any], restarts: int | None, options: Options
) -> Fit:
    """`pieces` are `Cases`, or their handles on a cluster. `restarts` are random starts."""
    learner = _Learner(network, groups, pieces)
    if not learner.summary.gappy:
        fit = learner.counted()
    else:
        expectation = Expectation(network, learner.variables, learner.summary.has_gaps, options)
        starts = int(restarts or 0)
        if not learner.summary.is_shown[list(network.visible)].all():
            # From a start that treats a hidden variable's states alike, EM never tells them apart.
            starts = DEFAULT_RESTARTS if restarts is None else max(starts, 1)
        with spread(expectation) as run_all:
            fit = replace(learner.by_em(run_all, starts, options), restarts=starts)
    return replace(fit, cases=learner.summary.cases, gappy=learner.summary.gappy)


class _Learner:
    def __init__(self, network: Network, groups: list[Group], pieces: list[Any]) -> None:
        self.network, self.groups, self.pieces = network, groups, pieces
        self.variables = [variable for group in groups for variable in group.variables]
        learnt = set(self.variables)
        self.fixed = [f for variable, f in network.conditionals.items() if variable not in learnt]
        families = [network.conditionals[variable].scope for variable in self.variables]
        families += [factor.scope for factor in self.fixed]
        summarise = partial(Cases.summary, families=families, sizes=network.sizes)
        self.summary = _added(streamed(summarise, pieces))
        self.complete = self._by_group(self.summary.complete)
        known = self.summary.complete[len(self.variables) :]
        self.log_fixed = sum(_log_likelihood(n, f.table) for n, f in zip(known, self.fixed))
        if self.log_fixed == -math.inf:
            self._raise_impossible(self.fixed)

    def counted(self) -> Fit:
        tables = self._maximised(self.complete)
        log_likelihood = self._log_complete(tables)
        history = [log_likelihood + self._log_prior(tables)]
        return Fit(tables, self.complete, log_likelihood, history, converged=True)

    def by_em(self, run_all: Callable[..., list[Expected]], restarts: int, options: Options) -> Fit:
        most, tolerance = (
            options.iterations or DEFAULT_ITERATIONS,
            options.tolerance or DEFAULT_TOLERANCE,
        )
        seen = self._by_group(self.summary.seen)
        # One more case in each row, so that no start rules a state out.
        start = self._maximised([counts + g.fallback for counts, g in zip(seen, self.groups)])
        if not restarts:
            return self._climb(run_all, start, [], most, tolerance)
        fits = []
        for restart in range(restarts):
            rng = np.random.default_rng([options.seed or 0, restart])
            shaken = [table * rng.exponential(size=table.shape) for table in start]
            shaken = [table / table.sum(axis=-1, keepdims=True) for table in shaken]
            rough = (min(most, _ROUGH_ITERATIONS), max(tolerance, _ROUGH_TOLERANCE))
            fits.append(self._climb(run_all, shaken, [], *rough))
        best = max(fits, key=lambda fit: fit.history[-1])
        return self._climb(run_all, best.tables, best.history[:-1], most, tolerance)

    def _climb(
        self,
        run_all: Callable[..., list[Expected]],
        tables: list[Array],
        history: list[float],
        most: int,
        tolerance: float,
    ) -> Fit:
        """`history[0]` is the start's. The tables that come back are those last measured."""
        while True:
            counts, log_likelihood = self._expected(run_all, tables)
            objective = log_likelihood + self._log_prior(tables)
            gain = objective - history[-1] if history else math.inf
            history = [*history, objective]
            converged = gain <= tolerance * self.summary.cases
            if converged or len(history) > most:
                return Fit(tables, counts, log_likelihood, history, converged)
            report(f"EM iteration {len(history)}")
            tables = self._maximised(counts)

    def _expected(
        self, run_all: Callable[..., list[Expected]], tables: list[Array]
    ) -> tuple[list[Array], float]:
        each = [t.ravel() for t, group in zip(tables, self.groups) for _ in group.variables]
        flat = np.concatenate(each)
        found = run_all([(piece, flat) for piece in self.pieces])
        for expected in found:
            if expected.impossible_row is not None:
                raise ImpossibleCase(expected.impossible_row)
        total = np.sum([expected.counts for expected in found], axis=0)
        expected_counts = self._by_group(np.split(total, np.cumsum([len(t) for t in each])[:-1]))
        log_likelihood = self._log_complete(tables) + math.fsum(e.log_likelihood for e in found)
        return [a + b for a, b in zip(self.complete, expected_counts)], log_likelihood

    def _by_group(self, by_variable: Sequence[Array]) -> list[Array]:
        each = iter(by_variable)
        return [
            np.sum([next(each).reshape(group.earlier.shape) for _ in group.variables], axis=0)
            for group in self.groups
        ]

    def _maximised(self, counts: list[Array]) -> list[Array]:
        tables = []
        for found, (_, earlier, fallback) in zip(counts, self.groups):
            weights = (found + earlier) * (fallback > 0)
            totals = weights.sum(axis=-1, keepdims=True)
            table = np.divide(weights, totals, out=fallback.copy(), where=totals > 0)
            tables.append(np.where((table < _NEGLIGIBLE) & (earlier == 0), 0, table))
        return tables

    def _log_complete(self, tables: list[Array]) -> float:
        total = self.log_fixed + sum(map(_log_likelihood, self.complete, tables))
        if total == -math.inf:
            conditionals = self.network.conditionals
            self._raise_impossible([conditionals[variable] for variable in self.variables])
        return total

    def _log_prior(self, tables: list[Array]) -> float:
        return sum(_log_likelihood(group.earlier, t) for group, t in zip(self.groups, tables))

    def _raise_impossible(self, factors: list[Factor]) -> None:
        rows = streamed(partial(Cases.first_impossible, factors=factors), self.pieces)
        raise ImpossibleCase(next(row for row in rows if row is not None))


def _log_likelihood(counts: Array, table: Array) -> float:
    with np.errstate(divide="ignore"):
        return float(counts[counts > 0] @ np.log(table[counts > 0]))


def _added(summaries: Iterator[Summary]) -> Summary:
    whole = next(summaries)
    for more in summaries:
        whole = Summary(
            whole.cases + more.cases,
            [a + b for a, b in zip(whole.seen, more.seen)],
            [a + b for a, b in zip(whole.complete, more.complete)],
            whole.gappy + more.gappy,
            whole.has_gaps | more.has_gaps,
            whole.is_shown | more.is_shown,
        )
    return whole
