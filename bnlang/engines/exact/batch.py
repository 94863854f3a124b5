"""Runs one circuit on many cases at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bnlang.engines.exact.circuit import Circuit
from bnlang.engines.wide import Wide
from bnlang.kernels.arrays import Ints
from bnlang.kernels.batch import collapsed_sweeps, posteriors
from bnlang.kernels.circuit import END_CELL, FIRST_CELL, INNER, ROWS, START, STOP
from bnlang.network import Array

_CACHE_ENTRIES = 1 << 17
_MOST_LANES, _FEWEST_LANES = 128, 16
_MOST_CELLS = 60_000  # past this, one case at a time makes better use of the cache
_RESULT_ENTRIES = 1 << 18
_SECONDS_PER_TERM = 1.5e-9


class Batch:
    """A case is a column that holds a state, or -1, for each of `variables`."""

    def __init__(self, circuit: Circuit, variables: Sequence[int]) -> None:
        self.circuit = circuit
        self.first_rows = np.array([circuit.first_row[v,] for v in variables], np.int64)
        wiring = circuit.wiring
        segments, cells = wiring.segments, wiring.cell_count
        listed = int((segments[:, STOP] - segments[:, START]).sum()) // 3
        dense = int(
            ((segments[:, END_CELL] - segments[:, FIRST_CELL]) * segments[:, INNER])[
                segments[:, ROWS] > 0
            ].sum()
        )
        self.has_lanes = cells <= _MOST_CELLS and dense <= 3 * listed
        self.lanes = max(_FEWEST_LANES, min(_MOST_LANES, _CACHE_ENTRIES // cells // 8 * 8))
        self.block = max(
            self.lanes, _RESULT_ENTRIES // len(circuit.outputs) // self.lanes * self.lanes
        )
        self.seconds_per_lone_case = (
            listed + dense / 20 + len(circuit.inputs) + 100
        ) * _SECONDS_PER_TERM
        self.seconds_per_case = self.seconds_per_lone_case / (2 if self.has_lanes else 1)

    def run(self, cases: NDArray[Any]) -> tuple[Array, Array]:
        """Each case's posteriors, as a column, and its log total. An impossible case has zeros."""
        circuit, wiring, count = self.circuit, self.circuit.wiring, cases.shape[1]
        results, totals = np.empty((len(circuit.outputs), count)), np.full(count, np.nan)
        if count and self.has_lanes and circuit.fits_floats:
            memory = np.zeros((2, wiring.cell_count, min(self.lanes, count)))
            program = (wiring.segments, wiring.code, circuit.inputs, circuit.outputs, circuit.root)
            cases = np.ascontiguousarray(cases, np.int32)
            posteriors(*program, wiring.constants, memory, self.first_rows, cases, results, totals)
        with np.errstate(divide="ignore"):
            log_totals = np.log(totals)
        for case in np.flatnonzero(np.isnan(totals)):
            results[:, case], log_totals[case] = self._run_alone(cases[:, case])
        return results[: circuit.request.starts[-1]], log_totals + wiring.shift * math.log(2)

    def _run_alone(self, states: Ints) -> tuple[Array | float, float]:
        circuit, findings = self.circuit, (self.first_rows + states)[states >= 0]
        values, total = circuit.run(findings)
        if not math.isnan(total):
            return (values, math.log(total)) if total else (0.0, -math.inf)
        logs, log2_total = circuit.run_in_logs(findings)
        if log2_total == -math.inf:
            return 0.0, -math.inf
        starts = circuit.request.starts
        values = Wide.from_log2(logs).normalised(starts).floats() if starts[-1] else values
        return values, log2_total * math.log(2)

    def sweep(self, state: Ints, count: int, thin: int, rng: Generator) -> Ints:
        """`count` cases of a Gibbs chain over the variables, from `state` on."""
        circuit, wiring = self.circuit, self.circuit.wiring
        cases = np.empty((len(state), count), np.int64)
        program = (
            wiring.segments,
            wiring.code,
            circuit.inputs,
            circuit.roots,
            circuit.new_memory(),
        )
        collapsed_sweeps(*program, circuit.fits_floats, self.first_rows + state, thin, cases, rng)
        return cases
