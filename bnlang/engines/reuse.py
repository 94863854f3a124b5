"""Compiles a request to a circuit once it is seen to be asked again."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bnlang.diagnostics import Error
from bnlang.engines.decision import Planner
from bnlang.engines.exact.template import template_of
from bnlang.engines.request import Request
from bnlang.network.graph import ancestors
from bnlang.planner.budget import budget_of
from bnlang.planner.cost import Cost
from bnlang.planner.options import Options
from bnlang.planner.plan import Plan

if TYPE_CHECKING:
    from bnlang.engines.exact.circuit import Circuit

_EXPECTED_USES = 10
_MOST_SECONDS = 7.0  # predicted for a dense run; it also bounds the search for an order
_MOST_PRODUCTS = 400_000_000  # wiring takes a few nanoseconds for each
_BYTES_PER_ENTRY = 24  # while wiring
_FEW_VARIABLES = 200  # so few that leaving some out of a circuit saves nothing


class Reuse:
    """Watches which variables the runs of one request observe, and keeps a circuit for them."""

    def __init__(self, request: Request, options: Options, planner: Planner) -> None:
        self.request, self.options, self.planner = request, options, planner
        self.circuit: Circuit | None = None
        self._lock = threading.Lock()
        self._always: frozenset[int] | None = None
        self._ever: frozenset[int] = frozenset()
        self._dense_seconds = 0.0
        self._runs_to_wait = 0
        self._patience = 1
        self._has_failed = False

    def note_dense_run(self, observed: Mapping[int, int], seconds: float) -> None:
        with self._lock:
            self._note(observed)
            self._dense_seconds = seconds

    def circuit_for(self, observed: Mapping[int, int]) -> "Circuit | None":
        circuit = self.circuit
        if circuit and circuit.accepts(observed):
            return circuit
        with self._lock:
            if self.circuit and self.circuit.accepts(observed):
                return self.circuit
            if self._always is None:
                return None
            self._note(observed)
            self._runs_to_wait -= 1
            if self._runs_to_wait > 0:
                return None
            circuit = self._compiled()
            self.circuit = circuit or self.circuit
            # Evidence that keeps moving must not make every run compile.
            self._runs_to_wait = self._patience if circuit else 64 * self._patience
            self._patience *= 2
            self._has_failed |= circuit is None
            return circuit

    def _note(self, observed: Mapping[int, int]) -> None:
        variables = frozenset(observed)
        self._always = variables if self._always in (None, variables) else frozenset()
        self._ever |= variables

    def _compiled(self) -> "Circuit | None":
        always = self._always or frozenset()
        template = template_of(self.request, always, frozenset() if always else self._observable())
        budget = budget_of(self.options)
        seconds = min(budget.seconds, _MOST_SECONDS)
        method = (self.options.method or "auto").replace("auto", "exact")
        task = template.task()
        if method == "enumeration" or (method == "polytree" and task.last & task.maximised):
            return None
        try:
            plan = self.planner.plan(task, method, Cost(seconds, budget.peak_bytes), _EXPECTED_USES)
        except Error:  # a loop that the evidence had cut, and that a polytree cannot have
            return None
        if not self._is_worth_wiring(plan, budget):
            return None
        from bnlang.engines.exact.circuit import Circuit

        return Circuit(template, plan)

    def _observable(self) -> frozenset[int]:
        """What has been observed so far, widened so that the next run is likely to fit."""
        network = self.request.network
        near = ancestors(network, [*self._ever, *self.request.targets])
        is_most = 2 * len(near) > len(network.variables) or len(network.variables) < _FEW_VARIABLES
        if is_most and self._ever and not self._has_failed:
            return frozenset(network.visible)
        return frozenset(network.visible).intersection(near)

    def _is_worth_wiring(self, plan: Plan, budget: Cost) -> bool:
        if not plan.fits or plan.sliced or plan.schedule is None:
            return False
        # An open template can be far wider than the network with its evidence absorbed.
        return (
            sum(step.layout.products for step in plan.schedule.steps) <= _MOST_PRODUCTS
            and sum(plan.schedule.entries) * _BYTES_PER_ENTRY <= budget.peak_bytes
            and plan.cost.seconds <= 0.3 + 20 * self._dense_seconds
        )
