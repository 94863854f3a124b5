"""Arrays of weights whose exponents have no limit."""

import decimal
import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlang.network import Array

# Single numbers are decimals in this context, so that products of tiny probabilities survive.
ARITHMETIC = decimal.Context(
    prec=34,
    Emin=-(10**15),
    Emax=10**15,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)
_EXPONENT_OF_ZERO = -(1 << 60)


class Wide(NamedTuple):
    """`mantissa * 2**exponent`, entry by entry. Unlike logarithms, this rounds nothing."""

    mantissa: Array
    exponent: NDArray[np.int64]

    @classmethod
    def of(cls, values: Array, shift: int | NDArray[np.int64] = 0) -> "Wide":
        mantissa, exponent = np.frexp(values)
        return cls(
            mantissa, np.where(mantissa, exponent.astype(np.int64) + shift, _EXPONENT_OF_ZERO)
        )

    @classmethod
    def from_log2(cls, logs: Array, shift: int = 0) -> "Wide":
        whole = np.floor(np.where(logs > -np.inf, logs, 0))
        return cls.of(np.exp2(logs - whole), whole.astype(np.int64) + shift)

    def plus(self, other: "Wide") -> "Wide":
        top = np.maximum(self.exponent, other.exponent)
        return Wide.of(self._relative_to(top) + other._relative_to(top), top)

    def normalised(self, starts: NDArray[np.int64]) -> "Wide":
        """Each run of a flat array, from one of `starts` to the next, scaled to sum to 1."""
        lengths = np.diff(starts)
        top = np.maximum.reduceat(self.exponent, starts[:-1]).repeat(lengths)
        totals = np.add.reduceat(self._relative_to(top), starts[:-1]).repeat(lengths)
        return Wide(self.mantissa / totals, self.exponent - top)

    def total(self) -> Decimal:
        top = int(self.exponent.max())
        mantissa = Decimal(float(self._relative_to(top).sum()))
        return ARITHMETIC.multiply(mantissa, ARITHMETIC.power(2, top)) if mantissa else mantissa

    def floats(self) -> Array:
        return self._relative_to(0)

    def logs(self) -> Array:
        with np.errstate(divide="ignore"):
            floats = self.floats()
            far = np.log(self.mantissa) + self.exponent * math.log(2)
            return np.where(floats > 1e-300, np.log(floats), far)

    def _relative_to(self, exponent: int | NDArray[np.int64]) -> Array:
        shift = np.clip(self.exponent - exponent, -2000, 2000).astype(np.intc)
        scaled: Array = np.ldexp(self.mantissa, shift)
        return scaled
