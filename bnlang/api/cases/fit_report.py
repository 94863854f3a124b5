"""What a fit says about itself."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from bnlang.api.display import Row, Sheet, as_html, as_text
from bnlang.diagnostics import counted, listed
from bnlang.engines.learning.em import Fit, Group
from bnlang.network import Array, Network

FEW_CASES = 5
_MOST_LISTED, _MOST_SHOWN = 1000, 12


class ThinRow(NamedTuple):
    """A row of a table that rests on few cases."""

    variable: str
    parents: dict[str, str]
    cases: float


@dataclass(frozen=True, repr=False)
class FitReport:
    method: str  # "counts" or "em"
    cases: int
    cases_with_gaps: int
    log_likelihood: float
    converged: bool
    iterations: int
    restarts: int
    history: tuple[float, ...]  # the log-likelihood plus the log prior, which never falls
    thin_row_count: int
    thin_rows: tuple[ThinRow, ...]  # the thinnest first
    unchanged: tuple[str, ...]  # the variables whose tables were not learnt

    @classmethod
    def of(cls, fit: Fit, thin: tuple[int, list[ThinRow]], unchanged: list[str]) -> "FitReport":
        return cls(
            "em" if fit.gappy else "counts",
            fit.cases,
            fit.gappy,
            fit.log_likelihood,
            fit.converged,
            len(fit.history) - 1,
            fit.restarts,
            tuple(fit.history),
            thin[0],
            tuple(thin[1]),
            tuple(unchanged),
        )

    def to_dict(self) -> dict[str, Any]:
        rows = [row._asdict() for row in self.thin_rows]
        lists = {"history": list(self.history), "unchanged": list(self.unchanged)}
        return asdict(self) | lists | {"thin_rows": rows}

    def __repr__(self) -> str:
        return as_text(self._sheet())

    def _repr_html_(self) -> str:
        return as_html(self._sheet())

    def _sheet(self) -> Sheet:
        lines = [("cases", f"{self.cases:,}, of which {self.cases_with_gaps:,} have gaps")]
        lines.append(("log-likelihood", f"{self.log_likelihood:,.3f}"))
        if self.method == "em":
            outcome = "converged" if self.converged else "did NOT converge"
            starts = f", from the best of {counted(self.restarts, 'random start')}" * bool(
                self.restarts
            )
            lines.append(("EM", f"{outcome} in {counted(self.iterations, 'iteration')}{starts}"))
        if self.unchanged:
            lines.append(("left as written", listed(self.unchanged)))
        lines.append(("thin rows", f"{self.thin_row_count:,} rest on fewer than {FEW_CASES} cases"))
        for variable, parents, cases in self.thin_rows[:_MOST_SHOWN]:
            given = ", ".join(f"{name} = {state}" for name, state in parents.items())
            lines.append(("", f"{variable}{' | ' * bool(given)}{given}: {cases:.2g}"))
        if self.thin_row_count > _MOST_SHOWN:
            lines.append(("", f"... and {self.thin_row_count - _MOST_SHOWN:,} more"))
        title = "fitted by EM" if self.method == "em" else "fitted by counting"
        return Sheet(title, (), [Row((label,), text) for label, text in lines], [])


def thin_rows(
    network: Network, groups: list[Group], counts: list[Array]
) -> tuple[int, list[ThinRow]]:
    """How many rows rest on few cases, and the thinnest of them."""
    rows, total = [], 0
    for group, table in zip(groups, counts):
        *parents, variable = (
            network.variables[v] for v in network.conditionals[group.variables[0]].scope
        )
        cases = table.sum(axis=-1)
        total += (thin := int((cases < FEW_CASES).sum()))
        for entry in np.argsort(cases, axis=None, kind="stable")[: min(thin, _MOST_LISTED)]:
            states = np.unravel_index(entry, cases.shape)
            given = {parent.name: parent.states[state] for parent, state in zip(parents, states)}
            rows.append(ThinRow(variable.name, given, float(cases[states])))
    return total, sorted(rows, key=lambda row: row.cases)[:_MOST_LISTED]
