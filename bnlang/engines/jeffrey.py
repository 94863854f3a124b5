"""Jeffrey's rule: evidence that fixes one variable's posterior."""

import math
from dataclasses import replace

import numpy as np

from bnlang.engines.clash import impossible
from bnlang.engines.decision import Planner
from bnlang.engines.job import Job, Observed
from bnlang.engines.problem import NoWeight
from bnlang.engines.request import Beliefs, Ranking, Request
from bnlang.network.questions import Finding
from bnlang.planner.budget import budget_of
from bnlang.planner.options import APPROXIMATE_METHODS, Options

_WIDEST_LOG = 300  # of the weights in one finding


class JeffreyJob(Job):
    """Exactly, the rule is a likelihood: the posterior to be, over the posterior without it.

    An estimate mixes one run for each state instead, so that its error stays honest.
    """

    def __init__(
        self, request: Request, options: Options, planner: Planner, rule: Finding, event: int
    ) -> None:
        """The last `event` findings of the request are not evidence but what is asked."""
        super().__init__(request, options, planner)
        self.rule = rule
        self.evidence = request.findings[: len(request.findings) - event]
        alone = replace(request, findings=self.evidence, wanted=((rule.variable,),), maximised=())
        self.before = Job(alone, options, planner)

    def under(self, observed: Observed) -> Request:
        request = super().under(observed)  # the rule's variable is never barren
        neutral = self.rule._replace(weights=np.ones_like(self.rule.weights))
        return replace(request, findings=(*request.findings, neutral))

    def is_exact(self, observed: Observed) -> bool:
        return self.before.is_exact(observed) and super().is_exact(observed)

    def beliefs(self, observed: Observed) -> Beliefs:
        if self.is_exact(observed) or not self.may_estimate:
            return self.as_likelihood(observed).beliefs({})
        if self.request.needs_total:  # the rule moves weight between states, and keeps the total
            return Job(super().under(observed), self.options, self.planner).beliefs({})
        return self._mixture(observed)

    def best(self, observed: Observed) -> Ranking:
        return self.as_likelihood(observed).best({})

    def as_likelihood(self, observed: Observed) -> Job:
        is_rough = self.options.method in APPROXIMATE_METHODS  # the weights must be exact even so
        options = replace(self.options, method="exact") if is_rough else self.options
        before = Job(self.before.under(observed), options, self.planner)
        if not before.is_exact({}):
            raise before.decide({}).refusal()
        logs, wanted = before.beliefs({}).logs(), self.rule.weights > 0
        for state in np.flatnonzero(wanted & (logs == -np.inf)):
            raise self._clash(observed, state)
        ratios = np.log(self.rule.weights[wanted]) - logs[wanted]
        count = math.ceil(np.abs(ratios).max() / _WIDEST_LOG) or 1
        weights = np.zeros(len(wanted))
        weights[wanted] = np.exp(ratios / count)
        request = super().under(observed)
        findings = request.findings + (self.rule._replace(weights=weights),) * count
        return Job(replace(request, findings=findings), self.options, self.planner)

    def _mixture(self, observed: Observed) -> Beliefs:
        states = np.flatnonzero(self.rule.weights)
        options = replace(self.options, time=budget_of(self.options).seconds / len(states))
        request, runs = super().under(observed), []
        for state in states:
            findings = (*request.findings, self._at(state))
            try:
                runs.append(
                    Job(replace(request, findings=findings), options, self.planner).beliefs({})
                )
            except NoWeight:
                raise self._clash(observed, state) from None
        shares = self.rule.weights[states]
        roughest = min(runs, key=lambda run: run.how.exact)
        mixed = roughest._replace(values=shares @ [run.values for run in runs], far_logs=None)
        if mixed.replicates is not None:
            shape = mixed.replicates.shape
            each = [
                np.broadcast_to(r.values if r.replicates is None else r.replicates, shape)
                for r in runs
            ]
            mixed = mixed._replace(replicates=np.tensordot(shares, each, 1))
        if mixed.bounds:
            lower, upper = np.tensordot(
                shares, [run.bounds or (run.values,) * 2 for run in runs], 1
            )
            mixed = mixed._replace(bounds=(lower, upper))
        return mixed

    def _at(self, state: np.intp) -> Finding:
        return self.rule._replace(weights=(np.arange(len(self.rule.weights)) == state) * 1.0)

    def _clash(self, observed: Observed, state: np.intp) -> Exception:
        findings = (*self.before.under(observed).findings, self._at(state))
        return impossible(self.request.network, findings, self.planner, budget_of(self.options))
