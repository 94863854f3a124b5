"""Runs a circuit in logarithms to base 2: for maxima, and for sums that would underflow."""

import numpy as np

from bnlang.kernels.arrays import Cells, Floats, Ints
from bnlang.kernels.circuit import (
    END_CELL,
    FIRST_CELL,
    INNER,
    MAXIMISES,
    ROWS,
    START,
    STOP,
    fill,
    gather,
    observe,
)
from bnlang.kernels.jit import inlined, kernel


@kernel
def log_forward(
    segments: Ints,
    code: Cells,
    inputs: Ints,
    logs: Floats,
    scratch: Floats,
    findings: Ints,
    sum_only: bool,
) -> None:
    observe(logs, inputs, findings, -np.inf, 0.0)
    for segment in segments:
        cells = code[segment[START] : segment[STOP]]
        out = logs[segment[FIRST_CELL] : segment[END_CELL]]
        fill(out, -np.inf)
        maximises = segment[MAXIMISES] and not sum_only
        if maximises and segment[ROWS]:
            gather(cells, logs, scratch)
            _max_block(scratch, segment[ROWS], segment[INNER], out)
        elif maximises:
            terms = cells.reshape(-1, 3)
            for term in range(len(terms)):
                best, total = logs[terms[term, 0]], logs[terms[term, 1]] + logs[terms[term, 2]]
                logs[terms[term, 0]] = total if total > best else best
        else:
            for term in range(term_count(segment)):
                cell, left, right = term_cells(segment, code, term)
                logs[cell] = np.logaddexp2(logs[cell], logs[left] + logs[right])


@kernel
def log_backward(segments: Ints, code: Cells, root: int, logs: Floats, derivatives: Floats) -> None:
    fill(derivatives, -np.inf)
    derivatives[root] = 0
    for segment in segments[::-1]:
        for term in range(term_count(segment) - 1, -1, -1):
            cell, left, right = term_cells(segment, code, term)
            derivatives[left] = np.logaddexp2(derivatives[left], derivatives[cell] + logs[right])
            derivatives[right] = np.logaddexp2(derivatives[right], derivatives[cell] + logs[left])


@inlined
def term_count(segment: Ints) -> int:
    if segment[ROWS]:
        return int((segment[END_CELL] - segment[FIRST_CELL]) * segment[INNER])
    return int((segment[STOP] - segment[START]) // 3)


@inlined
def term_cells(segment: Ints, code: Cells, term: int) -> tuple[int, int, int]:
    """The cells (out, left, right) of a term. A block's terms go entry by entry."""
    start, rows, inner = segment[START], segment[ROWS], segment[INNER]
    if not rows:
        return int(code[start + 3 * term]), code[start + 3 * term + 1], code[start + 3 * term + 2]
    columns = (segment[END_CELL] - segment[FIRST_CELL]) // rows
    entry, k = term // inner, term % inner
    left = code[start + entry // columns * inner + k]
    return (
        segment[FIRST_CELL] + entry,
        left,
        code[start + rows * inner + k * columns + entry % columns],
    )


@kernel
def _max_block(operands: Floats, rows: int, inner: int, out: Floats) -> None:
    columns = len(out) // rows
    left = operands[: rows * inner].reshape(rows, inner)
    right = operands[rows * inner : (rows + columns) * inner].reshape(inner, columns)
    result = out.reshape(rows, columns)
    for i in range(rows):
        # Four terms at a time, so that the result is read and written less often.
        for k in range(0, inner, 4):
            p, q, r = min(k + 1, inner - 1), min(k + 2, inner - 1), min(k + 3, inner - 1)
            a, b, c, d = left[i, k], left[i, p], left[i, q], left[i, r]
            for j in range(columns):
                first = _larger(a + right[k, j], b + right[p, j])
                second = _larger(c + right[q, j], d + right[r, j])
                result[i, j] = _larger(result[i, j], _larger(first, second))


@kernel
def _larger(first: float, second: float) -> float:
    return first if first > second else second
