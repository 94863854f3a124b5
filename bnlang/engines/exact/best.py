"""Traces the best joint states back through the tables of a max-product pass.

Going down, each step keeps the choices that lose no more than some slack against the best. Coming
up, each entry reached lists its best keys. The slack grows until enough states are found.
"""

import heapq
import itertools
import math
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from bnlang.engines.exact.keys import Keys, Scored, TooManyChoices, first_of, tie_margin
from bnlang.engines.exact.passes import over_slices
from bnlang.engines.exact.tables import Table
from bnlang.engines.problem import Problem
from bnlang.planner.cost import Cost
from bnlang.planner.layout import Layout, Shape
from bnlang.planner.plan import Plan
from bnlang.planner.schedule import Schedule, Step

# For an entry of a step's result: states of the inner variables, what they lose, and the entry
# of each operand. Entries are flat indices.
_Choice = tuple[int, int, float, int, int]
_SECONDS_PER_CHOICE, _BYTES_PER_CHOICE, _FEW_CHOICES = 5e-6, 400, 50_000
_UNCHOSEN: list[Scored] = [(0.0, 0)]


def best_states(problem: Problem, plan: Plan, keys: Keys, top: int, budget: Cost) -> list[Scored]:
    """Raises `TooManyChoices` if ties, or near ties, are too many to trace within `budget`."""
    most = min(budget.seconds / _SECONDS_PER_CHOICE, budget.peak_bytes / _BYTES_PER_CHOICE)
    read = partial(_best_of_slice, keys=keys, top=top, most=max(most, _FEW_CHOICES))
    found: list[Scored] = []
    for more in over_slices(problem, plan, read):
        if more:
            found = first_of(found + more, top, tie_margin(more[0][0]))
    return found


def _best_of_slice(
    problem: Problem, schedule: Schedule, tables: list[Table], keys: Keys, top: int, most: float
) -> list[Scored]:
    weight = float(tables[schedule.root].logs()) + tables[schedule.root].shift
    if weight == -math.inf:
        return []
    tracer = _Tracer(problem, schedule, tables, keys, tie_margin(weight), most)
    fixed = keys.of_fixed(problem)
    return [(loss - weight, fixed + key) for loss, key in tracer.best(top)]


class _Tracer:
    def __init__(
        self,
        problem: Problem,
        schedule: Schedule,
        tables: list[Table],
        keys: Keys,
        margin: float,
        most: float,
    ) -> None:
        self.problem, self.schedule, self.tables = problem, schedule, tables
        self.keys, self.margin = keys, margin
        self.most_choices = self.choices_left = most + 4 * len(schedule.steps)

    def best(self, top: int) -> list[Scored]:
        slack = 0.0
        while True:
            rejected: list[float] | None = [] if top > 1 else None
            found = self._listed(self._near_best(slack + self.margin, rejected), top)
            certain = sum(loss <= slack + 2 * self.margin for loss, _ in found)
            if certain == top or not rejected:
                return found
            # Each rejected choice stands for a state, and together they make many more.
            slack = heapq.nsmallest(min(top - certain, len(rejected) // 4 + 1), rejected)[-1]

    def _near_best(
        self, slack: float, rejected: list[float] | None
    ) -> list[tuple[Step, list[_Choice]]]:
        reached = {self.schedule.root: {0: 0.0}}  # slot -> entry -> the least loss on the way
        chosen, self.choices_left = [], self.most_choices
        for step in reversed(self.schedule.steps):
            if step.maximises and step.out in reached:
                above = reached.pop(step.out)
                choices = self._choices(step, above, slack, rejected)
                left, right = reached.setdefault(step.left, {}), reached.setdefault(step.right, {})
                for entry, _, loss, first, second in choices:
                    loss += above[entry]
                    left[first] = min(loss, left.get(first, loss))
                    right[second] = min(loss, right.get(second, loss))
                chosen.append((step, choices))
        return chosen[::-1]

    def _choices(
        self, step: Step, above: dict[int, float], slack: float, rejected: list[float] | None
    ) -> list[_Choice]:
        shapes, entries = self.schedule.shapes, np.fromiter(above, np.int64)[:, None]
        sides = _strides(step.layout, shapes[step.left], shapes[step.right])
        sizes, out_strides, strides, inner_offsets = sides
        left, right = (entries // out_strides % sizes @ strides).T[:, :, None] + inner_offsets
        sums = self._logs_at(step.left, left) + self._logs_at(step.right, right)
        losses = sums.max(axis=1, keepdims=True) - sums
        so_far = losses + np.fromiter(above.values(), float)[:, None]
        is_near = so_far <= slack
        if rejected is not None:
            rejected += so_far[~is_near & (so_far < np.inf)].tolist()
        rows, inner = is_near.nonzero()
        self.choices_left -= len(rows)
        if self.choices_left < 0:
            raise TooManyChoices
        columns = (entries[rows, 0], inner, losses[is_near], left[is_near], right[is_near])
        return list(zip(*[column.tolist() for column in columns]))

    def _logs_at(self, slot: int, entries: NDArray[np.int64]) -> NDArray[np.float64]:
        table = self.tables[slot]
        return Table(table.array.flat[entries], 0, table.low, table.high).logs()

    def _listed(self, chosen: list[tuple[Step, list[_Choice]]], top: int) -> list[Scored]:
        lists: dict[int, dict[int, list[Scored]]] = {}
        for step, choices in chosen:
            left, right = lists.pop(step.left, {}), lists.pop(step.right, {})
            found = lists[step.out] = {}
            key_of = self._inner_keys(step, {choice[1] for choice in choices})
            for entry, inner, loss, first, second in choices:
                ways, others = found.setdefault(entry, []), right.get(second, _UNCHOSEN)
                # The i-th and j-th best make a pair that i * j others are at least as good as.
                for rank, (left_loss, left_key) in enumerate(left.get(first, _UNCHOSEN), 1):
                    for right_loss, right_key in others[: top // rank]:
                        key = key_of[inner] + left_key + right_key
                        ways.append((loss + left_loss + right_loss, key))
            for entry, ways in found.items():
                if len(ways) > 1:
                    found[entry] = first_of(ways, top, self.margin)
        return lists.get(self.schedule.root, {}).get(0, _UNCHOSEN)

    def _inner_keys(self, step: Step, used: set[int]) -> dict[int, int]:
        keys, unit = dict.fromkeys(used, 0), 1
        for axis in reversed(step.layout.inner_axes):
            digits = self.keys.of_states(self.problem, self.schedule.scopes[step.left][axis])
            for inner in used:
                keys[inner] += digits[inner // unit % len(digits)]
            unit *= len(digits)
        return keys


@lru_cache(maxsize=256)
def _strides(layout: Layout, left: Shape, right: Shape) -> tuple[NDArray[np.int64], ...]:
    """How a flat index of the result, and one of the inner axes, index the two operands."""
    out_shape, twins = layout.out_shape, dict(layout.twins)
    left_strides, right_strides = _row_major(left), _row_major(right)

    def both(axis: int) -> tuple[int, int]:
        if axis >= len(left):
            return 0, right_strides[axis - len(left)]
        return left_strides[axis], right_strides[twins[axis]] if axis in twins else 0

    inner_shape = [left[axis] for axis in layout.inner_axes]
    inner_strides = np.array([both(axis) for axis in layout.inner_axes], np.int64).reshape(-1, 2)
    inner_offsets = np.zeros((2, 1), np.int64)
    for size, stride in zip(inner_shape, inner_strides):
        inner_offsets = (inner_offsets[..., None] + np.outer(stride, range(size))[:, None]).reshape(
            2, -1
        )
    strides = np.array([both(axis) for axis in layout.out_axes], np.int64).reshape(-1, 2)
    sizes, out_strides = np.array([out_shape, _row_major(out_shape)], np.int64)
    return sizes, out_strides, strides, inner_offsets[:, None]


def _row_major(shape: Shape) -> list[int]:
    return list(itertools.accumulate(shape[:0:-1], int.__mul__, initial=1))[::-1][: len(shape)]
