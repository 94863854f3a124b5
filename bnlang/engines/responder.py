"""Answers each kind of question in terms of jobs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from bnlang.engines.decision import Decision, Planner
from bnlang.engines.jeffrey import JeffreyJob
from bnlang.engines.job import Job, Observed
from bnlang.engines.problem import NoWeight
from bnlang.engines.quantities import entropy_of, probability_of, weighted_sum
from bnlang.engines.request import Beliefs, How, Quantity, Ranking, Request
from bnlang.engines.wide import ARITHMETIC
from bnlang.network import BOOL_STATES, Factor, Network, NetworkBuilder, Scope
from bnlang.network import questions as q
from bnlang.network.graph import separated
from bnlang.planner.options import Options

_IS_TRUE = np.array([0.0, 1.0])


class Number(NamedTuple):
    how: How
    quantity: Quantity


class Truth(NamedTuple):
    how: How
    value: bool


Answer = Beliefs | Ranking | Number | Truth


class Responder:
    """Answers one question of `model`. It keeps its jobs, and they keep what they compile."""

    def __init__(
        self, question: q.Question, model: Network, options: Options, planner: Planner
    ) -> None:
        self.question, self.options, self.planner = question, options, planner
        own = range(len(model.variables), len(question.network.variables))
        self.linked = tuple(
            v for helper in own for v in (*question.network.parents(helper), helper)
        )

    def answer(self, observed: Observed) -> Answer:
        question = self.question
        if isinstance(question, q.Independence):
            given = (*question.given, *observed)
            is_separated = separated(question.network, question.left, question.right, given)
            return Truth(How("d_separation"), is_separated)
        try:
            return self._answer(observed)
        except NoWeight:
            raise self._without_event.impossible(observed) from None

    def decisions(self, observed: Observed) -> list[Decision]:
        """How `answer` would go about it."""
        if isinstance(self.question, q.Independence):
            return []
        try:
            if self._is_ratio(observed):
                return [self._with_event.decide(observed), self._without_event.decide(observed)]
            return [self.job.decide(observed)]
        except NoWeight:
            if isinstance(self.question, q.PartitionFunction) or self._is_possible(observed):
                return []
            raise self.job.impossible(observed) from None

    def _answer(self, observed: Observed) -> Answer:
        match self.question:
            case q.Marginals() | q.Joint():
                return self.job.beliefs(observed)
            case q.BestStates():
                return self.job.best(observed)
            case q.Probability() if self._is_ratio(observed):
                return self._ratio(observed)
            case q.PartitionFunction():
                return self._total(self.job, observed)
        return self._summarised(observed)

    @cached_property
    def job(self) -> Job:
        """The job that does the work, or for an event, that asks about one variable."""
        match self.question:
            case q.Marginals(variables=variables):
                return self._job([(variable,) for variable in variables])
            case q.Joint(variables=variables):
                return self._job([variables])
            case q.Entropy(variables=variables):
                return self._job([variables], summary=entropy_of)
            case q.BestStates(variables=variables):
                return self._job(maximised=variables)
            case q.Expectation(terms=terms):
                varying = [term for term in terms if term.scope] or [Factor((), np.zeros(()))]
                constant = math.fsum(float(term.table) for term in terms if not term.scope)
                weights = np.concatenate([term.table.ravel() for term in varying])
                mean = partial(weighted_sum, weights=weights, constant=constant)
                return self._job([term.scope for term in varying], summary=mean)
            case q.Probability(event=event):
                network, finding = _conjunction(self.question.network, event)
                share = partial(probability_of, allowed=finding.weights)
                return self._job([(finding.variable,)], network=network, summary=share)
        return self._job()

    def _job(
        self, wanted: Sequence[Scope] = (), event: tuple[q.Finding, ...] = (), **more: Any
    ) -> Job:
        question = self.question
        request = Request(question.network, question.findings + event, tuple(wanted))
        request = replace(request, linked=self.linked, **more)
        if question.jeffrey:
            return JeffreyJob(request, self.options, self.planner, question.jeffrey, len(event))
        return Job(request, self.options, self.planner)

    def _summarised(self, observed: Observed) -> Number:
        beliefs, summary = self.job.beliefs(observed), self.job.request.summary
        assert summary is not None
        return Number(beliefs.how, summary(beliefs))

    def _total(self, job: Job, observed: Observed) -> Number:
        try:
            beliefs = job.beliefs(observed)
        except NoWeight:
            return Number(How(job.method_for_nothing), Quantity(Decimal(0)))
        assert beliefs.total is not None
        return Number(beliefs.how, beliefs.total)

    def _is_possible(self, observed: Observed) -> bool:
        try:
            self._without_event.decide(observed)
        except NoWeight:
            return False
        return True

    # An event on several variables is exactly a ratio of two totals, in which its findings are
    # absorbed like evidence. An estimate counts it instead, as one more variable.

    def _is_ratio(self, observed: Observed) -> bool:
        if not isinstance(self.question, q.Probability):
            return False
        if len({finding.variable for finding in self.question.event}) < 2:
            return False
        return not self._without_event.may_estimate or self._without_event.is_exact(observed)

    def _ratio(self, observed: Observed) -> Number:
        whole = self._without_event.beliefs(observed).total
        assert whole is not None
        if not self._with_event.is_exact(observed) and self._with_event.may_estimate:
            return self._summarised(observed)
        part = self._total(self._with_event, observed)
        share = ARITHMETIC.divide(part.quantity.value, whole.value)
        return Number(part.how, Quantity(min(share, Decimal(1))))

    @cached_property
    def _with_event(self) -> Job:
        assert isinstance(self.question, q.Probability)
        return self._job(event=self.question.event)

    @cached_property
    def _without_event(self) -> Job:
        return self._job()


def _conjunction(network: Network, findings: Sequence[q.Finding]) -> tuple[Network, q.Finding]:
    if len({finding.variable for finding in findings}) == 1:
        weights = np.prod([finding.weights for finding in findings], axis=0)
        return network, findings[0]._replace(weights=weights)
    builder = NetworkBuilder(network)
    so_far = builder.add_helper(BOOL_STATES)
    builder.set_table(so_far, (), _IS_TRUE.copy())
    for finding in findings:
        holds = np.outer(_IS_TRUE, finding.weights)
        link = builder.add_helper(BOOL_STATES)
        builder.set_table(link, (so_far, finding.variable), np.stack([1 - holds, holds], axis=-1))
        so_far = link
    return builder.build(), q.Finding("", so_far, _IS_TRUE)
