"""What to call the variables and factors of a problem, which knows them only by number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlang.api.lowering import helper_owners
from bnlang.engines.problem import Problem
from bnlang.engines.request import Request
from bnlang.network import Factor, Scope
from bnlang.network.graph import ancestors

_MOST_JOINED = 12


def joined(items: Sequence[str], separator: str = ", ") -> str:
    if len(items) > _MOST_JOINED:
        items = [*items[: _MOST_JOINED - 2], f"({len(items) - _MOST_JOINED + 2:,} more)"]
    return separator.join(items)


class Origin(NamedTuple):
    """A factor as it was before the evidence cut it down."""

    factor: Factor
    finding: str | None = None  # the text of a likelihood

    @property
    def child(self) -> int | None:
        return self.factor.scope[-1] if self.factor.is_conditional else None


class Naming:
    def __init__(self, request: Request, problem: Problem) -> None:
        self.request, self.problem, self.network = request, problem, request.network
        self.relevant = ancestors(
            self.network, [*request.targets, *(finding.variable for finding in request.findings)]
        )
        self.owners = helper_owners(self.network, self.relevant, request.findings)

    @cached_property
    def _steps(self) -> dict[int, str]:
        """A helper has no name, but a table over one must say what its axis is."""
        counts: Counter[str] = Counter()
        steps = {}
        for helper, owner in self.owners.items():
            counts[owner] += 1
            steps[helper] = f"step {counts[owner]} of {owner}"
        return steps

    def name(self, variable: int) -> str:
        return self._steps.get(variable) or self.network.variables[variable].name

    def names(self, scope: Iterable[int]) -> list[str]:
        return [self.name(variable) for variable in sorted(scope)]

    def braced(self, scope: Iterable[int]) -> str:
        return "{" + joined(self.names(scope)) + "}"

    def visible(self, scope: Iterable[int]) -> Scope:
        return tuple(sorted(v for v in scope if not self.network.variables[v].is_helper))

    def states(self, variable: int) -> list[str]:
        """Those that are still possible, as the axes of the problem's tables have them."""
        states = self.network.variables[variable].states
        return [states[state] for state in self.problem.domain(variable)]

    def setting(self, variable: int) -> str:
        """The variable, with its state if only one is left."""
        states = self.states(variable)
        return self.name(variable) + f" = {states[0]}" * (len(states) == 1)

    def factor(self, leaf: int) -> str:
        origin = self.origins[leaf]
        members = [self.setting(variable) for variable in origin.factor.scope]
        if origin.child is None:
            return origin.finding or f"factor({joined(members)})"
        *parents, child = members
        return f"P({child}{' | ' * bool(parents)}{joined(parents)})"

    @cached_property
    def origins(self) -> list[Origin]:
        """Of each factor of the problem. It keeps some of these candidates, in this order."""
        network, problem = self.network, self.problem
        own = [network.conditionals[v] for v in self.relevant if v in network.conditionals]
        findings = [Origin(Factor((f.variable,), f.weights), f.text) for f in self.request.findings]
        candidates = iter([*map(Origin, own), *map(Origin, network.potentials), *findings])

        def became(origin: Origin, factor: Factor) -> bool:
            left = tuple(v for v in origin.factor.scope if len(problem.domain(v)) > 1)
            return left == factor.scope and (
                origin.finding is None
                or np.array_equal(problem.cut(origin.factor).table, factor.table)
            )

        return [next(c for c in candidates if became(c, factor)) for factor in problem.factors]
