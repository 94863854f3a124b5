"""Graph algorithms on a network: ancestors, order, connection and d-separation."""

from collections.abc import Iterable, Sequence

from bnlang.network.factor import Scope
from bnlang.network.network import Network


def ancestors(network: Network, variables: Iterable[int]) -> list[int]:
    """`variables`, those of every potential, and all their ancestors, with parents first.

    No other variable has any bearing on them: its table sums to 1.
    """
    in_potentials = (variable for factor in network.potentials for variable in factor.scope)
    pending = [*variables, *in_potentials][::-1]
    conditionals = network.conditionals
    ordered: dict[int, None] = {}
    while pending:
        variable = pending.pop()
        if variable < 0:  # its parents are done
            ordered[~variable] = None
        elif variable not in ordered:
            pending.append(~variable)
            if variable in conditionals:
                pending += conditionals[variable].scope[:-1]
    return list(ordered)


def trails(scopes: Sequence[Scope], starts: Iterable[int]) -> dict[int, int | None]:
    """Each variable that shared scopes link to `starts`, with the one before it on the way."""
    scopes_of: dict[int, list[Scope]] = {}
    for scope in scopes:
        for variable in scope:
            scopes_of.setdefault(variable, []).append(scope)
    before: dict[int, int | None] = dict.fromkeys(starts)
    reached = list(before)
    for variable in reached:
        for scope in scopes_of.get(variable, ()):
            for other in scope:
                if other not in before:
                    before[other] = variable
                    reached.append(other)
    return before


def connected_parts(scopes: Sequence[Scope]) -> list[list[int]]:
    """The groups of variables that shared scopes link."""
    part_of: dict[int, list[int]] = {}
    for scope in scopes:
        parts = {id(part): part for part in (part_of.setdefault(v, [v]) for v in scope)}
        *smaller, largest = sorted(parts.values(), key=len) or [[]]
        for part in smaller:
            largest += part
            part_of.update(dict.fromkeys(part, largest))
    return list({id(part): part for part in part_of.values()}.values())


def separated(network: Network, left: Scope, right: Scope, given: Scope) -> bool:
    """d-separation, by the moral graph of the ancestors (Lauritzen and others, 1990)."""
    relevant = ancestors(network, (*left, *right, *given))
    factors = [network.conditionals[v] for v in relevant if v in network.conditionals]
    known = set(given)
    scopes = [tuple(set(f.scope) - known) for f in (*factors, *network.potentials)]
    return trails(scopes, set(left) - known).keys().isdisjoint(right)
