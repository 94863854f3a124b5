"""A compiled plan: answers one request for any observations, in microseconds on a small model."""

import copy
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from bnlang.engines.exact.passes import exact_beliefs, starting_tables, widened
from bnlang.engines.exact.template import Template
from bnlang.engines.exact.wiring import wire
from bnlang.engines.problem import NoWeight
from bnlang.engines.request import Beliefs, How, Quantity, Ranking, starts_of
from bnlang.engines.wide import ARITHMETIC, Wide
from bnlang.kernels.arrays import Cells, Ints
from bnlang.kernels.best_state import best_state
from bnlang.kernels.circuit import (
    CELL,
    LARGEST,
    ROWS,
    SMALLEST,
    START,
    STOP,
    posterior,
)
from bnlang.kernels.log_circuit import log_backward, log_forward
from bnlang.network import Array, Scope
from bnlang.planner.plan import Plan

_FIRST_INPUT = 2  # after the cells of zero and one


class Circuit:
    """Safe to share between threads: each run takes a memory of its own."""

    def __init__(self, template: Template, plan: Plan) -> None:
        assert plan.schedule is not None
        self.request = request = template.request
        self.how = How(plan.method)
        self.always, self.observable = template.always, template.observable
        observable = [(variable,) for variable in sorted(template.observable)]
        groups = list(dict.fromkeys([*observable, *template.indicators.values()]))
        self.first_row = dict(zip(groups, starts_of(request.network, groups).tolist()))
        self.inputs = self._ports_of(observable)  # the other indicators stay as they start
        first_free = _FIRST_INPUT + int(starts_of(request.network, groups)[-1])
        inputs = {
            slot: self._cells_left(template, scope) for slot, scope in template.indicators.items()
        }
        tables = starting_tables(template.problem, plan.schedule)
        self.wiring = wiring = wire(plan.schedule, tables, inputs, first_free)
        self.roots = _ports(wiring.root.ravel(), np.array([0, wiring.root.size]))
        self.root = int(wiring.root) if template.is_backward else -1
        self.outputs = self._outputs(template, plan.schedule.scopes[plan.schedule.root])
        self.choices = self._ports_of([(variable,) for variable in sorted(request.maximised)])
        self.choice_order = np.argsort(np.argsort(request.maximised))
        # A variable with one state left may be in no maximum. The last place is for the weight.
        first_states = [template.problem.domain(v)[0] for v in sorted(request.maximised)]
        self.first_states = np.array([*first_states, 0], float)
        self._start_afresh()

    def _start_afresh(self) -> None:
        positive = self.wiring.constants[self.wiring.constants > 0]
        self.fits_floats = bool(positive.min() >= SMALLEST and positive.max() <= LARGEST)
        self._spare_memory: list[Array] = []

    def with_tables(self, entries: Array) -> "Circuit":
        """A circuit in which the first wanted scopes hold these tables, end to end."""
        cells, twin = self.outputs[: len(entries), CELL], copy.copy(self)
        constants, logs = self.wiring.constants.copy(), self.wiring.log2_constants.copy()
        with np.errstate(divide="ignore"):
            constants[cells], logs[cells] = entries, np.log2(entries)
        twin.wiring = self.wiring._replace(constants=constants, log2_constants=logs)
        twin._start_afresh()
        return twin

    def _cells_left(self, template: Template, scope: Scope) -> Cells:
        """The indicators of the states that the problem still has."""
        shape = [self.request.network.sizes[variable] for variable in scope]
        first = self.first_row[scope] + _FIRST_INPUT
        cells = np.arange(first, first + math.prod(shape), dtype=np.uint32)
        if template.problem.domains.keys().isdisjoint(scope):
            return cells.reshape(shape)
        return cells.reshape(shape)[np.ix_(*map(template.problem.domain, scope))].squeeze()

    def _outputs(self, template: Template, root_scope: Scope) -> Ints:
        wanted, starts = self.request.wanted, self.request.starts
        if not wanted:
            return self.roots
        if not template.is_backward:
            return _ports(
                widened(template.problem, self.wiring.root, root_scope, wanted[0]), starts
            )
        return self._ports_of(wanted)

    def _ports_of(self, scopes: Sequence[Scope]) -> Ints:
        """The indicators of these scopes, end to end."""
        starts = starts_of(self.request.network, scopes)
        offsets = np.array([self.first_row[scope] for scope in scopes], np.int64) - starts[:-1]
        rows = np.arange(starts[-1]) + offsets.repeat(np.diff(starts))
        return _ports(rows + _FIRST_INPUT, starts)

    def accepts(self, observed: Mapping[int, int]) -> bool:
        return self.always <= observed.keys() <= self.observable

    def findings(self, observed: Mapping[int, int]) -> Ints:
        first_row = self.first_row
        return np.array([first_row[v,] + state for v, state in observed.items()], np.int64)

    def run(self, findings: Ints) -> tuple[Array, float]:
        """The posteriors and the total weight, which is NaN where floats will not do."""
        wiring, spare = self.wiring, self._spare_memory
        memory = spare.pop() if spare else self.new_memory()
        values = np.empty(len(self.outputs))
        total = posterior(
            wiring.segments,
            wiring.code,
            self.inputs,
            self.outputs,
            self.root,
            memory,
            findings,
            values,
        )
        spare.append(memory)
        return values, total if self.fits_floats else math.nan

    def beliefs(self, findings: Ints) -> Beliefs:
        values, total = self.run(findings)
        if total == 0:
            raise NoWeight
        if total > 0 and self.request.wanted:
            return Beliefs(self.how, values)
        if total > 0:
            scaled = ARITHMETIC.multiply(Decimal(total), ARITHMETIC.power(2, self.wiring.shift))
            return Beliefs(self.how, values[:0], Quantity(scaled))
        weights = Wide.from_log2(self.run_in_logs(findings)[0], self.wiring.shift)
        return exact_beliefs(self.how, self.request, weights.total(), weights)

    def run_in_logs(self, findings: Ints) -> tuple[Array, float]:
        """The outputs, not normalised, and the total, as log2 without the shift."""
        wiring = self.wiring
        logs, derivatives, scratch = np.zeros(self._memory_shape())
        logs[: len(wiring.log2_constants)] = wiring.log2_constants
        log_forward(wiring.segments, wiring.code, self.inputs, logs, scratch, findings, True)
        if self.root >= 0:
            log_backward(wiring.segments, wiring.code, self.root, logs, derivatives)
        outputs: Array = logs[self.outputs[:, CELL]] + derivatives[self.outputs[:, CELL]]
        return outputs, float(np.logaddexp2.reduce(logs[self.roots[:, CELL]]))

    def best(self, findings: Ints) -> Ranking | None:
        """None if the findings are impossible."""
        wiring, spare = self.wiring, self._spare_memory
        memory = spare.pop() if spare else self.new_memory()
        found = self.first_states.copy()
        total = best_state(
            wiring.segments,
            wiring.code,
            self.inputs,
            self.outputs,
            self.choices,
            memory,
            findings,
            found,
        )
        spare.append(memory)
        log2_best = found.item(-1)
        if log2_best == -math.inf:
            return None
        is_safe = total > 0 and self.fits_floats
        log2_total = math.log2(total) if is_safe else self.run_in_logs(findings)[1]
        log_p = min(0.0, (log2_best - log2_total) * math.log(2))
        return Ranking(self.how, [(found.take(self.choice_order), log_p)])

    def _memory_shape(self) -> Sequence[int]:
        blocks = self.wiring.segments[self.wiring.segments[:, ROWS] > 0]
        gathered = int((blocks[:, STOP] - blocks[:, START]).max(initial=0))
        return 3, max(self.wiring.cell_count, 2 * gathered)

    def new_memory(self) -> Array:
        memory = np.zeros(self._memory_shape())
        memory[0, : len(self.wiring.constants)] = self.wiring.constants
        memory[1, : len(self.wiring.constants)] = self.wiring.log2_constants
        return memory


def _ports(cells: Ints | Cells, starts: Ints) -> Ints:
    lengths = np.diff(starts)
    columns = [cells, starts[:-1].repeat(lengths), starts[1:].repeat(lengths)]
    return np.stack(columns, axis=1, dtype=np.int64)
