"""Tables that never underflow or overflow.

Each carries bounds on its non-zero entries. They cost nothing to pass on, and only when they say
that a product might leave the range of a float is the table itself looked at: it is rescaled, or
if its entries are too far apart for any one scale, the step runs in logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlang.engines.exact.products import log_sum_of_sums, max_of_sums, sum_of_products
from bnlang.engines.wide import Wide
from bnlang.network import Array
from bnlang.planner.schedule import Step

_SMALLEST, _LARGEST = 1e-300, 1e300
_WIDEST_LINEAR = 900  # in bits: the span of a table that is worth taking out of logarithms


class Table(NamedTuple):
    """The weights are `array * 2**shift`, or where `low` is 0, `2**array * 2**shift`."""

    array: Array
    shift: int
    low: float  # no non-zero entry of `array` is smaller
    high: float

    @property
    def in_logs(self) -> bool:
        return self.low == 0

    def logs(self) -> Array:
        """To base 2, leaving out `shift`."""
        if self.in_logs:
            return self.array
        with np.errstate(divide="ignore"):
            return np.asarray(np.log2(self.array))

    def wide(self) -> Wide:
        return Wide.from_log2(self.array, self.shift) if self.in_logs else Wide.of(*self[:2])


def measured(array: Array, shift: int = 0) -> Table:
    if array.size <= 64:  # quicker than two NumPy reductions
        entries = list(filter(None, array.ravel().tolist())) or [1.0]
        return Table(array, shift, min(entries), max(entries))
    high = float(array.max()) or 1.0
    low = float(array.min()) or float(array.min(where=array != 0, initial=high))
    return Table(array, shift, low, high)


def run_step(step: Step, left: Table, right: Table) -> Table:
    layout = step.layout
    if step.maximises:
        sums = max_of_sums(left.logs(), right.logs(), layout)
        return Table(sums, left.shift + right.shift, 0, 0)
    low, high = left.low * right.low, left.high * right.high * layout.inner
    if not (low > _SMALLEST and high < _LARGEST):
        left, right = _centred(left), _centred(right)
        low, high = left.low * right.low, left.high * right.high * layout.inner
        if not (low > _SMALLEST and high < _LARGEST):
            sums = log_sum_of_sums(left.logs(), right.logs(), layout)
            return Table(sums, left.shift + right.shift, 0, 0)
    product = sum_of_products(left.array, right.array, layout)
    return Table(product, left.shift + right.shift, low, high)


def _centred(table: Table) -> Table:
    """The same weights, with entries as near to 1 as one scale can bring them."""
    if table.in_logs:
        return _out_of_logs(table)
    array, shift, low, high = measured(table.array, table.shift)
    middle = (math.frexp(low)[1] + math.frexp(high)[1]) // 2
    if abs(middle) < 32 or math.frexp(high)[1] - middle > 1000:
        return Table(array, shift, low, high)
    scaled = np.asarray(np.ldexp(array, -middle))  # exact: only exponents change
    return Table(scaled, shift + middle, math.ldexp(low, -middle), math.ldexp(high, -middle))


def _out_of_logs(table: Table) -> Table:
    high = float(table.array.max())
    if high == -math.inf:
        return measured(np.zeros(table.array.shape))
    low = float(table.array.min(where=table.array > -math.inf, initial=high))
    middle = round((low + high) / 2)
    logs = np.asarray(table.array - middle)
    if high - low > _WIDEST_LINEAR:
        return Table(logs, table.shift + middle, 0, 0)
    return measured(np.asarray(np.exp2(logs)), table.shift + middle)
