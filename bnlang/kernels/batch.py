"""Runs a circuit on many cases at once. They are the innermost axis, so a term is vector code."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bnlang.kernels.arrays import Cells, Floats, Ints
from bnlang.kernels.circuit import CELL, GROUP_END, GROUP_START, out_of_range, posterior
from bnlang.kernels.jit import kernel
from bnlang.kernels.log_circuit import log_forward, term_cells, term_count
from bnlang.kernels.sampling import accumulate


@kernel
def posteriors(
    segments: Ints,
    code: Cells,
    inputs: Ints,
    outputs: Ints,
    root: int,
    constants: Floats,
    memory: Floats,
    first_rows: Ints,
    cases: NDArray[np.int32],
    results: Floats,
    totals: Floats,
) -> None:
    """As `circuit.posterior`, for each column of `cases`, into that column of `results`.

    `cases[i]` is the state, or -1, of the variable whose inputs start at `first_rows[i]`.
    `memory` is (values and derivatives, cells, lanes), and `constants` includes the inputs.
    """
    values, derivatives, lanes = memory[0], memory[1], memory.shape[2]
    for cell in range(len(constants)):
        values[cell] = constants[cell]
    for start in range(0, len(totals), lanes):
        used = min(lanes, len(totals) - start)
        for variable, first in enumerate(first_rows):
            states = cases[variable, start : start + used]
            for row in range(first, inputs[first, GROUP_END]):
                cell = inputs[row, CELL]
                for lane in range(used):
                    values[cell, lane] = (states[lane] < 0) | (states[lane] == row - first)
        is_unsafe = _forward(segments, code, values, len(constants))
        if root >= 0:
            is_unsafe |= _backward(segments, code, root, values, derivatives, len(constants))
        for row in range(len(outputs)):
            cell, result = outputs[row, CELL], results[row, start : start + used]
            for lane in range(used):
                result[lane] = values[cell, lane] * (derivatives[cell, lane] if root >= 0 else 1)
        _normalise(outputs, results, start, totals[start : start + used])
        for lane in range(used):
            total = values[root, lane] if root >= 0 else totals[start + lane]
            totals[start + lane] = np.nan if is_unsafe else total


@kernel
def _forward(segments: Ints, code: Cells, values: Floats, fixed: int) -> bool:
    computed = values[fixed:].ravel()
    for place in range(len(computed)):
        computed[place] = 0
    for segment in segments:
        for term in range(term_count(segment)):
            out, left, right = term_cells(segment, code, term)
            for lane in range(values.shape[1]):
                values[out, lane] += values[left, lane] * values[right, lane]
    return out_of_range(computed) > 0


@kernel
def _backward(
    segments: Ints, code: Cells, root: int, values: Floats, derivatives: Floats, fixed: int
) -> bool:
    flat = derivatives.ravel()
    for place in range(len(flat)):
        flat[place] = 0
    derivatives[root] = 1
    for segment in segments[::-1]:
        for term in range(term_count(segment) - 1, -1, -1):
            out, left, right = term_cells(segment, code, term)
            for lane in range(values.shape[1]):
                derivatives[left, lane] += derivatives[out, lane] * values[right, lane]
            for lane in range(values.shape[1]):
                derivatives[right, lane] += derivatives[out, lane] * values[left, lane]
    return out_of_range(derivatives[fixed:].ravel()) > 0


@kernel
def _normalise(outputs: Ints, results: Floats, start: int, sums: Floats) -> None:
    """Scale each group of rows to sum to 1 in the columns from `start`. `sums` keeps the last."""
    for row in range(len(outputs)):
        is_first = row == outputs[row, GROUP_START]
        result = results[row, start : start + len(sums)]
        for lane in range(len(sums)):
            sums[lane] = result[lane] + (0 if is_first else sums[lane])
        if row + 1 == outputs[row, GROUP_END]:
            for member in range(outputs[row, GROUP_START], row + 1):
                result = results[member, start : start + len(sums)]
                for lane in range(len(sums)):
                    result[lane] = result[lane] / sums[lane] if sums[lane] else 0


@kernel
def collapsed_sweeps(
    segments: Ints,
    code: Cells,
    inputs: Ints,
    roots: Ints,
    memory: Floats,
    fits_floats: bool,
    findings: Ints,
    thin: int,
    kept: Ints,
    rng: Generator,
) -> None:
    """Gibbs sweeps over `findings`, with all else summed out. Fills each column of `kept`.

    `roots` are the outputs that sum to the total. The second row of `memory` holds logarithms.
    """
    spare = np.empty(len(roots))
    for sweep in range(kept.shape[1] * thin):
        for variable in range(len(findings)):
            first, end = (
                inputs[findings[variable], GROUP_START],
                inputs[findings[variable], GROUP_END],
            )
            logs = np.empty(end - first)
            for row in range(first, end):
                findings[variable] = row
                total = posterior(segments, code, inputs, roots, -1, memory, findings, spare)
                logs[row - first] = np.log(total)
                if np.isnan(total) or not fits_floats:
                    log_forward(segments, code, inputs, memory[1], memory[2], findings, True)
                    logs[row - first] = -np.inf
                    for root in roots[:, CELL]:
                        logs[row - first] = np.logaddexp(
                            logs[row - first], memory[1, root] * np.log(2)
                        )
            accumulate(logs, 0, len(logs))
            state = (logs <= rng.random()).sum()
            findings[variable], kept[variable, sweep // thin] = first + state, state
