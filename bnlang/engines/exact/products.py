"""The arithmetic of one step on dense arrays: sum of products, or its twins in logarithms."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlang.engines.threads import in_parallel, shares
from bnlang.network import Array
from bnlang.planner.layout import Layout, Shape

_WORTH_THREADS = 1 << 20  # entries; starting threads takes about 0.1 ms
_BLAS_THREADS_FROM = 1 << 19  # products in one matrix, from which BLAS starts its own threads
_BLOCK = 1 << 16  # entries of a temporary that stays in the cache


def sum_of_products(left: Array, right: Array, layout: Layout) -> Array:
    left = grouped(left, layout.left_axes, layout.left_groups)
    right = grouped(right, layout.right_axes, layout.right_groups)
    if layout.products < _WORTH_THREADS:
        return _multiply(left, right, layout, None).reshape(layout.out_shape)
    axis = 2 if layout.batch_last else 0
    shape = [layout.rows, layout.columns]
    out = np.empty((*shape[:axis], layout.batch, *shape[axis:]))
    blas_has_threads = layout.inner > 1 and layout.products >= _BLAS_THREADS_FROM * layout.batch
    parts = [slice(None)] if blas_has_threads else shares(layout.batch)

    def fill(part: slice) -> None:
        index = (slice(None),) * axis + (part,)
        _multiply(left[index], right[index], layout, out[index])

    in_parallel(fill, parts)
    return out.reshape(layout.out_shape)


def _multiply(left: Array, right: Array, layout: Layout, out: Array | None) -> Array:
    product: Array
    if layout.inner == 1:
        product = np.multiply(left, right, out)
    elif layout.batch_last:
        product = np.einsum("msb,snb->mnb", left, right, out=out)
    else:
        product = np.matmul(left, right, out)
    return product


def grouped(table: NDArray[Any], axes: Shape, groups: Shape) -> NDArray[Any]:
    """The table with its axes in the order `axes`, merged into the three `groups`."""
    turned = table.transpose(axes)
    if table.size < _WORTH_THREADS:
        return turned.reshape(groups)
    try:
        return turned.reshape(groups, copy=False)
    except ValueError:
        copy = np.empty(turned.shape, table.dtype)
        in_parallel(lambda part: np.copyto(copy[part], turned[part]), shares(len(copy)))
        return copy.reshape(groups)


def by_entry(left: NDArray[Any], right: NDArray[Any], layout: Layout) -> list[NDArray[Any]]:
    """Views with the axes (batch, rows, inner) and (batch, columns, inner)."""
    left = grouped(left, layout.left_axes, layout.left_groups)
    right = grouped(right, layout.right_axes, layout.right_groups)
    if layout.batch_last:
        return [left.transpose(2, 0, 1), right.transpose(2, 1, 0)]
    return [left, right.transpose(0, 2, 1)]


def max_of_sums(left: Array, right: Array, layout: Layout) -> Array:
    """The step of max-product, on logarithms."""
    return _fold_blocks(left, right, layout, np.maximum)


def log_sum_of_sums(left: Array, right: Array, layout: Layout) -> Array:
    """The step of sum-product, on logarithms to base 2."""
    return _fold_blocks(left, right, layout, np.logaddexp2)


def _fold_blocks(left: Array, right: Array, layout: Layout, fold: np.ufunc) -> Array:
    """Adds the operands and folds the inner axis away, one cache-sized block at a time."""
    left = grouped(left, layout.left_axes, layout.left_groups)
    right = grouped(right, layout.right_axes, layout.right_groups)
    # Now (inner, *the three axes of the result), broadcasting against each other.
    if layout.batch_last:
        left, right = left.transpose(1, 0, 2)[:, :, None], right[:, None]
    else:
        left, right = left.transpose(2, 0, 1)[..., None], right.transpose(1, 0, 2)[:, :, None]
    if layout.products <= _BLOCK:
        small: Array = fold.reduce(np.add(left, right, order="C"), axis=0)
        return small.reshape(layout.out_shape)
    left, right = np.broadcast_arrays(left, right)
    out = np.empty(left.shape[1:])

    def fill(block: tuple[slice, ...]) -> None:
        part = out[block]
        stride = max(1, _BLOCK // part.size)
        for start in range(0, layout.inner, stride):
            index = (slice(start, start + stride), *block)
            sums = np.add(left[index], right[index], order="C")
            folded = sums[0] if len(sums) == 1 else fold.reduce(sums, axis=0)
            fold(part, folded, out=part) if start else np.copyto(part, folded)

    run: Callable[..., Any] = in_parallel if layout.products >= _WORTH_THREADS else map
    list(run(fill, _blocks(out.shape)))
    return out.reshape(layout.out_shape)


def _blocks(shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Cuts a three-axis array into contiguous blocks of at most `_BLOCK` entries."""
    steps = [max(1, _BLOCK // (shape[1] * shape[2])), max(1, _BLOCK // shape[2]), _BLOCK]
    for first in range(0, shape[0], steps[0]):
        for second in range(0, shape[1], steps[1]):
            for third in range(0, shape[2], steps[2]):
                yield tuple(slice(s, s + n) for s, n in zip((first, second, third), steps))
