"""Binomial, Poisson and normal distributions, cut to the states of a type.

Parameters have a last axis of length 1, which becomes the axis of the states.
"""

import math

import numpy as np

from bnlang.network import Array

_erfc = np.vectorize(math.erfc, otypes=[float])


def counts_needed(highest: int) -> int:
    """How many counts from 0 up hold all but e^-50 of a tail whose peak is at most `highest`."""
    highest = max(highest, 0)
    return highest + 10 * math.isqrt(highest + 1) + 70


def binomial(n: Array, p: Array, lowest: int, highest: int) -> Array:
    k = np.arange(counts_needed(highest))
    with np.errstate(all="ignore"):
        steps = np.log(np.maximum(n - k, 0) / (k + 1)) + np.log(p) - np.log1p(-p)
        masses = np.where(p == 1, k == n, _masses(n * np.log1p(-p), steps))
    return _cut(masses, n * p, lowest, highest)


def poisson(rate: Array, lowest: int, highest: int) -> Array:
    k = np.arange(counts_needed(highest))
    with np.errstate(divide="ignore"):
        masses = _masses(-rate, np.log(rate) - np.log(k + 1))
    return _cut(masses, rate, lowest, highest)


def _masses(first: Array, steps: Array) -> Array:
    """From the log of the mass at 0, and the log of each mass over the one before."""
    rises = np.cumsum(steps[..., :-1], axis=-1)
    masses: Array = np.exp(first + np.concatenate([np.zeros_like(rises[..., :1]), rises], axis=-1))
    return masses


def _cut(masses: Array, mean: Array, lowest: int, highest: int) -> Array:
    """The masses of `lowest..highest`, the two ends taking what lies beyond them."""
    top = max(highest, 0)
    shares = np.zeros((*masses.shape[:-1], highest - lowest + 1))
    shares[..., max(-lowest, 0) : -1] = masses[..., max(lowest, 0) : top]
    if 0 < lowest < highest:
        shares[..., 0] += masses[..., :lowest].sum(axis=-1)
    # A small tail is summed, since one minus the rest would lose its digits.
    tail = masses[..., top:].sum(axis=-1, keepdims=True)
    rest = 1 - shares.sum(axis=-1, keepdims=True)
    shares[..., -1:] = np.where((mean <= highest) & (lowest < highest), tail, rest)
    return shares


def normal(mean: Array, sd: Array, edges: Array) -> Array:
    """The mass of each bin, the two end bins taking what lies beyond them."""
    with np.errstate(over="ignore"):
        z = (np.concatenate([[-np.inf], edges[1:-1], [np.inf]]) - mean) / sd / math.sqrt(2)
    below: Array = _erfc(-z) / 2
    above: Array = _erfc(z) / 2
    # Each bin is a difference of the nearer tail, which keeps its precision far out.
    return np.where(z[..., :-1] > 0, np.abs(np.diff(above)), np.diff(below))


def lognormal(mu: Array, sigma: Array, edges: Array) -> Array:
    with np.errstate(divide="ignore"):
        return normal(mu, sigma, np.log(np.maximum(edges, 0)))
