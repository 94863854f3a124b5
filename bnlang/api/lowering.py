"""Reads a lowered network in its author's terms, for drawings and traces."""

from collections.abc import Iterable, Sequence

from bnlang.network import Network
from bnlang.network.graph import ancestors
from bnlang.network.questions import Finding


def intervened(network: Network, model: Network) -> list[int]:
    """The variables of `model` whose table a `do` has replaced in a question's `network`."""
    if network is model:
        return []
    return [
        v for v in model.visible if network.conditionals.get(v) is not model.conditionals.get(v)
    ]


def helper_owners(
    network: Network, variables: Iterable[int], findings: Sequence[Finding] = ()
) -> dict[int, str]:
    """What each helper among `variables` and their ancestors is a step of. Parents first."""
    conditions = {finding.variable: f"({finding.text})" for finding in findings}
    conditions |= {v: "a factor" for factor in network.potentials for v in factor.scope}
    owners: dict[int, str] = {}
    ordered = ancestors(network, variables)
    for variable in reversed(ordered):
        if network.variables[variable].is_helper:
            owner = owners.setdefault(variable, conditions.get(variable, "the query"))
        else:
            owner = network.variables[variable].name
        owners.update(
            {p: owner for p in network.parents(variable) if network.variables[p].is_helper}
        )
    return {variable: owners[variable] for variable in ordered if variable in owners}
