"""Mini-bucket elimination (Dechter and Rish, 2003): a bucket too large to multiply out is split.

The parts share their variable, and are made to agree on it in one of two ways: by loopy beliefs,
which gives a close proposal, or so that every message is an upper bound (weighted mini-buckets).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bnlang.engines.approximate.proposal import (
    Proposal,
    Site,
    conditional_site,
    inverse,
    log_product,
)
from bnlang.engines.exact.cliques import log_marginal
from bnlang.engines.problem import NoWeight, Problem
from bnlang.network import Array, Factor, Scope

_ROUNDS = 2  # more have not been seen to help
SECONDS_PER_PART, _SECONDS_PER_ENTRY = 2.5e-4, 1e-7
_FLOOR = 0.01  # the share of a loopy belief spread evenly, so that no weight can be huge


@dataclass(eq=False)
class _Part:
    """One mini-bucket. Its scope is in the order of drawing, so the bucket's variable is last."""

    scope: Scope
    factors: list[Factor]
    children: list["_Part"]
    product: Factor = field(init=False)
    message: Factor = field(init=False)
    from_above: Factor | None = None
    from_others: Array | float = 0.0  # what the bucket's other parts believe of its variable


class MiniBuckets:
    """The split of each bucket of `order` into parts, with at most `most_entries` in all."""

    def __init__(
        self, problem: Problem, factors: list[Factor], order: list[int], most_entries: float
    ) -> None:
        self.problem, self.order = problem, order
        self.log_scale = math.fsum(float(factor.table) for factor in factors if not factor.scope)
        factors = [factor for factor in factors if factor.scope]
        low, high = 0, math.ceil(2 * math.log2(max(most_entries, 2)))
        while low < high:  # the largest limit on one part, in half bits, whose total fits
            middle = (low + high + 1) // 2
            buckets = _split(factors, order, problem.sizes, 2 ** (middle / 2))
            low, high = (
                (middle, high) if self._entries(buckets) <= most_entries else (low, middle - 1)
            )
        self.buckets = _split(factors, order, problem.sizes, 2 ** (low / 2))
        self.entries = self._entries(self.buckets)
        self.is_exact = all(len(parts) == 1 for parts in self.buckets)
        count = sum(map(len, self.buckets))
        self.seconds_to_match = count * SECONDS_PER_PART + self.entries * _SECONDS_PER_ENTRY

    def _entries(self, buckets: list[list[_Part]]) -> int:
        size = self.problem.sizes.__getitem__
        return sum(math.prod(map(size, part.scope)) for parts in buckets for part in parts)

    def matched(self) -> Proposal:
        """A proposal near the posterior. It misses no possible state."""
        for _ in range(0 if self.is_exact else _ROUNDS):
            self._up_by_beliefs()
            self._down()
        self._up_by_beliefs()
        return self._proposal(frozenset())

    def bounding(self, maximised: frozenset[int] = frozenset()) -> Proposal:
        """A proposal whose weight so far is, at every site, at least that of all its completions.

        For the variables in `maximised`, which must be last in the order, the best completion.
        """
        for parts in self.buckets:
            # Hölder's inequality splits a sum into norms, one for each part. A maximum is the last.
            power = math.inf if parts[0].scope[-1] in maximised else len(parts)
            products = [self._multiply(part) for part in parts]
            if len(parts) > 1:  # shifts that cancel, and make the parts agree on their variable
                norms = np.array([_log_norm(p, p.scope[-1:], power) for p in products])
                shifts = norms.mean(axis=0) - np.where(norms > -np.inf, norms, 0)
                products = [Factor(p.scope, p.table + shift) for p, shift in zip(products, shifts)]
            for part, product in zip(parts, products):
                kept = part.scope[:-1]
                part.product, part.message = product, Factor(kept, _log_norm(product, kept, power))
        return self._proposal(maximised)

    def _multiply(self, part: _Part) -> Factor:
        inputs = [*part.factors, *(child.message for child in part.children)]
        part.product = log_product(inputs, part.scope, self.problem)
        return part.product

    def _up_by_beliefs(self) -> None:
        for parts in self.buckets:
            for part in parts:
                self._multiply(part)
            if len(parts) > 1:
                beliefs = [_floored(self._opinion(part)) for part in parts]
                whole = np.sum(beliefs, axis=0)
                for part, own in zip(parts, beliefs):
                    part.from_others = whole - own
            for part in parts:
                kept = part.scope[:-1]
                table = log_marginal(part.product.table + part.from_others, part.scope, kept)
                part.message = Factor(kept, table)

    def _opinion(self, part: _Part) -> Array:
        above = part.from_above.aligned(part.scope) if part.from_above else 0
        return log_marginal(part.product.table + above, part.scope, part.scope[-1:])

    def _down(self) -> None:
        for parts in reversed(self.buckets):
            for part in (part for part in parts if part.children):
                above = part.from_above.aligned(part.scope) if part.from_above else 0
                belief = part.product.table + (above + part.from_others)
                for child in part.children:
                    scope = child.message.scope
                    table = log_marginal(belief, part.scope, scope) + inverse(child.message).table
                    child.from_above = Factor(scope, table - max(table.max(), -1e300))

    def _proposal(self, maximised: frozenset[int]) -> Proposal:
        sites, log_scale = [], self.log_scale
        for parts in reversed(self.buckets):
            variable = parts[0].scope[-1]
            log_scale += sum(float(part.message.table) for part in parts if len(part.scope) == 1)
            if len(parts) == 1 and variable not in maximised:
                sites.append(conditional_site(parts[0].product)[0])
            else:
                corrections = [inverse(part.message) for part in parts]
                sites.append(Site(variable, [part.product for part in parts], corrections))
        if log_scale == -math.inf:
            raise NoWeight
        return Proposal(sites, log_scale)


def _log_norm(factor: Factor, kept: Scope, power: float) -> Array:
    scope, logs, _ = factor
    if power < math.inf:
        return np.asarray(log_marginal(logs * power, scope, kept) / power)
    return np.asarray(logs.max(axis=tuple(i for i, v in enumerate(scope) if v not in kept)))


def _floored(logs: Array) -> Array:
    shares = np.exp(logs - max(logs.max(), -1e300))
    floored: Array = np.log(shares + _FLOOR / len(shares))
    return floored


def _split(
    factors: Sequence[Factor], order: list[int], sizes: Mapping[int, int], limit: float
) -> list[list[_Part]]:
    """Each bucket's largest inputs go first, each into the part that it enlarges least."""
    rank = {variable: place for place, variable in enumerate(order)}
    waiting: dict[int, list[tuple[Scope, Factor | _Part]]] = {variable: [] for variable in order}
    for factor in factors:
        waiting[min(factor.scope, key=rank.__getitem__)].append((factor.scope, factor))

    def entries(scope: Scope | set[int]) -> int:
        return math.prod(map(sizes.__getitem__, scope))

    buckets = []
    for variable in order:
        groups: list[tuple[set[int], _Part]] = []
        for scope, item in sorted(waiting.pop(variable), key=lambda pair: -entries(pair[0])):
            growths = [(entries(set(scope) - held), entries(held)) for held, _ in groups]
            fits = [
                (by, i) for i, (by, size) in enumerate(growths) if by == 1 or by * size <= limit
            ]
            if not fits:
                groups.append((set(), _Part((), [], [])))
            held, part = groups[min(fits)[1] if fits else -1]
            held.update(scope)
            part.children.append(item) if isinstance(item, _Part) else part.factors.append(item)
        for held, part in groups:
            part.scope = tuple(sorted(held, key=rank.__getitem__, reverse=True))
            if len(held) > 1:
                waiting[part.scope[-2]].append((part.scope[:-1], part))
        buckets.append([part for _, part in groups])
    return buckets
