"""Turns steps into a circuit: a straight list of multiply-adds over numbered cells.

A step comes as two arrays of cell numbers, `left[batch, row, inner]` and
`right[batch, column, inner]`. Each entry of its result is the sum of the products along `inner`.
"""

from bnlang.kernels.arrays import Cells, Flags, Ints
from bnlang.kernels.jit import kernel, signed

ZERO, ONE = 0, 1  # the cells that hold these two constants


@kernel
def number_entries(
    left: Cells, right: Cells, out: Cells, is_new: Flags, table: Ints, free: int
) -> int:
    """Give each entry of `out` its cell, from `free` on, and return the next free one.

    An entry that is zero, a copy of one operand, or the same sum as an earlier entry needs no
    cell of its own. `table` is an empty hash table whose length is a power of two.
    """
    batches, rows, inner = left.shape
    columns = right.shape[1]
    for entry in range(batches * rows * columns):
        b, i, j = entry // (rows * columns), entry // columns % rows, entry % columns
        terms, copied, digest = 0, ZERO, 0
        for k in range(inner):
            x, y = signed(left[b, i, k]), signed(right[b, j, k])
            if x != ZERO and y != ZERO:
                terms += 1
                copied = y if x == ONE else x if y == ONE else ZERO
                digest = (digest ^ (x << 32 | y)) * -0x61C8864680B583EB
                digest ^= digest >> 29
        if terms == 0 or (terms == 1 and copied != ZERO):
            out[entry] = copied
            continue
        # A bucket holds an entry in its low half, and half of that entry's digest above.
        bucket = digest & (len(table) - 1)
        while table[bucket] != -1:
            twin = table[bucket] & 0xFFFFFFFF
            if table[bucket] >> 32 == digest >> 32 and _same_terms(left, right, entry, twin):
                out[entry] = out[twin]
                break
            bucket = (bucket + 1) & (len(table) - 1)
        else:
            table[bucket] = digest >> 32 << 32 | entry
            out[entry], is_new[entry] = free, True
            free += 1
    return free


@kernel
def _same_terms(left: Cells, right: Cells, first: int, second: int) -> bool:
    rows, columns, inner = left.shape[1], right.shape[1], left.shape[2]
    a, b = first // (rows * columns), second // (rows * columns)
    i, j, p, q = (
        first // columns % rows,
        first % columns,
        second // columns % rows,
        second % columns,
    )
    k = m = 0
    while True:
        while k < inner and (left[a, i, k] == ZERO or right[a, j, k] == ZERO):
            k += 1
        while m < inner and (left[b, p, m] == ZERO or right[b, q, m] == ZERO):
            m += 1
        if k == inner or m == inner:
            return k == m
        if left[a, i, k] != left[b, p, m] or right[a, j, k] != right[b, q, m]:
            return False
        k, m = k + 1, m + 1


@kernel
def survey(
    left: Cells,
    right: Cells,
    wanted: Flags,
    is_live: Flags,
    used_rows: Flags,
    used_columns: Flags,
    used_inner: Flags,
    terms: Ints,
) -> None:
    """Mark what the `wanted[batch, row, column]` entries read, and count each batch's terms."""
    batches, rows, inner = left.shape
    for b in range(batches):
        for i in range(rows):
            for j in range(right.shape[1]):
                if wanted[b, i, j]:
                    used_rows[b, i] = used_columns[b, j] = True
                    for k in range(inner):
                        x, y = left[b, i, k], right[b, j, k]
                        if x != ZERO and y != ZERO:
                            is_live[x] = is_live[y] = used_inner[b, k] = True
                            terms[b] += 1


@kernel
def list_terms(left: Cells, right: Cells, out: Cells, wanted: Flags, terms: Cells) -> None:
    """Fill `terms[:, (out, left, right)]` for the wanted entries."""
    batches, rows, inner = left.shape
    # Neighbouring terms share a cell, and would each wait for the one before. So deal them out.
    hands = 8
    place = hand = 0
    for b in range(batches):
        for i in range(rows):
            for j in range(right.shape[1]):
                if wanted[b, i, j]:
                    for k in range(inner):
                        x, y = left[b, i, k], right[b, j, k]
                        if x != ZERO and y != ZERO:
                            terms[place, 0], terms[place, 1], terms[place, 2] = out[b, i, j], x, y
                            place += hands
                            if place >= len(terms):
                                hand += 1
                                place = hand
