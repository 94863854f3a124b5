"""Single numbers derived from beliefs, each with the uncertainty that follows from theirs."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from bnlang.engines.request import Beliefs, Quantity, standard_errors
from bnlang.engines.wide import ARITHMETIC
from bnlang.network import Array


def weighted_sum(beliefs: Beliefs, weights: Array, constant: float) -> Quantity:
    if beliefs.far_logs is not None and np.abs(beliefs.values * weights).sum() < 1e-290:
        total = Decimal(constant)
        for log, weight in zip(beliefs.far_logs[weights != 0], weights[weights != 0]):
            total = ARITHMETIC.fma(ARITHMETIC.exp(Decimal(log)), Decimal(weight), total)
        return Quantity(total)
    bounds = None
    if beliefs.bounds:
        ends = np.array(beliefs.bounds) * weights
        bounds = (ends.min(axis=0).sum() + constant, ends.max(axis=0).sum() + constant)
    return _derived(beliefs, lambda values: values @ weights + constant, bounds)


def probability_of(beliefs: Beliefs, allowed: Array) -> Quantity:
    """Of the event that the one variable is in a state whose weight is 1."""
    inside = allowed > 0
    if beliefs.far_logs is not None and beliefs.values[inside].sum() < 1e-290:
        log_p = np.logaddexp.reduce(beliefs.far_logs[inside])
        return Quantity(ARITHMETIC.exp(Decimal(log_p)))
    bounds = None
    if beliefs.bounds:
        lower, upper = beliefs.bounds
        least = max(lower[inside].sum(), 1 - upper[~inside].sum())
        bounds = (least, min(upper[inside].sum(), 1 - lower[~inside].sum()))
    # Dividing by the sum makes a certain event exactly 1.
    return _derived(beliefs, lambda p: p @ allowed / (p @ allowed + p @ (1 - allowed)), bounds)


def entropy_of(beliefs: Beliefs) -> Quantity:
    """In bits."""

    def terms(p: Array) -> Array:
        return p * -np.log2(np.where(p > 0, p, 1))

    bounds = None
    if beliefs.bounds:
        lower, upper = beliefs.bounds
        least = np.minimum(terms(lower), terms(upper)).sum()
        bounds = (least, terms(np.clip(1 / np.e, lower, upper)).sum())  # a term peaks at 1/e
    return _derived(beliefs, lambda values: np.abs(terms(values).sum(axis=-1)), bounds)


def log_and_error(beliefs: Beliefs) -> tuple[float, float]:
    """The log of the total, and its standard error."""
    assert beliefs.total is not None
    value, replicates, _ = beliefs.total
    relative = np.array([float(ARITHMETIC.divide(r, value)) for r in replicates] or [1.0])
    return float(ARITHMETIC.ln(value)), float(standard_errors(relative))


def _derived(
    beliefs: Beliefs, function: Callable[[Array], Array], bounds: tuple[float, float] | None
) -> Quantity:
    """`function` works along the last axis."""
    replicates = () if beliefs.replicates is None else function(beliefs.replicates).tolist()
    return Quantity(
        Decimal(float(function(beliefs.values))),
        tuple(map(Decimal, replicates)),
        bounds and (Decimal(float(bounds[0])), Decimal(float(bounds[1]))),
    )
