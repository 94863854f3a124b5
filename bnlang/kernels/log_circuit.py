"""Runs a circuit in logarithms to base 2: for maxima, and for sums that would underflow."""

import numpy as np

from bnlang.kernels.arrays import Cells, Flags, Floats, Ints
from bnlang.kernels.circuit import (
    CELL,
    END_CELL,
    FIRST_CELL,
    GROUP_END,
    GROUP_START,
    INNER,
    MAXIMISES,
    ROWS,
    START,
    STOP,
    fill,
    gather,
    observe,
    posterior,
)
from bnlang.kernels.jit import inlined, kernel, unsigned

_KEY_LIMIT = 1 << 62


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


@kernel
def best_state(
    segments: Ints,
    code: Cells,
    inputs: Ints,
    outputs: Ints,
    choices: Ints,
    memory: Floats,
    findings: Ints,
    result: Floats,
) -> float:
    """Fill `result` with the best state of each group of `choices`, and then with its log weight.

    Returns the total weight, as `posterior` does. `outputs` is the root alone. The second row of
    `memory` holds logarithms here.
    """
    total = posterior(segments, code, inputs, outputs, -1, memory, findings, result[-1:])
    logs, root = memory[1], outputs[0, CELL]
    log_forward(segments, code, inputs, logs, memory[2], findings, False)
    result[-1] = logs[root]
    if logs[root] == -np.inf:
        return 0.0
    reached = np.zeros(len(logs), np.bool_)
    terms = _winning_terms(segments, code, root, logs, reached)
    while _read_states(choices, reached, result):
        terms = _break_ties(terms, choices, root, reached, memory[2].view(np.int64))
    return total


@kernel
def _winning_terms(segments: Ints, code: Cells, root: int, logs: Floats, reached: Flags) -> Ints:
    """The terms that some best state uses, from the root down. Marks their cells as reached."""
    margin = 1e-12 + 1e-14 * abs(logs[root])
    reached[root] = True
    terms, count = np.empty((256, 3), np.int64), 0
    for segment in segments[::-1]:
        term = _next_reached(segment, code, reached, term_count(segment) * segment[MAXIMISES])
        while term >= 0:
            cell, left, right = term_cells(segment, code, term)
            if logs[left] + logs[right] >= logs[cell] - margin:
                if count == len(terms):
                    terms = np.concatenate((terms, terms))
                terms[count, 0], terms[count, 1], terms[count, 2] = cell, left, right
                reached[left] = reached[right] = True
                count += 1
            term = _next_reached(segment, code, reached, term)
    return terms[:count]


@inlined
def _next_reached(segment: Ints, code: Cells, reached: Flags, before: int) -> int:
    """The last term before this one whose own cell is reached, or -1."""
    term = before - 1
    if not segment[ROWS]:
        while term >= 0 and not reached[code[unsigned(segment[START] + 3 * term)]]:
            term -= 1
        return term
    entry = term // segment[INNER]
    while entry >= 0 and not reached[unsigned(segment[FIRST_CELL] + entry)]:
        entry -= 1
    return int(min(term, (entry + 1) * segment[INNER] - 1))


@kernel
def _read_states(inputs: Ints, reached: Flags, states: Floats) -> bool:
    """Write each group's reached state, if any. Returns whether some group has more than one."""
    group, count, is_tied = -1, 0, False
    for row in range(len(inputs)):
        if row == inputs[row, GROUP_START]:
            group, count = group + 1, 0
        if reached[inputs[row, CELL]]:
            states[group], count = row - inputs[row, GROUP_START], count + 1
            is_tied |= count > 1
    return is_tied


@kernel
def _break_ties(terms: Ints, inputs: Ints, root: int, reached: Flags, keys: Ints) -> Ints:
    """Keep the terms that give the first tied variables their earliest states.

    Those states are the digits of one integer key, which is minimised as the weight was maximised.
    """
    for _, left, right in terms:
        keys[left] = keys[right] = 0
    for cell, _, _ in terms:
        keys[cell] = _KEY_LIMIT
    unit, row = _KEY_LIMIT, 0
    while row < len(inputs):
        end, tied = inputs[row, GROUP_END], 0
        for member in range(row, end):
            tied += reached[inputs[member, CELL]]
        unit, digit = unit // max(tied, 1), 0
        for member in range(row, end):
            keys[inputs[member, CELL]] = digit * unit
            digit += reached[inputs[member, CELL]]
            reached[inputs[member, CELL]] = False
        row = end
    for cell, left, right in terms[::-1]:
        keys[cell] = min(keys[cell], keys[left] + keys[right])
        reached[cell] = False
    reached[root] = True
    count = 0
    for cell, left, right in terms:
        if reached[cell] and keys[left] + keys[right] == keys[cell]:
            terms[count, 0], terms[count, 1], terms[count, 2] = cell, left, right
            reached[left] = reached[right] = True
            count += 1
    return terms[:count]
