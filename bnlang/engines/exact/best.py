"""Traces the best joint states back through the tables of a max-product pass.

Each entry of each table has a lazily grown list of the ways to reach it, best first (Huang and
Chiang, 2005), so the k best cost little more than the best alone.
"""

import heapq
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bnlang.engines.exact.passes import run_slices
from bnlang.engines.exact.tables import Table
from bnlang.engines.problem import Problem
from bnlang.network import Scope
from bnlang.planner.plan import Plan
from bnlang.planner.schedule import Schedule

_Entry = tuple[int, tuple[int, ...]]  # a slot, and an index into its table
_Request = tuple[_Entry, int]  # for the way of that rank


def tie_margin(log2_weight: float) -> float:
    """Log weights this close differ by rounding alone."""
    return 1e-12 + 1e-14 * abs(log2_weight)


class Best(NamedTuple):
    log2_weight: float
    states: tuple[int, ...]


def best_states(problem: Problem, plan: Plan, variables: Scope, top: int) -> list[Best]:
    """The `top` heaviest states of `variables`. Of equals, the one with earlier states is first."""
    assert plan.schedule is not None
    found: list[Best] = []
    for part, tables in run_slices(problem, plan, keep_all=True):
        for weight, places in _Tracer(plan.schedule, tables, set(variables)).best(top):
            states = tuple(part.domain(v)[places.get(v, 0)] for v in variables)
            found.append(Best(weight, states))
        found = ranked(found, variables)[:top]
    return found


def ranked(found: list[Best], variables: Scope) -> list[Best]:
    """Heaviest first; ties go to the states declared first, variable by variable."""
    declared = sorted(range(len(variables)), key=variables.__getitem__)
    level = math.inf
    keys = {}
    for best in sorted(found, reverse=True):
        if best.log2_weight < level - tie_margin(best.log2_weight):
            level = best.log2_weight
        keys[best] = (-level, [best.states[place] for place in declared])
    return sorted(found, key=keys.__getitem__)


@dataclass(slots=True, eq=False)
class _Way:
    """States for the variables maximised at one step, and the ways to its two operands."""

    loss: float  # how far below the entry's best
    margin: float
    states: tuple[tuple[int, int], ...] = ()
    parts: tuple["_Way", ...] = ()

    def __lt__(self, other: "_Way") -> bool:
        if abs(self.loss - other.loss) > self.margin:
            return self.loss < other.loss
        first_difference = (math.inf, 0, 0)
        pending = [(self, other)]
        while pending:  # ways to one entry have one shape, and mostly share their parts
            mine, theirs = pending.pop()
            if mine is not theirs:
                for (variable, a), (_, b) in zip(mine.states, theirs.states):
                    if a != b and variable < first_difference[0]:
                        first_difference = (variable, a, b)
                pending += zip(mine.parts, theirs.parts)
        return first_difference[1] < first_difference[2]


_Finder = Generator[_Request | None, None, None]


class _Tracer:
    def __init__(self, schedule: Schedule, tables: list[Table], asked: set[int]) -> None:
        self.schedule, self.asked = schedule, asked
        self.steps = {step.out: step for step in schedule.steps if step.maximises}
        self.logs = {
            slot: tables[slot].logs()
            for step in self.steps.values()
            for slot in (step.left, step.right)
        }
        root = tables[schedule.root]
        self.weight = float(root.logs()) + root.shift
        self.margin = tie_margin(self.weight)
        self.ways: dict[_Entry, list[_Way]] = {}
        self.finders: dict[_Entry, _Finder] = {}  # of the entries that may have more ways
        self.leaf = [_Way(0, self.margin)]

    def best(self, top: int) -> Iterator[tuple[float, dict[int, int]]]:
        root = (self.schedule.root, ())
        for rank in range(top if self.weight > -math.inf else 0):
            self._grow(root, rank)
            if rank == len(self.ways[root]):
                return
            pending = [self.ways[root][rank]]
            for way in pending:
                pending += way.parts
            yield self.weight - pending[0].loss, dict(s for way in pending for s in way.states)

    def _grow(self, entry: _Entry, rank: int) -> None:
        """Find the entry's way of that rank, if it has one. A stack stands in for recursion."""
        stack = [(entry, rank)]
        while stack:
            entry, rank = stack[-1]
            if entry not in self.ways:
                self.ways[entry] = [] if entry[0] in self.steps else self.leaf
                if entry[0] in self.steps:
                    self.finders[entry] = self._find_ways(entry)
            if rank < len(self.ways[entry]) or entry not in self.finders:
                stack.pop()
            elif request := next(self.finders[entry], None):
                stack.append(request)
            elif rank >= len(self.ways[entry]):
                del self.finders[entry]

    def _find_ways(self, entry: _Entry) -> _Finder:
        """Appends ways to the entry's list, pausing after each. Yields what it needs first."""
        choices = self._choices(entry)
        unopened = next(choices, None)
        heap: list[tuple[_Way, _Choice, int, int]] = []
        while heap or unopened:
            if unopened and (not heap or unopened.loss <= heap[0][0].loss + self.margin):
                choice, ranks, unopened = unopened, [(0, 0)], next(choices, None)
            else:
                way, choice, left_rank, right_rank = heapq.heappop(heap)
                self.ways[entry].append(way)
                yield None
                # Each pair of ranks has just one predecessor, so none is met twice.
                ranks = [(left_rank, right_rank + 1)] + [(left_rank + 1, 0)] * (right_rank == 0)
            for i, j in ranks:
                yield choice.left, i
                yield choice.right, j
                parts = (*self.ways[choice.left][i : i + 1], *self.ways[choice.right][j : j + 1])
                if len(parts) == 2:
                    loss = choice.loss + parts[0].loss + parts[1].loss
                    heapq.heappush(
                        heap, (_Way(loss, self.margin, choice.states, parts), choice, i, j)
                    )

    def _choices(self, entry: _Entry) -> Iterator["_Choice"]:
        """The possible states of the variables maximised at the entry's step, best first."""
        step, scopes = self.steps[entry[0]], self.schedule.scopes
        index = dict(zip(scopes[step.out], entry[1]))
        left, right = scopes[step.left], scopes[step.right]
        inner = [left[axis] for axis in step.layout.inner_axes]  # in the right table's order
        at = index | dict.fromkeys(inner, slice(None))
        turn = [sorted(step.layout.inner_axes).index(axis) for axis in step.layout.inner_axes]
        sums = self.logs[step.left][tuple([at[v] for v in left])].transpose(turn)
        sums = sums + self.logs[step.right][tuple([at[v] for v in right])]
        flat = sums.ravel()
        order = (-flat).argsort()
        for place in order:
            if flat[place] == -math.inf:
                return
            rest = int(place)
            for variable, size in zip(inner[::-1], sums.shape[::-1]):
                rest, index[variable] = divmod(rest, size)
            yield _Choice(
                float(flat[order[0]] - flat[place]),
                tuple([(v, index[v]) for v in inner if v in self.asked]),
                (step.left, tuple([index[v] for v in left])),
                (step.right, tuple([index[v] for v in right])),
            )


class _Choice(NamedTuple):
    loss: float
    states: tuple[tuple[int, int], ...]
    left: _Entry
    right: _Entry
