"""Compiles a request to a circuit once it is seen to be asked again."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bnlang.diagnostics import Error
from bnlang.engines.decision import Planner
from bnlang.engines.exact.template import Template, template_of
from bnlang.engines.progress import report
from bnlang.engines.request import Request
from bnlang.network.graph import ancestors
from bnlang.planner.budget import budget_of
from bnlang.planner.cost import Cost
from bnlang.planner.options import Options

if TYPE_CHECKING:
    from bnlang.engines.exact.circuit import Circuit

_EXPECTED_USES = 30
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
        # An open template can be far wider than the network with its evidence absorbed.
        return compile_circuit(template, self.options, self.planner, 0.3 + 20 * self._dense_seconds)

    def _observable(self) -> frozenset[int]:
        """What has been observed so far, widened so that the next run is likely to fit."""
        network = self.request.network
        near = ancestors(network, [*self._ever, *self.request.targets])
        is_most = 2 * len(near) > len(network.variables) or len(network.variables) < _FEW_VARIABLES
        if is_most and self._ever and not self._has_failed:
            return frozenset(network.visible)
        return frozenset(network.visible).intersection(near)


def compile_circuit(
    template: Template, options: Options, planner: Planner, most_seconds: float = _MOST_SECONDS
) -> "Circuit | None":
    """None if it would not fit the budget, or a dense run of it would pass `most_seconds`."""
    budget, task = budget_of(options), template.task()
    method = (options.method or "auto").replace("auto", "exact")
    # These two may maximise over a variable's indicator only after summing around it.
    if task.maximised and (method == "enumeration" or (method == "polytree" and task.last)):
        return None
    try:
        share = Cost(min(budget.seconds, _MOST_SECONDS), budget.peak_bytes)
        plan = planner.plan(task, method, share, _EXPECTED_USES)
    except Error:  # a loop that evidence would cut, and that a polytree cannot have
        return None
    schedule = plan.schedule
    if not plan.fits or plan.sliced or schedule is None or plan.cost.seconds > most_seconds:
        return None
    products = sum(step.layout.products for step in schedule.steps)
    if products > _MOST_PRODUCTS or sum(schedule.entries) * _BYTES_PER_ENTRY > budget.peak_bytes:
        return None
    report("compiling")
    from bnlang.engines.exact.circuit import Circuit

    return Circuit(template, plan)
