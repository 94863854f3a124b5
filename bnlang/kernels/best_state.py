"""Finds a circuit's best state: maximises forwards, traces back, and breaks ties."""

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
    posterior,
)
from bnlang.kernels.jit import kernel, unsigned
from bnlang.kernels.log_circuit import log_forward

OUT, LEFT, RIGHT = range(3)  # the columns of a list of terms
_KEY_LIMIT = 1 << 62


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
    terms = np.empty((256 + len(logs) // 8, 3), np.uint32)
    count = _winning_terms(segments, code, root, logs, reached, terms)
    if count > len(terms):
        terms = np.empty((count, 3), np.uint32)
        _winning_terms(segments, code, root, logs, reached, terms)
    while _read_states(choices, reached, result):
        count = _break_ties(terms[:count], choices, root, reached, memory[2].view(np.int64))
    return total


@kernel
def _winning_terms(
    segments: Ints, code: Cells, root: int, logs: Floats, reached: Flags, terms: Cells
) -> int:
    """Count the terms that some best state uses, from the root down, and list as many as fit.

    Their cells are marked as reached.
    """
    margin = 1e-12 + 1e-14 * abs(logs[root])
    reached[root], count = True, 0
    for s in range(len(segments) - 1, -1, -1):
        start, first, rows = segments[s, START], segments[s, FIRST_CELL], segments[s, ROWS]
        inner, size = max(segments[s, INNER], 1), segments[s, END_CELL] - first
        # An item is an entry of a block, with all its terms, or one term of a list.
        items = (size if rows else (segments[s, STOP] - start) // 3) * segments[s, MAXIMISES]
        for item in range(items - 1, -1, -1):
            cell = unsigned(first + item) if rows else code[unsigned(start + 3 * item)]
            if not reached[cell]:
                continue
            columns = size // rows if rows else 0
            at_left = start + (item // columns * inner if rows else 3 * item + LEFT)
            at_right = start + (rows * inner + item % columns if rows else 3 * item + RIGHT)
            for k in range(inner):
                left, right = code[at_left + k], code[at_right + k * columns]
                if logs[left] + logs[right] >= logs[cell] - margin:
                    reached[left] = reached[right] = True
                    if count < len(terms):
                        terms[count, OUT], terms[count, LEFT], terms[count, RIGHT] = (
                            cell,
                            left,
                            right,
                        )
                    count += 1
    return count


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
def _break_ties(terms: Cells, inputs: Ints, root: int, reached: Flags, keys: Ints) -> int:
    """Move to the front, and count, the terms that give the first tied variables their earliest
    states.

    Those states are the digits of one integer key, which is minimised as the weight was maximised.
    """
    for t in range(len(terms)):
        keys[terms[t, LEFT]] = keys[terms[t, RIGHT]] = 0
    for t in range(len(terms)):
        keys[terms[t, OUT]] = _KEY_LIMIT
    _number_tied_states(inputs, reached, keys)
    for t in range(len(terms) - 1, -1, -1):
        cell = terms[t, OUT]
        keys[cell] = min(keys[cell], keys[terms[t, LEFT]] + keys[terms[t, RIGHT]])
        reached[cell] = False
    reached[root], count = True, 0
    for t in range(len(terms)):
        cell, left, right = terms[t, OUT], terms[t, LEFT], terms[t, RIGHT]
        if reached[cell] and keys[left] + keys[right] == keys[cell]:
            terms[count, OUT], terms[count, LEFT], terms[count, RIGHT] = cell, left, right
            reached[left] = reached[right] = True
            count += 1
    return count


@kernel
def _number_tied_states(inputs: Ints, reached: Flags, keys: Ints) -> None:
    """Give each input its digit, in the place of its variable, and forget that it was reached."""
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
