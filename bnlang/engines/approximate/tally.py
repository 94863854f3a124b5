"""What a sampler is: a pure function from a seeded unit of work to a tally of weights."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import SFC64, Generator

from bnlang.kernels.arrays import Ints
from bnlang.network import Array

GROUPS = 32
FIRST_ROUND = 16  # samples in each group, unless a sampler asks for more


class Tally(NamedTuple):
    """The weights of some samples, each divided by `exp(log_scale)`."""

    samples: int
    log_scale: float
    total: float
    squares: float
    counts: Array

    def plus(self, other: "Tally") -> "Tally":
        top = max(self.log_scale, other.log_scale)
        a, b = (math.exp(t.log_scale - top) if t.total else 0.0 for t in (self, other))
        return Tally(
            self.samples + other.samples,
            top,
            a * self.total + b * other.total,
            a * a * self.squares + b * b * other.squares,
            a * self.counts + b * other.counts,
        )

    @property
    def log_mean(self) -> float:
        """The log of the mean weight, which estimates the total."""
        return self.log_scale + math.log(self.total / self.samples) if self.total else -math.inf

    @property
    def effective(self) -> float:
        return self.total**2 / self.squares if self.total else 0.0


NO_SAMPLES = Tally(0, -math.inf, 0, 0, np.zeros(()))


def scaled_weights(log_weights: Array, founders: Ints | None = None) -> tuple[Tally, Array]:
    """The tally of these weights, without counts, and the weights on its scale.

    Particles with the same founder are not independent, and are as effective as one.
    """
    top = float(log_weights.max(initial=-np.inf))
    weights = np.exp(log_weights - max(top, -1e300))
    squares = np.square(weights if founders is None else np.bincount(founders, weights)).sum()
    return Tally(len(weights), top, float(weights.sum()), float(squares), np.zeros(())), weights


class Unit(NamedTuple):
    """One group's work in one round. It can run on any thread or machine."""

    key: tuple[int, ...]  # seeds its random numbers
    count: int  # type: ignore[assignment]
    state: Any = None  # of a chain, after its last round

    def rng(self) -> Generator:
        return Generator(SFC64(self.key))


class Sampler(Protocol):
    method: str
    chains: int  # 0 if the samples are independent
    first_round: int
    seconds_per_sample: float  # predicted

    def __call__(self, unit: Unit) -> tuple[Tally, Any]: ...


def blocks(count: int, size: int) -> list[int]:
    return [min(size, count - start) for start in range(0, count, size)]
