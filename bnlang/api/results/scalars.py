"""Results that are one value: a number or a truth."""

import decimal
from decimal import Decimal
from typing import Any, SupportsFloat

import numpy as np

from bnlang.api.display import Row, Sheet, format_number
from bnlang.api.results.base import Heading, Result, finite
from bnlang.diagnostics import Diagnostic
from bnlang.engines.request import How, Quantity, standard_errors
from bnlang.engines.wide import ARITHMETIC


class Number(Result):
    """A number. `log_value` is finite even where `value` is too small or large for a float."""

    __slots__ = ("_is_probability", "_quantity")
    kind = "number"

    def __init__(
        self, heading: Heading, how: How, quantity: Quantity, is_probability: bool
    ) -> None:
        self._heading = heading
        self._how = how
        self._quantity = quantity
        self._is_probability = is_probability

    @property
    def value(self) -> float:
        return float(self._quantity.value)

    @property
    def log_value(self) -> float | None:
        """The natural logarithm, or None for a negative number."""
        value = self._quantity.value
        return float(ARITHMETIC.ln(value)) if value >= 0 else None

    @property
    def stderr(self) -> float | None:
        """The standard error of a sampled result."""
        return float(_error_of(self._quantity)) if self._quantity.replicates else None

    def __float__(self) -> float:
        return self.value

    def __bool__(self) -> bool:
        return bool(self._quantity.value)

    def __lt__(self, other: SupportsFloat) -> bool:
        return self._quantity.value < _exactly(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return self._quantity.value <= _exactly(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return self._quantity.value > _exactly(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return self._quantity.value >= _exactly(other)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def _fields(self) -> dict[str, Any]:
        value, replicates, bounds = self._quantity
        fields = {"value": self.value}
        if (log_value := self.log_value) is not None:
            fields["log_value"] = log_value
        if replicates:
            fields["stderr"] = float(_error_of(self._quantity))
        if replicates and value > 0 and value.is_finite():
            fields["log_stderr"] = float(ARITHMETIC.divide(_error_of(self._quantity), value))
        fields.update(zip(("lower", "upper"), map(float, bounds or ())))
        return {name: finite(number) for name, number in fields.items()}

    def _sheet(self) -> Sheet:
        text = quantity_text(self._quantity)
        row = Row((), text, self.value if self._is_probability else None)
        return Sheet(self._title(), (), [row], self._notes())


def quantity_text(quantity: Quantity) -> str:
    value, replicates, bounds = quantity
    text = format_number(value)
    if replicates:
        text += f" ± {format_number(_error_of(quantity), 2)}"
    if bounds:
        text += f" [{format_number(bounds[0])}, {format_number(bounds[1])}]"
    return text


def _error_of(quantity: Quantity) -> Decimal:
    with decimal.localcontext(ARITHMETIC):
        scale = max(map(abs, quantity.replicates))
        if not scale or scale.is_infinite():
            return scale
        relative = np.array([float(replicate / scale) for replicate in quantity.replicates])
        return Decimal(float(standard_errors(relative))) * scale


def _exactly(number: SupportsFloat) -> Decimal:
    return number._quantity.value if isinstance(number, Number) else Decimal(float(number))


class Truth(Result):
    """Whether a claim holds. A false `assert` has a `failure` that shows both its sides."""

    __slots__ = ("failure", "is_assert", "value")
    kind = "truth"

    def __init__(
        self, heading: Heading, how: How, value: bool, is_assert: bool, failure: Diagnostic | None
    ) -> None:
        self._heading = heading
        self._how = how
        self.value = value
        self.is_assert = is_assert
        self.failure = failure

    def __bool__(self) -> bool:
        return self.value

    def __float__(self) -> float:
        return float(self.value)

    def _fields(self) -> dict[str, Any]:
        return {"value": self.value}

    def _sheet(self) -> Sheet:
        title = f"assert {self._title()}" if self.is_assert else self._title()
        return Sheet(title, (), [Row((), str(self.value).lower())], self._notes())
