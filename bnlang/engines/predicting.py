"""One posterior for each of many cases."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlang.engines.decision import Planner
from bnlang.engines.exact.batch import Batch
from bnlang.engines.exact.template import template_of
from bnlang.engines.job import Job
from bnlang.engines.problem import NoWeight
from bnlang.engines.quantities import log_and_error
from bnlang.engines.request import Request, standard_errors
from bnlang.engines.reuse import compile_circuit
from bnlang.kernels.arrays import Ints
from bnlang.network import Array, Network
from bnlang.planner.options import APPROXIMATE_METHODS, EXACT_METHODS, Options


class Predictions(NamedTuple):
    """A column for each case: the targets' posteriors end to end, then its log probability."""

    values: Array
    errors: Array | None


class Predictor:
    """A case is a column that holds a state, or -1, for each of `observed`."""

    def __init__(
        self, network: Network, targets: Sequence[int], observed: Sequence[int], options: Options
    ) -> None:
        self.request = Request(network, (), tuple((target,) for target in targets), also_total=True)
        self.observed, self.options = observed, options
        self.batch = None
        if options.method not in APPROXIMATE_METHODS:
            template = template_of(self.request, frozenset(), frozenset(observed))
            circuit = compile_circuit(template, options, Planner())
            self.batch = circuit and Batch(circuit, observed)
        self.log_total, self.total_error = 0.0, 0.0
        if network.potentials:
            whole = Job(Request(network, ()), options, Planner()).beliefs({})
            self.log_total, self.total_error = log_and_error(whole)

    @property
    def may_estimate(self) -> bool:
        return not self.batch and self.options.method not in ("exact", *EXACT_METHODS)

    def __call__(self, cases: Ints) -> Predictions:
        values = np.zeros((self.request.starts[-1] + 1, cases.shape[1]))
        errors = np.zeros_like(values) if self.may_estimate else None
        if self.batch:
            values[:-1], values[-1] = self.batch.run(cases)
        else:
            self._one_by_one(cases, values, np.zeros_like(values) if errors is None else errors)
        values[-1] = np.minimum(values[-1] - self.log_total, 0)
        values[:-1, values[-1] == -np.inf] = np.nan
        return Predictions(values, errors)

    def _one_by_one(self, cases: Ints, values: Array, errors: Array) -> None:
        """Each case's own evidence may cut the network enough for an exact answer."""
        planner, request = Planner(), replace(self.request, also_total=False)
        posterior = Job(request, self.options, planner)
        is_chain = "gibbs" in (self.options.method or "")  # which gives no total
        options = replace(self.options, method="importance") if is_chain else self.options
        evidence = Job(replace(request, wanted=()), options, planner)
        for case, states in enumerate(cases.T.tolist()):
            observed = {v: state for v, state in zip(self.observed, states) if state >= 0}
            try:
                values[-1, case], error = log_and_error(evidence.beliefs(observed))
                beliefs = posterior.beliefs(observed)
            except NoWeight:
                values[-1, case] = -np.inf
                continue
            values[:-1, case], errors[-1, case] = (
                beliefs.values,
                math.hypot(error, self.total_error),
            )
            if beliefs.replicates is not None:
                errors[:-1, case] = standard_errors(beliefs.replicates)
