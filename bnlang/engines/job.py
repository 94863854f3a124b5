"""Answers one request, again and again, for whatever observations come with it."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.clash import has_weight, impossible
from bnlang.engines.decision import Decision, Planner, decide
from bnlang.engines.exact.best import best_states
from bnlang.engines.exact.frontier import best_on_frontier
from bnlang.engines.exact.keys import Keys, Scored, TooManyChoices
from bnlang.engines.exact.passes import sum_out
from bnlang.engines.exact.template import template_of
from bnlang.engines.problem import NoWeight
from bnlang.engines.request import Beliefs, How, Ranking, Request
from bnlang.engines.reuse import Reuse, compile_circuit
from bnlang.engines.wide import ARITHMETIC
from bnlang.network import Array, Scope
from bnlang.network.matching import findings_of
from bnlang.planner.budget import budget_of
from bnlang.planner.cost import Cost
from bnlang.planner.options import APPROXIMATE_METHODS, Options
from bnlang.planner.plan import Plan

Observed = Mapping[int, int]  # variable -> state
Answer = TypeVar("Answer", Beliefs, Ranking)

_LEAST_SECONDS = 0.5  # to weigh one candidate state
_WORTH_A_CIRCUIT = 1.0  # seconds of tracing ties back
_WORTH_A_FRONTIER = 0.2  # seconds that the ordinary way to the best states would take


class Job:
    """The first run absorbs its evidence and uses NumPy alone; later ones use a circuit."""

    def __init__(self, request: Request, options: Options, planner: Planner) -> None:
        self.request, self.options, self.planner = request, options, planner
        self.reuse = Reuse(request, options, planner)
        self._first: tuple[Observed, Any] | None = None
        self._latest: tuple[Observed, Decision] | None = None

    @property
    def may_estimate(self) -> bool:
        return (self.options.method or "auto") in ("auto", *APPROXIMATE_METHODS)

    @property
    def method_for_nothing(self) -> str:
        """What to report when the zeros alone give the answer, and nothing is left to run."""
        named = self.options.method
        return named if named and named not in ("auto", "exact") else "polytree"

    def is_exact(self, observed: Observed) -> bool:
        circuit, first = self.reuse.circuit, self._first
        if (circuit and circuit.accepts(observed)) or (first and first[0] == observed):
            return True
        try:
            return self.decide(observed).is_exact
        except NoWeight:
            return True

    def under(self, observed: Observed) -> Request:
        added = findings_of(self.request.network, observed)
        return replace(self.request, findings=self.request.findings + added)

    def decide(self, observed: Observed) -> Decision:
        latest = self._latest
        if latest is None or latest[0] != observed:
            self._latest = latest = (
                observed,
                decide(self.under(observed), self.options, self.planner),
            )
        return latest[1]

    def impossible(self, observed: Observed) -> Exception:
        findings = self.under(observed).findings
        return impossible(self.request.network, findings, self.planner, budget_of(self.options))

    def beliefs(self, observed: Observed) -> Beliefs:
        """Raises `NoWeight` if the evidence is impossible."""
        if (first := self._first) and first[0] == observed:
            return first[1]  # type: ignore[no-any-return]
        if circuit := self.reuse.circuit_for(observed):
            return circuit.beliefs(circuit.findings(observed))
        return self._dense(observed, self._sum)

    def best(self, observed: Observed) -> Ranking:
        """Raises `NoWeight` if the evidence is impossible."""
        if (first := self._first) and first[0] == observed:
            return first[1]  # type: ignore[no-any-return]
        if self.options.top in (None, 1) and (circuit := self.reuse.circuit_for(observed)):
            if ranking := circuit.best(circuit.findings(observed)):
                return ranking
            raise NoWeight
        return self._dense(observed, self._maximise)

    def _dense(self, observed: Observed, run: Callable[[Decision], Answer]) -> Answer:
        decision = self.decide(observed)
        answer = run(decision)
        if decision.is_exact:
            self.reuse.note_dense_run(observed, decision.cost.seconds)
            # Asking the very same again is no reason to compile, and must give the same digits.
            self._first = self._first or (observed, answer)
        return answer

    def _sum(self, decision: Decision) -> Beliefs:
        request = decision.request
        if decision.is_exact:
            is_possible = has_weight(decision.apart, request.network, self.planner, decision.budget)
            if is_possible is False:
                raise NoWeight
            if is_possible:
                return _gathered(decision)
        if not self.may_estimate:
            raise decision.refusal()
        from bnlang.engines.approximate.running import estimate

        return estimate(decision, self.options)

    def _maximise(self, decision: Decision) -> Ranking:
        request, part = decision.request, decision.widest
        keys = Keys(request.maximised, request.network.sizes)
        whole = decide(replace(request, maximised=()), self.options, self.planner)
        found, plan = None, part.plan
        is_dear = not decision.is_exact or decision.cost.seconds > _WORTH_A_FRONTIER
        if is_dear and plan.task.last and whole.is_exact:
            found, plan = self._on_frontier(decision, keys)
        if found is None and decision.is_exact:
            top, budget = self.options.top or 1, decision.budget
            patience = (
                budget._replace(seconds=min(budget.seconds, _WORTH_A_CIRCUIT))
                if top == 1
                else budget
            )
            try:
                found, plan = best_states(part.problem, part.plan, keys, top, patience), part.plan
            except TooManyChoices:
                return self._among_many_ties(decision)
        if (found is None or not whole.is_exact) and self.may_estimate:
            return self._best_found(decision)
        if found is None or not whole.is_exact:
            raise (whole if decision.is_exact else decision).refusal()
        total = _gathered(whole).total
        assert total is not None
        log_total = float(ARITHMETIC.ln(total.value))
        rows = [
            (keys.states(key), min(0.0, -loss * math.log(2) - log_total)) for loss, key in found
        ]
        return Ranking(How(plan.method), rows)

    def _among_many_ties(self, decision: Decision) -> Ranking:
        """A circuit breaks ties in flat arrays, which hold far more of them."""
        if self.options.top in (None, 1):
            template = template_of(decision.request, frozenset(), frozenset())
            circuit = compile_circuit(template, self.options, self.planner)
            if circuit and (ranking := circuit.best(circuit.findings({}))):
                return ranking
        if self.may_estimate:
            return self._best_found(decision)
        message = "so many states tie for the best that ranking them is past the budget"
        raise BudgetExceeded(message, hint="raise memory or time, lower top, or use method = auto")

    def _best_found(self, decision: Decision) -> Ranking:
        from bnlang.engines.approximate.best import best_found
        from bnlang.engines.approximate.choice import choose

        def weigh(request: Request, seconds: float) -> Beliefs:
            options = replace(self.options, method=None, time=max(seconds, _LEAST_SECONDS))
            return Job(request, options, self.planner).beliefs({})

        choose(decision, self.options)  # refuses a method that finds no best states
        return best_found(decision.request, self.options.top or 1, decision.budget, weigh)

    def _on_frontier(self, decision: Decision, keys: Keys) -> tuple[list[Scored] | None, Plan]:
        part, budget = decision.widest, decision.budget
        plan = self.planner.plan(part.problem.task(), part.plan.method, budget)
        if decision.is_exact:  # give up once the ordinary way would have finished
            budget = Cost(decision.cost.seconds, budget.peak_bytes)
        if plan.fits and plan.schedule and not plan.sliced:
            with suppress(TooManyChoices):
                top = self.options.top or 1
                return best_on_frontier(part.problem, plan.schedule, keys, top, budget), plan
        return None, plan


def _gathered(decision: Decision) -> Beliefs:
    """The beliefs of all the parts, in the order of the request."""
    found = [sum_out(part.problem, part.plan, part.request) for part in decision.parts]
    if len(found) == 1:
        return found[0]
    values: dict[Scope, Array] = {}
    for part, beliefs in zip(decision.parts, found):
        values.update(zip(part.request.wanted, np.split(beliefs.values, part.request.starts[1:-1])))
    joined = np.concatenate([values[scope] for scope in decision.request.wanted])
    return Beliefs(How(decision.widest.plan.method), joined)
