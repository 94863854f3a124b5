"""Importance sampling from a model that the user gives."""

from dataclasses import replace

import numpy as np

from bnlang.diagnostics import Error, listed
from bnlang.engines.approximate.proposal import (
    Proposal,
    conditional_site,
    in_logs,
    inverse,
    with_weights,
)
from bnlang.engines.clash import has_weight
from bnlang.engines.decision import Planner
from bnlang.engines.problem import Problem, reduce_network
from bnlang.engines.request import Request
from bnlang.network import Factor, Network
from bnlang.network.flattening import without_helpers
from bnlang.network.graph import ancestors
from bnlang.planner.cost import Cost


def own_proposal(given: Network, request: Request, budget: Cost) -> tuple[Proposal, Problem]:
    """Visible variables come from `given`, with the findings clamped; helpers from the model."""
    network = request.network
    tables = _translated(given, network)
    problem = reduce_network(network, request.findings, [*request.targets, *network.visible])
    drawn = [problem.cut(table) for table in tables]
    for table, factor in zip(tables, drawn):
        _require_support(factor, network.variables[table.scope[-1]].name, problem, network, budget)
    helpers = [
        factor
        for factor in problem.factors
        if factor.is_conditional and network.variables[factor.scope[-1]].is_helper
    ]
    sites = [conditional_site(f)[0] for f in in_logs(drawn + helpers) if f.is_conditional]
    weights = in_logs(problem.factors) + [inverse(site.tables[0]) for site in sites]
    return with_weights(sites, weights), problem


def _translated(given: Network, network: Network) -> list[Factor]:
    """The proposal's tables, parents first, in the model's own variables and order of states."""
    if given.potentials:
        raise Error("a proposal must be a Bayesian network, but this one has factors")
    if odd := sorted(given.positions.keys() ^ network.positions.keys()):
        raise Error(f"a proposal must have the model's variables, but differs in {listed(odd)}")
    given, tables = without_helpers(given), []
    for variable in ancestors(given, given.visible):
        scope, table, _ = given.conditionals[variable]
        members = [given.variables[member] for member in scope]
        places = tuple(network.positions[member.name] for member in members)
        for axis, (member, place) in enumerate(zip(members, places)):
            states = network.variables[place].states
            if set(states) != set(member.states):
                raise Error(f"in a proposal, {member.name} must have the states {listed(states)}")
            table = table.take([member.states.index(state) for state in states], axis)
        tables.append(Factor(places, table, is_conditional=True))
    return tables


def _require_support(
    drawn: Factor, name: str, problem: Problem, network: Network, budget: Cost
) -> None:
    if not drawn.is_conditional or drawn.table.all():
        return
    missed = Factor(drawn.scope, np.asarray(drawn.table == 0, float))
    with_zeros = [factor for factor in problem.factors if not factor.table.all()]
    meets = has_weight(replace(problem, factors=[*with_zeros, missed]), network, Planner(), budget)
    if meets is not False:
        raise Error(
            f"the proposal {'misses' if meets else 'may miss'} possible states: its table of "
            f"{name} has a zero where the model has none",
            hint="give every state that the model allows some probability in the proposal",
        )
