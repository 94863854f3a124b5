"""Compiles the upward steps of a schedule to a circuit, for a plan that will be used again.

Going up, each entry gets a cell, unless it is zero, a copy or a repeat. Coming down, only what
the result reads is kept, and each part of a step takes its cheaper form: a list or a dense block.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnlang.engines.exact.products import by_entry
from bnlang.engines.exact.tables import Table, run_step
from bnlang.kernels import wiring
from bnlang.kernels.arrays import Cells, Flags, Ints
from bnlang.kernels.circuit import END_CELL, MAXIMISES, ROWS, START, STOP
from bnlang.kernels.wiring import ONE, ZERO
from bnlang.network import Array
from bnlang.planner.schedule import Schedule, Step

# What a dense block costs, in terms of a list: to start, for each entry moved, for each product.
_BLOCK_START, _BLOCK_MOVE, _BLOCK_PRODUCT = 250, 0.8, 0.05


class Wiring(NamedTuple):
    """A circuit, as `kernels.circuit` describes it."""

    segments: Ints
    code: Cells
    log2_constants: Array  # of the first cells, indicators included
    constants: Array
    cell_count: int
    root: Cells  # the cells of the root slot
    shift: int  # the circuit's total weight is too small by 2**shift


class _NumberedStep(NamedTuple):
    left: Cells  # (batch, rows, inner)
    right: Cells  # (batch, columns, inner)
    out: Cells  # (batch, rows, columns)
    is_new: Flags  # whether the entry is the one that computes its cell
    maximises: bool


def wire(
    schedule: Schedule, tables: list[Table], inputs: Mapping[int, Cells], first_free: int
) -> Wiring:
    """`inputs` are the slots that vary, as cells below `first_free`. The others hold `tables`."""
    varying = set(inputs)
    steps = []
    for step in schedule.upward:
        # A maximum is never folded, since the trace back must see which state won.
        if step.left in varying or step.right in varying or step.maximises:
            varying.add(step.out)
            steps.append(step)
        else:
            tables[step.out] = run_step(step, tables[step.left], tables[step.right])
    read = [slot for step in steps for slot in (step.left, step.right)] + [schedule.root]
    fixed = {slot: tables[slot] for slot in read if slot not in varying}
    cells, constants, logs = _number_constants(fixed, first_free)
    cells.update(inputs)
    numbered, count = _number_entries(steps, cells, len(constants))
    emitter = _Emitter(count, len(constants), cells[schedule.root])
    while numbered:
        emitter.emit(numbered.pop())
    segments, code = emitter.finished()
    shift = sum(table.shift for table in fixed.values())
    root = emitter.final[cells[schedule.root]]
    return Wiring(segments, code, logs, constants, emitter.free, root, shift)


def _number_constants(
    tables: dict[int, Table], first_free: int
) -> tuple[dict[int, Cells], Array, Array]:
    """Equal numbers share a cell. Returns each table as cells, and the values and their logs."""
    distinct = {id(table.array): table for table in tables.values()}
    # A log is told from a plain number by being imaginary, so that one sort serves for both.
    in_logs = any(table.in_logs for table in distinct.values())
    flat = [_tagged(table) if in_logs else table.array.ravel() for table in distinct.values()]
    numbers, which = np.unique(np.concatenate([*flat, []]), return_inverse=True)
    cell_of = np.arange(first_free, first_free + len(numbers), dtype=np.uint32)
    cell_of[numbers == 0], cell_of[numbers == 1] = ZERO, ONE
    parts = np.split(cell_of[which], np.cumsum([len(part) for part in flat]))
    cells = {key: part.reshape(t.array.shape) for (key, t), part in zip(distinct.items(), parts)}
    numbers = np.concatenate([[0], np.ones(first_free - 1), numbers])
    with np.errstate(divide="ignore"):
        logs = np.log2(numbers.real) + numbers.imag
    values = np.where(numbers.imag == 0, numbers.real, np.exp2(logs.clip(-1000, 1000)))
    return {slot: cells[id(table.array)] for slot, table in tables.items()}, values, logs


def _tagged(table: Table) -> Array:
    flat = table.array.ravel()
    if not table.in_logs:
        return flat
    possible = flat > -np.inf
    return possible + 1j * np.where(possible, flat, 0)  # type: ignore[return-value]


def _number_entries(
    steps: list[Step], cells: dict[int, Cells], free: int
) -> tuple[list[_NumberedStep], int]:
    numbered = []
    for step in steps:
        layout = step.layout
        operands = by_entry(cells.pop(step.left), cells.pop(step.right), layout)
        left, right = (np.ascontiguousarray(operand) for operand in operands)
        shape = (layout.batch, layout.rows, layout.columns)
        out, is_new = np.empty(shape, np.uint32), np.zeros(shape, bool)
        buckets = np.full(2 << out.size.bit_length(), -1)
        free = wiring.number_entries(left, right, out.ravel(), is_new.ravel(), buckets, free)
        numbered.append(_NumberedStep(left, right, out, is_new, step.maximises))
        in_order = out.transpose(1, 2, 0) if layout.batch_last else out
        cells[step.out] = in_order.reshape(layout.out_shape)
    return numbered, free


class _Emitter:
    """Writes segments from the last step to the first, and gives live cells their final places."""

    def __init__(self, count: int, fixed: int, root: Cells) -> None:
        self.is_live = np.zeros(count, bool)
        self.is_live[root] = True
        self.final = np.zeros(count, np.uint32)  # a dead cell reads as zero
        self.final[:fixed] = np.arange(fixed)
        self.free = fixed
        self.segments: list[list[int]] = []
        self.code: list[Cells] = []

    def emit(self, step: _NumberedStep) -> None:
        left, right, out, is_new, maximises = step
        wanted = is_new & self.is_live[out]
        batches, rows, inner = left.shape
        used = [np.zeros((batches, length), bool) for length in (rows, right.shape[1], inner)]
        terms = np.zeros(batches, np.int64)
        wiring.survey(left, right, wanted, self.is_live, used[0], used[1], used[2], terms)
        if terms.max() > _BLOCK_START:
            m, n, s = (flags.sum(axis=1) for flags in used)
            moved = (m + n) * s + m * n
            block_cost = _BLOCK_START + _BLOCK_MOVE * moved + _BLOCK_PRODUCT * m * n * s
            for b in np.flatnonzero(block_cost < terms).tolist():
                self._emit_block(step, b, wanted[b], *(flags[b] for flags in used))
                wanted[b], terms[b] = False, 0
        if count := terms.sum():
            listed = np.empty((count, 3), np.uint32)
            wiring.list_terms(left, right, out, wanted, listed)
            cells = out[wanted]
            self.final[cells] = np.arange(self.free, self.free + len(cells))
            self._add_segment(listed.ravel(), len(cells), 0, 0, maximises)

    def _emit_block(
        self, step: _NumberedStep, b: int, wanted: Flags, rows: Flags, columns: Flags, inner: Flags
    ) -> None:
        left, right = step.left[b][rows][:, inner], step.right[b][columns][:, inner]
        out, wanted = step.out[b][rows][:, columns], wanted[rows][:, columns]
        if len(left) > len(right):  # long rows suit vector instructions
            left, right, out, wanted = right, left, out.T, wanted.T
        self.final[out[wanted]] = self.free + np.flatnonzero(wanted)
        cells = np.concatenate([left.ravel(), right.T.ravel()])
        self._add_segment(cells, out.size, len(left), left.shape[1], step.maximises)

    def _add_segment(self, code: Cells, size: int, rows: int, inner: int, maximises: bool) -> None:
        self.code.append(code)
        last = self.segments[-1] if self.segments else None
        if last and not rows and not last[ROWS] and last[MAXIMISES] == maximises:
            last[STOP] += len(code)
            last[END_CELL] += size
        else:
            self.segments.append(
                [0, len(code), self.free, self.free + size, rows, inner, maximises]
            )
        self.free += size

    def finished(self) -> tuple[Ints, Cells]:
        segments = np.array(self.segments[::-1], np.int64).reshape(-1, MAXIMISES + 1)
        ends = segments[:, STOP].cumsum()
        segments[:, START], segments[:, STOP] = ends - segments[:, STOP], ends
        code = np.concatenate([np.zeros(0, np.uint32), *self.code[::-1]])
        return segments, self.final[code]
