"""What the planner is asked to plan: scopes and sizes, never numbers."""

from dataclasses import dataclass
from functools import cached_property

from bnlang.network import Scope


@dataclass(frozen=True)
class Task:
    """Multiply tables over `scopes`, and find the total weight and the `wanted` marginals.

    Variables in `maximised` are maximised over, after all the others are summed out.
    """

    scopes: tuple[Scope, ...]
    size_items: tuple[tuple[int, int], ...]  # (variable, number of states)
    wanted: tuple[Scope, ...] = ()
    maximised: frozenset[int] = frozenset()
    linked: frozenset[int] = frozenset()  # the variables that the query's own conditions tie

    @cached_property
    def sizes(self) -> dict[int, int]:
        return dict(self.size_items)

    @property
    def kept(self) -> Scope:
        """A lone marginal needs no downward pass: its variables are just never summed out."""
        return self.wanted[0] if len(self.wanted) == 1 else ()

    @cached_property
    def last(self) -> frozenset[int]:
        """The variables that an elimination order must end with."""
        if len(self.maximised) == len(self.sizes):
            return frozenset()
        return self.maximised | frozenset(self.kept)

    @cached_property
    def probes(self) -> tuple[Scope, ...]:
        """Tables of ones that put each wanted joint into one cluster of the downward pass."""
        return tuple(dict.fromkeys(s for s in self.wanted if len(s) > 1 and not self.kept))

    @property
    def leaves(self) -> tuple[Scope, ...]:
        return self.scopes + self.probes

    def without(self, variable: int) -> "Task":
        """What is left to do once `variable` is fixed at a state."""

        def stripped(scopes: tuple[Scope, ...]) -> tuple[Scope, ...]:
            return tuple(tuple([v for v in scope if v != variable]) for scope in scopes)

        return Task(
            stripped(self.scopes),
            tuple(item for item in self.size_items if item[0] != variable),
            stripped(self.wanted),
            self.maximised - {variable},
            self.linked - {variable},
        )
