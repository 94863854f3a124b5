"""A query's plan, as people and programs read it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bnlang.api.display import Row, Sheet, as_html, as_text
from bnlang.api.prepared import PreparedQuery
from bnlang.diagnostics import Error, counted, listed
from bnlang.diagnostics.wording import byte_size, duration, magnitude
from bnlang.engines.approximate.choice import approximate_bytes, choose, sample_sizes
from bnlang.engines.decision import Decision
from bnlang.engines.job import Observed
from bnlang.network import Network, Scope
from bnlang.network.questions import Independence
from bnlang.planner.cost import Cost
from bnlang.planner.options import EXACT_METHODS, Options

_CLIQUES_SHOWN = 8


@dataclass(frozen=True, repr=False)
class Plan:
    """How a query would be answered, worked out from sizes alone.

    Of a query with several questions, this is the plan of the hardest.
    """

    query: str
    method: str
    reason: str
    exact: bool = True
    treewidth: int = 0  # of the order found
    table_entries: int = 0  # summed over the maximal cliques
    peak_bytes: int = 0
    seconds: float = 0.0
    cliques: tuple[tuple[str, ...], ...] = ()  # largest first
    sliced: tuple[str, ...] = ()
    slices: int = 1
    notes: tuple[str, ...] = ()
    sample_sizes: Mapping[str, int] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The plan as `bnlang explain --json` gives it."""
        lists = {"cliques": list(map(list, self.cliques)), "sliced": list(self.sliced)}
        fields = vars(self) | lists | {"notes": list(self.notes)}
        del fields["sample_sizes"]
        return {**fields, **self.sample_sizes}

    def __repr__(self) -> str:
        return as_text(self._sheet())

    def _repr_html_(self) -> str:
        return as_html(self._sheet())

    def _sheet(self) -> Sheet:
        lines = [("method", f"{self.method} ({'exact' if self.exact else 'an estimate'})")]
        lines.append(("reason", self.reason))
        if self.cliques:
            cost = f"about {duration(self.seconds)} and {byte_size(self.peak_bytes)}"
            cliques = counted(len(self.cliques), "clique")
            lines.append(("treewidth", str(self.treewidth)))
            lines.append(("tables", f"{magnitude(self.table_entries)} entries in {cliques}"))
            lines.append(("cost", cost if self.exact else f"at most {duration(self.seconds)}"))
        if self.slices > 1:
            lines.append(("slices", f"{self.slices:,}, over {listed(self.sliced) or 'a gate'}"))
        shown = [listed(clique) for clique in self.cliques[:_CLIQUES_SHOWN]] * self.exact
        if self.exact and len(self.cliques) > _CLIQUES_SHOWN:
            shown.append(f"... and {len(self.cliques) - _CLIQUES_SHOWN:,} more, none larger")
        lines += [("" if place else "cliques", text) for place, text in enumerate(shown)]
        lines += [("note", note) for note in self.notes]
        return Sheet(self.query, (), [Row((label,), text) for label, text in lines], [])


def explain(prepared: PreparedQuery, observed: Observed) -> Plan:
    text, decisions = prepared.query.text, []
    for ask in prepared.asks:
        try:
            decisions += prepared.responders[id(ask)].decisions(observed)
        except Error as error:
            raise error.at(ask.span or prepared.query.span) from None
    if decisions:
        hardest = max(decisions, key=lambda d: (not d.is_exact, d.widest.plan.table_entries))
        return _described(text, hardest, prepared.options)
    if any(isinstance(ask.question, Independence) for ask in prepared.asks):
        return Plan(text, "d_separation", "independence is read from the graph alone")
    return Plan(text, "arithmetic", "no table has to be summed for this")


def _described(text: str, decision: Decision, options: Options) -> Plan:
    plan, network = decision.widest.plan, decision.request.network
    method, reason, cost = plan.method, _reason(decision, options), decision.cost
    sizes: dict[str, int] = {}
    notes: list[str] = []
    if not decision.is_exact:
        if options.method in ("exact", *EXACT_METHODS):
            raise decision.refusal()
        method, reason = choose(decision, options)
        cost = Cost(decision.budget.seconds, approximate_bytes(decision, method))
        if method in ("forward", "rejection"):
            sizes, notes = sample_sizes(options)
    size = decision.widest.problem.sizes.__getitem__
    largest = sorted(plan.cliques, key=lambda clique: -math.prod(map(size, clique)))
    cliques = dict.fromkeys(filter(None, (_names(network, clique) for clique in largest)))
    return Plan(
        text,
        method,
        reason,
        decision.is_exact,
        plan.treewidth,
        plan.table_entries,
        cost.peak_bytes,
        cost.seconds,
        tuple(cliques),
        _names(network, plan.sliced),
        plan.slices,
        tuple(notes),
        sizes,
    )


def _reason(decision: Decision, options: Options) -> str:
    plan, network = decision.widest.plan, decision.request.network
    left = len({v for part in decision.parts for v in _names(network, tuple(part.problem.sizes))})
    pruned = f"pruning leaves {left:,} of {counted(len(network.visible), 'variable')}"
    if options.method in EXACT_METHODS:
        return f"it was asked for by name; {pruned}"
    if len(decision.parts) > 1:
        return f"the marginals do not fit all at once, but do in {len(decision.parts):,} groups"
    if plan.method == "polytree":
        return f"{pruned}, and no loop, so one message each way along each arc is enough"
    fit = "fit the budget one slice at a time" if plan.sliced else "fit the budget"
    return f"{pruned}, with loops among them, and the tables of their cliques {fit}"


def _names(network: Network, scope: Scope) -> tuple[str, ...]:
    variables = (network.variables[variable] for variable in sorted(scope))
    return tuple(variable.name for variable in variables if not variable.is_helper)
