"""Discrete variables."""

from dataclasses import dataclass

BOOL_STATES = ("false", "true")


@dataclass(frozen=True, slots=True)
class Variable:
    """A variable as its author sees it: `parents` never holds a helper."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...] = ()
    edges: tuple[float, ...] | None = None  # of a binned variable: one more than its states
    is_helper: bool = False  # added in lowering; never shown to a user

    @property
    def is_bool(self) -> bool:
        """Whether the states are `false` and `true`. Other formats may list `true` first."""
        return len(self.states) == 2 and "true" in self.states and "false" in self.states
