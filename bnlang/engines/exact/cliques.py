"""A calibrated junction tree with whole cliques, which new findings update in place.

Beliefs are natural logarithms, so that no run of findings can underflow.
"""

from dataclasses import dataclass

import numpy as np

from bnlang.diagnostics import BudgetExceeded
from bnlang.diagnostics.wording import byte_size, magnitude
from bnlang.engines.problem import NoWeight
from bnlang.network import Array, Factor, Network, Scope
from bnlang.planner.clusters import ordered_clusters
from bnlang.planner.cost import Cost
from bnlang.planner.ordering import search_order
from bnlang.planner.task import Task

_BYTES_PER_ENTRY = 32  # the prior, the belief, and the two temporaries of an update
_SEARCH_SECONDS = 2.0


@dataclass(frozen=True)
class Skeleton:
    """Cliques with children first, and their factors. Unconnected parts meet in an empty sepset."""

    cliques: list[Scope]
    parents: list[int]  # -1 for the root, which is last
    factors: list[list[Factor]]

    def sepset(self, first: int, second: int) -> Scope:
        return tuple(v for v in self.cliques[first] if v in self.cliques[second])


def skeleton_of(factors: list[Factor], sizes: tuple[int, ...], budget: Cost) -> Skeleton:
    scopes = tuple(factor.scope for factor in factors)
    task = Task(scopes, tuple({v: sizes[v] for scope in scopes for v in scope}.items()))
    found = search_order(scopes, task.sizes, frozenset(), _SEARCH_SECONDS, uses=4)
    needed = found.table_entries * _BYTES_PER_ENTRY
    if needed > budget.peak_bytes or found.treewidth >= 64:
        raise BudgetExceeded(
            f"the clique tree has {magnitude(found.table_entries)} entries and needs "
            f"{byte_size(needed)}, past the budget of {byte_size(budget.peak_bytes)}",
            hint="raise memory, or use queries, which never build a whole clique",
        )
    *clusters, root = ordered_clusters(task, found, merge=True)
    parents = [len(clusters) - 1] * (len(clusters) - 1) + [-1]
    for place, cluster in enumerate(clusters):
        for child in cluster.children:
            parents[child] = place
    clusters[-1].leaves.extend(root.leaves)
    cliques = [tuple(sorted(cluster.variables)) for cluster in clusters]
    return Skeleton(cliques, parents, [[factors[leaf] for leaf in c.leaves] for c in clusters])


def log_marginal(logs: Array, scope: Scope, kept: Scope) -> Array:
    """Sums a table of logarithms down to `kept`, which is in the order of `scope`."""
    axes = tuple(axis for axis, variable in enumerate(scope) if variable not in kept)
    top = logs.max(axis=axes, keepdims=True)
    top = np.where(top > -np.inf, top, 0)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(logs - top).sum(axis=axes)) + top.squeeze(axes))


@dataclass(frozen=True)
class Calibration:
    """Each clique's posterior, and that of the sepset to its parent."""

    skeleton: Skeleton
    beliefs: list[Array]
    sepset_beliefs: list[Array]

    @classmethod
    def of(cls, network: Network, budget: Cost) -> "Calibration":
        skeleton = skeleton_of(list(network.factors), network.sizes, budget)
        beliefs = []
        for clique, factors in zip(skeleton.cliques, skeleton.factors):
            belief = np.zeros([network.sizes[variable] for variable in clique])
            with np.errstate(divide="ignore"):
                for factor in factors:
                    belief += np.log(factor.aligned(clique))
            beliefs.append(belief)
        tree = cls(skeleton, beliefs, [np.zeros(())] * len(beliefs))
        tree._calibrate(set(range(len(beliefs))))
        return tree

    def observed(self, findings: list[tuple[int, int, int]]) -> "Calibration":
        """Belief update: multiply in each (clique, variable, state), and pass ratios on."""
        tree = Calibration(self.skeleton, list(self.beliefs), list(self.sepset_beliefs))
        for clique, variable, state in findings:
            scope = self.skeleton.cliques[clique]
            states = np.arange(self.beliefs[clique].shape[scope.index(variable)])
            finding = Factor((variable,), np.where(states == state, 0, -np.inf))
            tree.beliefs[clique] = tree.beliefs[clique] + finding.aligned(scope)
        tree._calibrate({clique for clique, _, _ in findings})
        return tree

    def _calibrate(self, changed: set[int]) -> None:
        """Collect from the changed cliques to the root, and distribute from there."""
        edges = list(enumerate(self.skeleton.parents[:-1]))
        for child, parent in edges:
            if child in changed:
                self._send(child, parent)
                changed.add(parent)
        total = log_marginal(self.beliefs[-1], self.skeleton.cliques[-1], ())
        if total == -np.inf:
            raise NoWeight
        self.beliefs[-1] = self.beliefs[-1] - total
        for child, parent in reversed(edges):
            self._send(parent, child)

    def _send(self, source: int, target: int) -> None:
        cliques, edge = self.skeleton.cliques, min(source, target)
        sepset = self.skeleton.sepset(source, target)
        new, old = (
            log_marginal(self.beliefs[source], cliques[source], sepset),
            self.sepset_beliefs[edge],
        )
        ratio = Factor(sepset, np.asarray(new - np.where(old > -np.inf, old, 0)))  # 0 / 0 is 0
        self.beliefs[target] = self.beliefs[target] + ratio.aligned(cliques[target])
        self.sepset_beliefs[edge] = new
