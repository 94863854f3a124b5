"""Joint states as integers, and the order of best states: heaviest first, then smallest key."""

import itertools
import math
from collections.abc import Iterable, Sequence

from bnlang.engines.problem import Problem
from bnlang.network import Scope

Scored = tuple[float, int]  # minus the log weight, to base 2, and a key


class TooManyChoices(Exception):
    """The states that may yet be among the best have outgrown the budget."""


def tie_margin(log2_weight: float) -> float:
    """Log weights this close differ by rounding alone."""
    return 1e-12 + 1e-14 * abs(log2_weight)


def first_of(found: list[Scored], top: int, margin: float) -> list[Scored]:
    level, levelled = -math.inf, []
    for loss, key in sorted(found):
        level = level if loss <= level + margin else loss
        levelled.append((level, key))
    return sorted(levelled)[:top]


class Keys:
    """Each variable has a field of bits, the first declared highest.

    So the keys of parts add up, and the smaller key has the earlier states.
    """

    def __init__(self, variables: Scope, sizes: Sequence[int]) -> None:
        self.variables = variables
        self.widths = {v: (sizes[v] - 1).bit_length() for v in sorted(variables, reverse=True)}
        self.shifts = dict(zip(self.widths, itertools.accumulate(self.widths.values(), initial=0)))

    def of_states(self, problem: Problem, variable: int) -> list[int]:
        """What each state that is left adds to a key: nothing, if the variable is not asked for."""
        shift = self.shifts.get(variable)
        return [0 if shift is None else state << shift for state in problem.domain(variable)]

    def of_fixed(self, problem: Problem) -> int:
        fixed = (v for v in self.variables if v not in problem.sizes)
        return self.of((variable, problem.domain(variable)[0]) for variable in fixed)

    def of(self, states: Iterable[tuple[int, int]]) -> int:
        return sum(state << self.shifts[variable] for variable, state in states)

    def states(self, key: int) -> list[int]:
        bits = f"{key:b}"[::-1]
        fields = (bits[self.shifts[v] : self.shifts[v] + self.widths[v]] for v in self.variables)
        return [int(field[::-1] or "0", 2) for field in fields]
