"""How one step of two tables becomes one batched matrix product."""

import math
from functools import lru_cache
from typing import NamedTuple

Shape = tuple[int, ...]

# A BLAS call costs as much as this many multiplications, so smaller products go the other way:
# with the batch as the innermost axis.
_SMALL_PRODUCT = 64


class Layout(NamedTuple):
    """out[batch, rows, columns] = the sum over `inner` of left * right.

    Transposed by `left_axes`, the left table has the groups of axes (batch, rows, inner);
    the right one has (batch, inner, columns). With `batch_last`, the batch is last in all three.
    """

    left_axes: Shape
    left_groups: Shape
    right_axes: Shape
    right_groups: Shape
    out_axes: Shape  # places in the left scope followed by the right one
    out_shape: Shape
    inner_axes: Shape  # places in the left scope
    twins: tuple[tuple[int, int], ...]  # the places of each shared variable, left and right
    batch_last: bool
    batch: int
    rows: int
    inner: int
    columns: int
    products: int


@lru_cache(maxsize=1 << 14)
def layout_of(left: Shape, right: Shape, twins: Shape, summed: tuple[bool, ...]) -> Layout:
    """Right axis j is left axis twins[j], or -1 if only the right has it; summed[j] drops it.

    Axes keep the order they have in the right table, which is the larger and dearer to move.
    """
    batch = [j for j, twin in enumerate(twins) if twin >= 0 and not summed[j]]
    inner = [j for j, is_summed in enumerate(summed) if is_summed]
    columns = [j for j, twin in enumerate(twins) if twin < 0]
    rows = [i for i in range(len(left)) if i not in twins]
    b, s, n = (math.prod(right[j] for j in group) for group in (batch, inner, columns))
    m = math.prod(left[i] for i in rows)
    batch_last = m * s * n < min(b, _SMALL_PRODUCT) or (s == 1 and b > n)

    def ordered(batch: list[int], first: list[int], second: list[int]) -> Shape:
        return (*first, *second, *batch) if batch_last else (*batch, *first, *second)

    left_batch, left_inner = [twins[j] for j in batch], [twins[j] for j in inner]
    out_axes = ordered(left_batch, rows, [len(left) + j for j in columns])
    return Layout(
        left_axes=ordered(left_batch, rows, left_inner),
        left_groups=ordered([b], [m], [s]),
        right_axes=ordered(batch, inner, columns),
        right_groups=ordered([b], [s], [n]),
        out_axes=out_axes,
        out_shape=tuple((left + right)[axis] for axis in out_axes),
        inner_axes=tuple(left_inner),
        twins=tuple((twin, j) for j, twin in enumerate(twins) if twin >= 0),
        batch_last=batch_last,
        batch=b,
        rows=m,
        inner=s,
        columns=n,
        products=b * m * s * n,
    )
