"""The calibrated clique tree that `Model.clique_tree` gives."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bnlang.api.results import Heading, Table
from bnlang.diagnostics import Error, counted, listed
from bnlang.engines.clash import impossible
from bnlang.engines.decision import Planner
from bnlang.engines.exact.cliques import Calibration, log_marginal
from bnlang.engines.problem import NoWeight
from bnlang.engines.request import Beliefs, How
from bnlang.network import Factor, Network, Scope
from bnlang.network.flattening import largest_full_table, without_helpers
from bnlang.network.matching import findings_of, observations, variable_named
from bnlang.planner.cost import Cost

Names = tuple[str, ...]

_SMALL_GATE = 4096  # entries; such a gate gets one clique, and a wider one stays a chain of them


class CliqueTree:
    """A junction tree that holds every clique's posterior. It changes as findings come and go.

    A step that fails leaves it as it was. Unlike a model, it is for one thread at a time.
    """

    def __init__(self, network: Network, budget: Cost) -> None:
        if largest_full_table(network) <= _SMALL_GATE:
            network = without_helpers(network)
        self._network, self._budget = network, budget
        self._observed: dict[int, int] = {}
        try:
            self._prior = self._current = Calibration.of(network, budget)
        except NoWeight:
            raise impossible(network, (), Planner(), budget) from None
        self._skeleton = self._prior.skeleton

    @cached_property
    def cliques(self) -> tuple[Names, ...]:
        """The variables of each clique."""
        return tuple(self._names(clique) for clique in self._skeleton.cliques)

    @cached_property
    def edges(self) -> tuple[tuple[int, int], ...]:
        """The pairs of places in `cliques` that the tree joins."""
        return tuple(enumerate(self._skeleton.parents[:-1]))

    @cached_property
    def sepsets(self) -> tuple[Names, ...]:
        """The variables that the two cliques of each edge share."""
        return tuple(self._names(self._skeleton.sepset(*edge)) for edge in self.edges)

    @property
    def evidence(self) -> dict[str, str]:
        variables = self._network.variables
        return {variables[v].name: variables[v].states[s] for v, s in self._observed.items()}

    def belief(self, clique: Iterable[str]) -> Table:
        """The posterior of a clique, a sepset, or any variables that share a clique."""
        names = [clique] if isinstance(clique, str) else list(clique)
        scope = tuple(dict.fromkeys(variable_named(self._network, name) for name in names))
        home = self._home(scope)
        held = self._skeleton.cliques[home]
        kept = tuple(variable for variable in held if variable in scope)
        logs = (
            Factor(kept, log_marginal(self._current.beliefs[home], held, kept))
            .aligned(scope)
            .ravel()
        )
        logs = logs - np.logaddexp.reduce(logs)
        beliefs = Beliefs(How("junction_tree"), np.exp(logs), far_logs=logs)
        given = ", ".join(f"{name} = {state}" for name, state in self.evidence.items())
        title = f"P({', '.join(self._names(scope))}{' | ' * bool(given)}{given})"
        return Table(Heading(title), [self._network.variables[v] for v in scope], beliefs)

    def marginal(self, variable: str) -> Table:
        return self.belief([variable])

    def observe(self, evidence: Mapping[str, Any]) -> None:
        """Add findings. One that gives an observed variable another state replaces the old."""
        self._recalibrate(self._observed | observations(self._network, evidence))

    def retract(self, *variables: str) -> None:
        """Take back the findings on these variables."""
        gone = {variable_named(self._network, name) for name in variables}
        for variable in gone - self._observed.keys():
            hint = f"the findings are on {listed(list(self.evidence))}" if self._observed else None
            raise Error(f"{self._network.variables[variable].name} is not observed", hint=hint)
        self._recalibrate({v: state for v, state in self._observed.items() if v not in gone})

    def __repr__(self) -> str:
        findings = counted(len(self._observed), "finding")
        return f"<bnlang clique tree of {counted(len(self.cliques), 'clique')}, with {findings}>"

    def _recalibrate(self, observed: dict[int, int]) -> None:
        # A zero cannot be divided out, so taking a finding back starts from the prior beliefs.
        only_adds = self._observed.items() <= observed.items()
        tree = self._current if only_adds else self._prior
        new = {v: s for v, s in observed.items() if not (only_adds and v in self._observed)}
        try:
            tree = tree.observed([(self._home((v,)), v, state) for v, state in new.items()])
        except NoWeight:
            findings = findings_of(self._network, observed)
            raise impossible(self._network, findings, Planner(), self._budget) from None
        self._current, self._observed = tree, observed

    def _home(self, scope: Scope) -> int:
        """The smallest clique that holds `scope`."""
        places = self._cliques_of[scope[0]] if scope else [0]
        holders = [p for p in places if set(scope).issubset(self._skeleton.cliques[p])]
        if not holders:
            names = self._names(scope)
            hint = f'ask the model instead: model.query("P({", ".join(names)})", tree.evidence)'
            raise Error(f"no clique holds {listed(names)}", hint=hint)
        return min(holders, key=lambda place: self._prior.beliefs[place].size)

    @cached_property
    def _cliques_of(self) -> dict[int, list[int]]:
        places: dict[int, list[int]] = {}
        for place, clique in enumerate(self._skeleton.cliques):
            for variable in clique:
                places.setdefault(variable, []).append(place)
        return places

    def _names(self, scope: Scope) -> Names:
        variables = (self._network.variables[variable] for variable in scope)
        return tuple(variable.name for variable in variables if not variable.is_helper)
