"""Runs a circuit forwards for the total weight, and backwards for its derivatives.

A circuit is a sequence of segments, each of which fills its own run of cells:

- a list: `code[START:STOP]` holds triples for `value[out] += value[left] * value[right]`;
- a block: `code[START:STOP]` holds the cells of a (ROWS, INNER) and an (INNER, columns) matrix,
  and the run is their product.

The first cells are constants and indicators. `memory` has three rows: values, derivatives, and
room to gather the operands of a block.
"""

import numpy as np

from bnlang.kernels.arrays import Cells, Floats, Ints
from bnlang.kernels.jit import inlined, kernel

# The columns of the segment table. ROWS is 0 for a list.
START, STOP, FIRST_CELL, END_CELL, ROWS, INNER, MAXIMISES = range(7)
# The columns of `inputs`, which has a row for each indicator, and of `outputs`. A group is the
# run of rows of one variable's states, or of one distribution. A finding is a row of `inputs`.
CELL, GROUP_START, GROUP_END = range(3)

# No product of two values within this range leaves the range of a float.
SMALLEST, LARGEST = 1e-152, 1e150
_TINY, _HUGE = SMALLEST**2, LARGEST**2


@inlined
def observe(values: Floats, inputs: Ints, findings: Ints, off: float, on: float) -> None:
    """Set every indicator on, except those of the other states of each observed variable."""
    for row in range(len(inputs)):
        values[inputs[row, CELL]] = on
    for finding in findings:
        for row in range(inputs[finding, GROUP_START], inputs[finding, GROUP_END]):
            if row != finding:
                values[inputs[row, CELL]] = off


@kernel
def posterior(
    segments: Ints,
    code: Cells,
    inputs: Ints,
    outputs: Ints,
    root: int,
    memory: Floats,
    findings: Ints,
    result: Floats,
) -> float:
    """Fill `result` with the normalised outputs, and return the total weight.

    An output is a value times the derivative of `root` by it, or with no root (-1) just a value.
    Returns NaN if a product may have left the range of a float.
    """
    values, derivatives, scratch = memory[0], memory[1], memory[2]
    observe(values, inputs, findings, 0.0, 1.0)
    unsafe = 0
    for segment in segments:
        _forward(segment, code, values, scratch)
        unsafe += out_of_range(values[segment[FIRST_CELL] : segment[END_CELL]])
    if root >= 0:
        fill(derivatives, 0.0)
        derivatives[root] = 1
        for place in range(len(segments) - 1, -1, -1):
            segment = segments[place]
            _backward(segment, code, values, derivatives, scratch)
            unsafe += out_of_range(derivatives[segment[FIRST_CELL] : segment[END_CELL]])
    if unsafe and _loses_a_product(segments, code, values, derivatives, root >= 0):
        return np.nan
    total = 0.0
    for row in range(len(outputs)):
        cell = outputs[row, CELL]
        if row == outputs[row, GROUP_START]:
            total = 0.0
        result[row] = values[cell] * derivatives[cell] if root >= 0 else values[cell]
        total += result[row]
        if row + 1 == outputs[row, GROUP_END]:
            for member in range(outputs[row, GROUP_START], row + 1):
                result[member] /= total
    return values[root] if root >= 0 else total


@kernel
def _loses_a_product(
    segments: Ints, code: Cells, values: Floats, derivatives: Floats, is_backward: bool
) -> bool:
    """Values that are near the limits seldom meet. This slower look is at the products."""
    is_lost = False
    for s in range(len(segments)):
        start, stop = segments[s, START], segments[s, STOP]
        if not segments[s, ROWS]:
            for p in range(start, stop, 3):
                share = derivatives[code[p]] if is_backward else 0.0
                is_lost |= _loses(share, values[code[p + 1]], values[code[p + 2]])
            continue
        # In a block, the least of each operand stands for all, and so does the greatest.
        split = start + segments[s, ROWS] * segments[s, INNER]
        left, right = _extremes(values, code[start:split]), _extremes(values, code[split:stop])
        for cell in range(segments[s, FIRST_CELL], segments[s, END_CELL]):
            share = derivatives[cell] if is_backward else 0.0
            is_lost |= _loses(share, left[0], right[0]) | _loses(share, left[1], right[1])
    return is_lost


@kernel
def _loses(share: float, left: float, right: float) -> bool:
    """Whether one of the three products of a term leaves the range."""
    for first, second in ((left, right), (share, left), (share, right)):
        if first != 0 and second != 0 and not _TINY < first * second < _HUGE:
            return True
    return False


@kernel
def _extremes(values: Floats, cells: Cells) -> tuple[float, float]:
    """The least and the greatest of 1 and the values above zero."""
    least = greatest = 1.0
    for cell in cells:
        least, greatest = min(least, values[cell] or 1.0), max(greatest, values[cell])
    return least, greatest


@inlined
def out_of_range(run: Floats) -> int:
    count = 0
    for place in range(len(run)):
        count += ((run[place] < SMALLEST) & (run[place] != 0)) | (run[place] > LARGEST)
    return count


@inlined
def fill(run: Floats, value: float) -> None:
    for place in range(len(run)):  # unlike a slice assignment, this becomes vector code
        run[place] = value


@kernel
def gather(cells: Cells, values: Floats, into: Floats) -> None:
    for place in range(len(cells)):
        into[place] = values[cells[place]]


@inlined
def _forward(segment: Ints, code: Cells, values: Floats, scratch: Floats) -> None:
    cells = code[segment[START] : segment[STOP]]
    out = values[segment[FIRST_CELL] : segment[END_CELL]]
    rows, inner = segment[ROWS], segment[INNER]
    if rows:
        gather(cells, values, scratch)
        left = scratch[: rows * inner].reshape(rows, inner)
        np.dot(left, scratch[rows * inner : len(cells)].reshape(inner, -1), out.reshape(rows, -1))
    else:
        fill(out, 0.0)
        terms = cells.reshape(-1, 3)
        for term in range(len(terms)):
            values[terms[term, 0]] += values[terms[term, 1]] * values[terms[term, 2]]


@inlined
def _backward(
    segment: Ints, code: Cells, values: Floats, derivatives: Floats, scratch: Floats
) -> None:
    cells = code[segment[START] : segment[STOP]]
    rows, inner = segment[ROWS], segment[INNER]
    if rows:
        above = derivatives[segment[FIRST_CELL] : segment[END_CELL]].reshape(rows, -1)
        gather(cells, values, scratch)
        split, end = rows * inner, len(cells)
        left, right = scratch[:split].reshape(rows, inner), scratch[split:end].reshape(inner, -1)
        shares = scratch[end : 2 * end]
        np.dot(above, right.T, shares[:split].reshape(rows, inner))
        np.dot(left.T, above, shares[split:].reshape(inner, -1))
        for place in range(end):
            derivatives[cells[place]] += shares[place]
    else:
        terms = cells.reshape(-1, 3)
        for term in range(len(terms) - 1, -1, -1):
            out, first, second = terms[term, 0], terms[term, 1], terms[term, 2]
            share = derivatives[out]
            derivatives[first] += share * values[second]
            derivatives[second] += share * values[first]
