"""The counts that cases give each family, or are expected to give where they have gaps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.decision import Planner
from bnlang.engines.exact.batch import Batch
from bnlang.engines.exact.template import template_of
from bnlang.engines.request import Request
from bnlang.engines.reuse import compile_circuit
from bnlang.network import Array, Factor, Network, NetworkBuilder, Scope
from bnlang.planner.options import Options

Codes = NDArray[np.signedinteger]  # (variables, cases): a state, or -1 for a gap


class Summary(NamedTuple):
    """What the cases say before any table is known."""

    cases: int
    seen: list[Array]  # for each family asked for: the counts of the cases that show all of it
    complete: list[Array]  # and of the cases that need no inference
    gappy: int  # how many do need it
    has_gaps: NDArray[np.bool_]  # for each variable
    is_shown: NDArray[np.bool_]  # in some case


class Cases:
    """Some cases, with a row of `codes` for every variable of the network."""

    def __init__(self, codes: Codes, first_row: int) -> None:
        self.codes, self.first_row = codes, first_row
        self.is_gappy = (codes < 0).any(axis=0)

    def summary(self, families: Sequence[Scope], sizes: Sequence[int]) -> Summary:
        seen: list[Array] = []
        complete: list[Array] = []
        for family in families:
            shape = [sizes[variable] for variable in family]
            codes = self.codes[list(family)]
            is_whole = (codes >= 0).all(axis=0)
            entries = np.ravel_multi_index(tuple(codes.clip(0)), shape)
            for counts, chosen in ((seen, is_whole), (complete, ~self.is_gappy)):
                counts.append(
                    np.bincount(entries[chosen], minlength=math.prod(shape))
                    .reshape(shape)
                    .astype(float)
                )
        has_gaps = np.asarray(self.codes.min(axis=1, initial=0) < 0)
        is_shown = np.asarray(self.codes.max(axis=1, initial=-1) >= 0)
        return Summary(
            self.codes.shape[1], seen, complete, int(self.is_gappy.sum()), has_gaps, is_shown
        )

    def first_impossible(self, factors: Sequence[Factor]) -> int | None:
        """The row of the first complete case at which one of `factors` is zero."""
        is_zero = np.zeros_like(self.is_gappy)
        for scope, table, _ in factors:
            is_zero |= table[tuple(self.codes[list(scope)])] == 0
        rows = np.flatnonzero(is_zero & ~self.is_gappy)
        return self.first_row + int(rows[0]) if len(rows) else None


class Expected(NamedTuple):
    counts: Array  # of the learnt families, end to end
    log_likelihood: float
    impossible_row: int | None  # the first, if there is one


class Expectation:
    """The E step. The learnt tables are inputs of one circuit, and their derivatives the counts."""

    def __init__(
        self, network: Network, learnt: Sequence[int], has_gaps: NDArray[np.bool_], options: Options
    ) -> None:
        # A one-state parent tells the table of a root apart from that variable's indicators.
        builder = NetworkBuilder(network)
        marker = builder.add_helper(("",))
        builder.set_table(marker, (), np.ones(1))
        for variable in learnt:
            scope, table, _ = network.conditionals[variable]
            builder.set_table(variable, (marker, *scope[:-1]), np.ones((1, *table.shape)))
        marked = builder.build()
        wanted = (*(marked.conditionals[variable].scope for variable in learnt), (marker,))
        self.variables = list(network.visible)
        always = frozenset(variable for variable in self.variables if not has_gaps[variable])
        request = Request(marked, (), wanted, also_total=True)
        template = template_of(request, always, frozenset(self.variables) - always, learnt)
        circuit = compile_circuit(template, options, Planner())
        if circuit is None:
            raise BudgetExceeded(
                "the variables with gaps are too entangled for exact inference, which EM needs",
                hint="raise memory, or fill more columns in whole",
            )
        self.circuit = circuit

    def __call__(self, unit: tuple[Cases, Array]) -> Expected:
        """For the cases with gaps, under the learnt tables end to end."""
        cases, tables = unit
        batch = Batch(self.circuit.with_tables(tables), self.variables)
        counts, log_likelihood = np.zeros(len(tables)), 0.0
        gappy = np.flatnonzero(cases.is_gappy)
        for start in range(0, len(gappy), batch.block):
            some = gappy[start : start + batch.block]
            posteriors, logs = batch.run(cases.codes.take(some, axis=1)[self.variables])
            if logs.min() == -np.inf:
                return Expected(counts, -math.inf, cases.first_row + int(some[logs.argmin()]))
            counts += posteriors[:-1].sum(axis=1)
            log_likelihood += float(logs.sum())
        return Expected(counts, log_likelihood, None)
