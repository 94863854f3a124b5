"""Why `independent` holds or fails: an active path, or what blocks each path."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from bnlang.api.tracing.report import Section, Step
from bnlang.diagnostics import counted, listed
from bnlang.network import Network, Scope
from bnlang.network.full_table import visible_parents
from bnlang.network.questions import Independence

_MOST_PATHS = 12
_MOST_MOVES = 1_000_000  # in the search for further paths
_MOST_SHOWN = 24  # nodes of one path

Path = Sequence[int]


class _Detour(NamedTuple):
    """The paths that share the first `length` nodes of `path`, and go next to none of `barred`."""

    path: Path
    length: int
    barred: frozenset[int]


def independence(question: Independence, observed: Iterable[int]) -> Section:
    graph = _Graph(question.network, {*question.given, *observed})
    left, right = (
        [v for v in side if v not in graph.given] for side in (question.left, question.right)
    )
    known = graph.names(sorted(graph.given.intersection((*question.left, *question.right))))
    notes = [f"What is observed is independent of all else: {listed(known)}."] * bool(known)
    if path := graph.active_path(left, set(right)):
        return Section("An active path", notes, [graph.active_step(path)])
    paths, is_complete = graph.paths(left, set(right))
    if not is_complete:
        notes.append(f"Here are {counted(len(paths), 'path')}. Any others are blocked too.")
    elif not paths:
        notes.append("No path joins the two sides.")
    return Section("Every path is blocked", notes, list(map(graph.blocked_step, paths)))


class _Graph:
    """The visible variables. A factor acts as an observed child of its own, numbered below 0."""

    def __init__(self, network: Network, given: set[int]) -> None:
        self.network = network
        self.parents: dict[int, Scope] = {v: self._visible_parents(v) for v in network.visible}
        for number, factor in enumerate(network.potentials):
            members = (
                self._visible_parents(v) if v not in self.parents else (v,) for v in factor.scope
            )
            self.parents[~number] = tuple(dict.fromkeys(v for group in members for v in group))
        self.given = given | {node for node in self.parents if node < 0}
        self.neighbours = {node: list(parents) for node, parents in self.parents.items()}
        for node, parents in self.parents.items():
            for parent in parents:
                self.neighbours[parent].append(node)

    def _visible_parents(self, variable: int) -> Scope:
        return visible_parents(self.network, variable) if self.network.parents(variable) else ()

    @cached_property
    def opened_by(self) -> dict[int, int]:
        """For each node that is given or has a given descendant, the nearest such."""
        reached = sorted(self.given, reverse=True)
        openers = {node: node for node in reached}
        for node in reached:
            for parent in self.parents[node]:
                if parent not in openers:
                    openers[parent] = openers[node]
                    reached.append(parent)
        return openers

    def is_collider(self, before: int, node: int, after: int) -> bool:
        return before in self.parents[node] and after in self.parents[node]

    def is_open(self, before: int, node: int, after: int) -> bool:
        return (
            node in self.opened_by
            if self.is_collider(before, node, after)
            else node not in self.given
        )

    def active_path(self, left: Sequence[int], right: set[int]) -> Path:
        """A shortest one, or none. A node is reached at most twice: from above and from below."""
        came_from: dict[tuple[int, bool], tuple[int, bool] | None] = {
            (v, False): None for v in left
        }
        reached = list(came_from)
        for visit in reached:
            node, is_from_parent = visit
            if node in right:
                path, step = [node], came_from[visit]
                while step:
                    path.append(step[0])
                    step = came_from[step]
                return path[::-1]
            for place, other in enumerate(self.neighbours[node]):
                goes_up = place < len(self.parents[node])
                is_open = (
                    node in self.opened_by if goes_up and is_from_parent else node not in self.given
                )
                if is_open and (onward := (other, not goes_up)) not in came_from:
                    came_from[onward] = visit
                    reached.append(onward)
        return []

    def paths(self, left: Sequence[int], right: set[int]) -> tuple[list[Path], bool]:
        """Some paths that touch each side only at their ends, and whether there are no more.

        Each path is followed by the shortest detour from each of its nodes, as in Yen's method.
        """
        found: list[Path] = []
        detours = [_Detour([variable], 1, frozenset()) for variable in left]
        most_searches = len(left) + _MOST_MOVES // len(self.parents)
        for searches, (known, length, barred) in enumerate(detours):
            if found and searches > most_searches:
                return sorted(found, key=len), False
            if not (path := self._completed(known[:length], barred, left, right)):
                continue
            if len(found) == _MOST_PATHS:
                return sorted(found, key=len), False
            found.append(path)
            detours.append(_Detour(path, length, barred | {path[length]}))
            detours += [
                _Detour(path, end, frozenset({path[end]})) for end in range(length + 1, len(path))
            ]
        return sorted(found, key=len), True

    def _completed(
        self, start: Path, barred: frozenset[int], left: Sequence[int], right: set[int]
    ) -> Path:
        """The shortest path to `right` that opens with `start` and not then `barred`, or none."""
        came_from = dict.fromkeys([*left, *start], start[-1])
        reached = [start[-1]]
        for node in reached:
            if node in right:
                rest = [node]
                while (node := came_from[node]) != start[-1]:
                    rest.append(node)
                return [*start, *reversed(rest)]
            for other in self.neighbours[node]:
                if other not in came_from and not (node == start[-1] and other in barred):
                    came_from[other] = node
                    reached.append(other)
        return []

    def active_step(self, path: Path) -> Step:
        colliders = [
            t[1] for t in zip(path, path[1:], path[2:]) if self.is_collider(*t) and t[1] >= 0
        ]
        reasons = [self._why_open(collider) for collider in colliders]
        if any(node >= 0 and node not in colliders for node in path[1:-1]):
            reasons.append(f"no {'other ' * bool(colliders)}variable on the way is given")
        reason = listed(reasons) or "they are joined directly"
        return self._step(
            "active_path", path, f"open: {reason}", {"colliders": self.names(colliders)}
        )

    def blocked_step(self, path: Path) -> Step:
        triple = next(t for t in zip(path, path[1:], path[2:]) if not self.is_open(*t))
        [name] = self.names(triple[1:2])
        if self.is_collider(*triple):
            reason = "a collider, and neither it nor any descendant is given"
        else:
            reason = "which is given, and is not a collider"
        return self._step(
            "blocked_path", path, f"blocked at {name}, {reason}", {"blocked_at": name}
        )

    def _why_open(self, collider: int) -> str:
        opener = self.opened_by[collider]
        name, *others = self.names([collider, opener])
        if opener < 0:
            return f"the collider {name} bears on a factor"
        return f"the collider {name} " + (
            "is given" if opener == collider else f"has the given descendant {others[0]}"
        )

    def _step(self, kind: str, path: Path, reason: str, data: dict[str, object]) -> Step:
        words = self.names(path[:1])
        for before, node in itertools.pairwise(path):
            arrow = "—" if before < 0 else "→" if before in self.parents[node] else "←"
            words += [f"{arrow} {name}" for name in self.names([node])]
        if len(words) > _MOST_SHOWN:
            half = _MOST_SHOWN // 2
            words[half:-half] = [f"... ({len(words) - 2 * half:,} more)"]
        data = {"path": self.names(path), "reason": reason, **data}
        return Step(kind, " ".join(words), data, grid=[(reason,)])

    def names(self, nodes: Iterable[int]) -> list[str]:
        return [self.network.variables[node].name for node in nodes if node >= 0]
