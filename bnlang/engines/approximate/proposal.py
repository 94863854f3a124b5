"""A way to draw variables one after another, and to weigh what was drawn.

Every table here holds natural logarithms.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.engines.exact.cliques import log_marginal
from bnlang.engines.problem import Problem
from bnlang.engines.request import Request
from bnlang.network import Factor, Scope
from bnlang.network.graph import ancestors


class Site(NamedTuple):
    """A state's weight is the product of `tables`, whose last axis is `variable`.

    `corrections` depend on this variable and earlier ones, and go into the particle's weight.
    A lone table is normalised.
    """

    variable: int
    tables: list[Factor]
    corrections: list[Factor]


class Proposal(NamedTuple):
    """The problem's product is `exp(log_scale)` times every site's tables and corrections."""

    sites: list[Site]
    log_scale: float = 0.0


def in_logs(factors: Iterable[Factor]) -> list[Factor]:
    """Factors that shared a table still do."""
    factors = list(factors)
    with np.errstate(divide="ignore"):
        logs = {
            key: np.asarray(np.log(t)) for key, t in {id(f.table): f.table for f in factors}.items()
        }
    return [factor._replace(table=logs[id(factor.table)]) for factor in factors]


def log_product(factors: Iterable[Factor], scope: Scope, problem: Problem) -> Factor:
    table = np.zeros([problem.sizes[variable] for variable in scope])
    for factor in factors:
        table += factor.aligned(scope)
    return Factor(scope, table)


def inverse(factor: Factor) -> Factor:
    """Where the factor is zero the particle is dead already, so any value will do."""
    return Factor(factor.scope, np.where(factor.table > -np.inf, -factor.table, 0))


def conditional_site(factor: Factor) -> tuple[Site, Factor]:
    """The site that draws the factor's last variable, and the sum of each of its rows."""
    scope = factor.scope
    sums = Factor(scope[:-1], log_marginal(factor.table, scope, scope[:-1]))
    normalised = Factor(scope, factor.table + inverse(sums).table[..., None])
    return Site(scope[-1], [normalised], []), sums


def with_weights(sites: list[Site], weights: Sequence[Factor]) -> Proposal:
    """Each weight becomes a correction of the last site that it depends on."""
    place = {site.variable: index for index, site in enumerate(sites)}
    log_scale = 0.0
    for weight in weights:
        if not weight.scope:
            log_scale += float(weight.table)
        elif np.abs(weight.table).max() > 1e-14:
            sites[max(map(place.__getitem__, weight.scope))].corrections.append(weight)
    return Proposal(sites, log_scale)


def from_the_prior(factors: Sequence[Factor]) -> Proposal:
    """Likelihood weighting: draw each variable from its own table, and weigh by all the rest."""
    sites, weights = [], [factor for factor in factors if not factor.is_conditional]
    known: dict[int, tuple[Site, Factor]] = {}
    for scope, table, is_conditional in factors:
        if is_conditional:
            if id(table) not in known:
                known[id(table)] = conditional_site(Factor(scope, table))
            site, sums = known[id(table)]
            sites.append(Site(scope[-1], [site.tables[0]._replace(scope=scope)], []))
            weights.append(sums._replace(scope=scope[:-1]))
    return with_weights(sites, weights)


def core_and_tail(problem: Problem, request: Request) -> tuple[list[Factor], list[Site]]:
    """The factors that evidence bears on, in logs, and the sites of the variables below them.

    Those are drawn last and exactly, from their own tables.
    """
    above = set(ancestors(request.network, [finding.variable for finding in request.findings]))
    core: list[Factor] = []
    tail: list[Site] = []
    for factor in in_logs(problem.factors):
        if factor.is_conditional and factor.scope[-1] not in above:
            tail.append(Site(factor.scope[-1], [factor], []))
        elif above.issuperset(factor.scope):  # any other is the table of a certain outcome: ones
            core.append(factor)
    return core, tail
