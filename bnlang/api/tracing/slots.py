"""Runs an exact plan with every table kept, and reads those tables out."""

import itertools
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from bnlang.api.display import format_number
from bnlang.api.results.base import finite
from bnlang.api.tracing.naming import Naming
from bnlang.api.tracing.report import Step
from bnlang.engines.decision import Part
from bnlang.engines.exact.cliques import log_marginal
from bnlang.engines.exact.passes import run_slices
from bnlang.engines.exact.tables import Table
from bnlang.engines.wide import ARITHMETIC
from bnlang.network import Factor, Scope
from bnlang.planner.cost import cost_of

_MOST_ROWS = 16
_MOST_BESIDE = 6  # states


class Weights(NamedTuple):
    """`table / divisor`, with an axis for each variable of `scope`."""

    scope: Scope
    table: Table
    divisor: Decimal = Decimal(1)

    def first(self, count: int) -> list[Decimal]:
        """The first entries, with the variables in the order of their declaration."""
        array = np.asarray(self.table.array).transpose(np.argsort(self.scope).tolist())
        places = itertools.islice(itertools.product(*map(range, array.shape)), count)
        return [self._weight(float(array[place])) for place in places]

    def normalised(self) -> "Weights":
        return self._replace(divisor=self.table.wide().total() or Decimal(1))

    def _weight(self, entry: float) -> Decimal:
        number = ARITHMETIC.power(2, Decimal(entry)) if self.table.in_logs else Decimal(entry)
        number = ARITHMETIC.multiply(number, ARITHMETIC.power(2, self.table.shift))
        return ARITHMETIC.divide(number, self.divisor)


class Best(NamedTuple):
    """The answer of `mpe` or `map`."""

    states: Mapping[int, int]
    log_p: float


def contracted(factors: Sequence[Weights], *variables: int) -> Weights:
    """Their product, summed down to `variables`."""
    scope = tuple(dict.fromkeys(member for factor in factors for member in factor.scope))
    kept = tuple(member for member in scope if member in variables)
    logs = sum(Factor(f.scope, f.table.logs()).aligned(scope) for f in factors)
    summed = log_marginal(np.asarray(logs) * math.log(2), scope, kept) / math.log(2)
    divisor = Decimal(1)
    for factor in factors:
        divisor = ARITHMETIC.multiply(divisor, factor.divisor)
    return Weights(kept, Table(summed, sum(f.table.shift for f in factors), 0, 0), divisor)


def can_keep_all(part: Part, most_bytes: int) -> bool:
    schedule = part.plan.schedule
    return schedule is not None and cost_of(schedule, keep_all=True).peak_bytes <= most_bytes


class Slots:
    """The tables of one part's run; of a sliced plan, those of its first slice."""

    def __init__(self, part: Part, whole: Naming, with_numbers: bool, best: Best | None) -> None:
        assert part.plan.schedule is not None
        self.plan, self.schedule, self.clusters = part.plan, part.plan.schedule, part.plan.clusters
        self.has_numbers, self.best = with_numbers, best
        self._tables = next(run_slices(part.problem, part.plan, True))[1] if with_numbers else []
        self.naming = whole
        if part.plan.sliced:
            self.naming = Naming(
                part.request, part.problem.fixed(dict.fromkeys(part.plan.sliced, 0))
            )
        self.root = len(self.clusters) - 1
        self.parents: dict[int, int] = {}
        self._tops: dict[int, int] = {}  # the child of the root that each cluster is under
        for place in reversed(range(len(self.clusters))):
            for child in self.clusters[place].children:
                self.parents[child] = place
                self._tops[child] = self._tops.get(place, child)

    def at(self, slot: int) -> Weights | None:
        return Weights(self.schedule.scopes[slot], self._tables[slot]) if self.has_numbers else None

    def upward(self, cluster: int) -> Weights | None:
        return self.at(self.schedule.messages[cluster])

    def is_sent_down(self, cluster: int) -> bool:
        has_message = self.schedule.messages[cluster] in self.schedule.derivatives
        return has_message and bool(self.clusters[cluster].sepset)

    def downward(self, cluster: int) -> Weights | None:
        """The derivative by a cluster's message, less the weight of the unconnected parts."""
        derivatives, messages = self.schedule.derivatives, self.schedule.messages
        own, others = (self.at(derivatives[messages[c]]) for c in (cluster, self._tops[cluster]))
        if own is None or others is None or others.scope:
            return own
        return own._replace(divisor=others.first(1)[0] or Decimal(1))

    def step(
        self,
        kind: str,
        text: str,
        weights: Weights | None,
        facts: Mapping[str, Any] | None = None,
        beside: bool = False,
    ) -> Step:
        """With `beside`, a short table of one variable goes on the same line as its text."""
        data = dict(facts or {})
        if weights is None:
            return Step(kind, text, data)
        scope = sorted(weights.scope)
        names, values = self.naming.names(scope), weights.first(_MOST_ROWS)
        rows = list(zip(itertools.product(*map(self.naming.states, scope)), values))
        left_out = weights.table.array.size - len(rows)
        listing = [{"states": list(states), **as_data(value)} for states, value in rows]
        data |= {"variables": names, "rows": listing, "rows_left_out": left_out}
        if not scope:
            return Step(kind, f"{text} = {format_number(values[0])}", data)
        if beside and len(scope) == 1 and len(rows) <= _MOST_BESIDE:
            return Step(kind, text, data, ", ".join(f"{s}: {format_number(v)}" for (s,), v in rows))
        grid = [(*names, ""), *((*states, format_number(value)) for states, value in rows)]
        return Step(kind, text, data, grid=grid, rows_left_out=left_out)


def as_data(value: Decimal) -> dict[str, float | None]:
    """The logarithm holds a weight that is too small or too large for a float."""
    return {"value": finite(float(value)), "log_value": finite(float(ARITHMETIC.ln(value)))}
