"""The options of a query, checked in one place for `with`, the command line and Python."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from bnlang.diagnostics import Error, nearest, suggest
from bnlang.network import Network

EXACT_METHODS = ("polytree", "junction_tree", "elimination", "enumeration")
APPROXIMATE_METHODS = (
    "forward",
    "rejection",
    "likelihood_weighting",
    "importance",
    "gibbs",
    "collapsed_weighting",
    "collapsed_gibbs",
    "search",
    "loopy",
)
METHODS = ("auto", "exact", *EXACT_METHODS, *APPROXIMATE_METHODS)

_MEMORY = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([kmgt])(i?)b?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    """How to answer a query. None leaves the choice to an outer setting, or to the default."""

    method: str | None = None
    samples: int | None = None
    tolerance: float | None = None
    time: float | None = None  # seconds
    memory: int | None = None  # bytes
    seed: int | None = None
    top: int | None = None
    chains: int | None = None
    burn_in: int | None = None
    thin: int | None = None
    sampled: float | None = None  # the share of the variables that a collapsed sampler draws
    proposal: Network | None = None
    damping: float | None = None
    iterations: int | None = None
    confidence: float | None = None  # of the sample sizes that a plan gives
    smallest: float | None = None  # the probability that a relative error is to hold down to
    questions: int | None = (
        None  # in the query, whose estimates share its time; users cannot set it
    )

    @classmethod
    def checked(cls, **settings: object) -> "Options":
        """Options from a user's own values."""
        given = {name: value for name, value in settings.items() if value is not None}
        return cls(**{name: check_option(name, value) for name, value in given.items()})

    def over(self, outer: "Options") -> "Options":
        """These options, with the gaps filled from `outer`."""
        return replace(outer, **{k: v for k, v in vars(self).items() if v is not None})


def check_option(name: str, value: object) -> Any:
    """The value as `Options` holds it, or an error (without a place) that says what fits."""
    if name not in _CHECKS:
        raise Error(f"there is no option {name}", hint=suggest(name, list(_CHECKS), "options"))
    return _CHECKS[name](name, value)


def _method(name: str, value: object) -> str:
    if isinstance(value, str) and value in METHODS:
        return value
    match = nearest(str(value), METHODS)
    choices = f"the methods are {', '.join(METHODS[:-1])} and {METHODS[-1]}"
    raise Error(f"there is no {name} {value}", hint=f"did you mean {match}?" if match else choices)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and -1e300 < value < 1e300  # type: ignore[operator]


def _whole_number(least: int, most: int) -> Callable[[str, Any], int]:
    def check(name: str, value: Any) -> int:
        if _is_number(value) and value == int(value) and least <= value <= most:
            return int(value)
        raise Error(f"{name} must be a whole number from {least} to {most:,}, not {value}")

    return check


def _share(least: float, most: float) -> Callable[[str, Any], float]:
    def check(name: str, value: Any) -> float:
        if _is_number(value) and least <= value <= most:
            return float(value)
        raise Error(f"{name} must be a number from {least} to {most}, not {value}")

    return check


def _network(name: str, value: Any) -> Network:
    if isinstance(value, Network):
        return value
    raise Error(f"{name} must be a model", hint="give it from Python: model.query(..., proposal=m)")


def _positive_number(name: str, value: Any) -> float:
    if _is_number(value) and value > 0:
        return float(value)
    raise Error(f"{name} must be a number above 0, not {value}")


def _bytes(name: str, value: Any) -> int:
    if isinstance(value, str) and (match := _MEMORY.fullmatch(value)):
        amount, prefix, binary = match.groups()
        value = float(amount) * (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1)
    if _is_number(value) and value >= 1000:
        return int(value)
    raise Error(f"{name} must be a size of 1KB or more, not {value}", hint='write it like "2GB"')


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "method": _method,
    "samples": _whole_number(1, 10**15),
    "tolerance": _positive_number,
    "time": _positive_number,
    "memory": _bytes,
    "seed": _whole_number(0, 2**64 - 1),
    "top": _whole_number(1, 1_000_000),
    "chains": _whole_number(2, 1024),
    "burn_in": _whole_number(0, 10**9),
    "thin": _whole_number(1, 10**6),
    "sampled": _share(0, 1),
    "proposal": _network,
    "damping": _share(0, 0.99),
    "iterations": _whole_number(1, 10**9),
    "confidence": _share(0.5, 0.999999999),
    "smallest": _share(1e-100, 1),
}
