"""Trees of clusters. The exact methods differ only in which such tree they pass messages on."""

from collections.abc import Iterable
from typing import NamedTuple

from bnlang.planner.task import Task
from bnlang.planner.triangulation import Triangulation


class Cluster(NamedTuple):
    """Multiplies some leaves of the task with its children's messages, and sends on a message.

    In a tree, children come before their parent, and the root is last.
    """

    eliminated: tuple[int, ...]  # all summed out, or all maximised over
    sepset: tuple[int, ...]  # the scope of the message
    leaves: list[int]
    children: list[int]

    @property
    def variables(self) -> tuple[int, ...]:
        return self.eliminated + self.sepset


def ordered_clusters(task: Task, triangulation: Triangulation, merge: bool) -> list[Cluster]:
    """A bucket for each variable or, with `merge`, a junction tree of the maximal cliques."""
    kept = set(task.kept)
    root = Cluster((), task.kept, [], [])
    buckets = {v: Cluster((v,), (), [], []) for v in triangulation.order if v not in kept}
    for leaf, scope in enumerate(task.leaves):
        first = min(scope, key=triangulation.rank.__getitem__, default=-1)
        buckets.get(first, root).leaves.append(leaf)
    clusters: list[Cluster] = []
    for variable, bucket in buckets.items():
        parent = triangulation.parents.get(variable, -1)
        above = buckets.get(parent, root)
        if (
            merge
            and above is not root
            and triangulation.swallowed_by.get(parent) == variable
            and (parent in task.maximised) == (variable in task.maximised)
        ):
            above.leaves.extend(bucket.leaves)
            above.children.extend(bucket.children)
            buckets[parent] = above._replace(eliminated=bucket.eliminated + above.eliminated)
        else:
            above.children.append(len(clusters))
            clusters.append(bucket._replace(sepset=tuple(triangulation.sepsets[variable])))
    return [*clusters, root]


def enumeration_clusters(task: Task) -> list[Cluster]:
    """Build the whole joint table first."""
    whole = Cluster((), tuple(task.sizes), list(range(len(task.leaves))), [])
    return _finished(task, [whole])


def polytree_clusters(task: Task, carried: frozenset[int] = frozenset()) -> list[Cluster] | None:
    """Pearl's messages, between each table and each of its variables. None if there is a loop.

    Variables in `carried` are conditioned on: they ride along in the messages up to the root.
    """
    leaves = task.leaves
    leaves_of: dict[int, list[int]] = {v: [] for v in task.sizes if v not in carried}
    root = Cluster((), tuple(sorted(carried.union(task.kept))), [], [])
    for leaf, scope in enumerate(leaves):
        free = [variable for variable in scope if variable not in carried]
        for variable in free:
            leaves_of[variable].append(leaf)
        if not free:
            root.leaves.append(leaf)
    walk = _walk_from_roots(task, leaves_of)
    if walk is None:
        return None
    clusters: list[Cluster] = []
    incoming: dict[int | None, list[int]] = {None: root.children}
    for table, toward, others in reversed(walk):
        own = [] if table is None else [table]
        children = [child for other in others for child in incoming.pop(other, ())]
        sepset: tuple[int, ...] = () if toward is None else (toward,)
        if carried:
            below = [leaves[leaf] for leaf in own] + [clusters[c].sepset for c in children]
            sepset += tuple(carried & set().union(*below))
        if toward is None and task.kept == others:
            others, sepset = (), others + sepset
        incoming.setdefault(toward, []).append(len(clusters))
        clusters.append(Cluster(others, sepset, own, children))
    return _finished(task, [*clusters, root])


# A table, the variable it sends its message to, and its other variables. A part of the graph
# starts with (None, None, (its root variable,)).
_Visit = tuple[int | None, int | None, tuple[int, ...]]


def _walk_from_roots(task: Task, leaves_of: dict[int, list[int]]) -> list[_Visit] | None:
    leaves = task.leaves
    walk: list[_Visit] = []
    reached: set[int] = set()
    for start in (*task.kept, *leaves_of):
        if start in reached or start not in leaves_of:
            continue
        reached.add(start)
        part: list[_Visit] = [(None, None, (start,))]
        for came_from, _, variables in part:
            for variable in variables:
                for leaf in leaves_of[variable]:
                    if leaf != came_from:
                        others = tuple(
                            [v for v in leaves[leaf] if v != variable and v in leaves_of]
                        )
                        if not reached.isdisjoint(others):
                            return None
                        reached.update(others)
                        part.append((leaf, variable, others))
        walk += part
    return walk


def _finished(task: Task, clusters: list[Cluster]) -> list[Cluster]:
    """Sum, and then maximise, whatever the last message holds beside the kept variables."""
    spare = [variable for variable in clusters[-1].sepset if variable not in task.kept]
    for group in _split(spare, task.maximised):
        if group:
            sepset = tuple(variable for variable in clusters[-1].sepset if variable not in group)
            clusters.append(Cluster(group, sepset, [], [len(clusters) - 1]))
    return clusters


def _split(variables: Iterable[int], chosen: frozenset[int]) -> list[tuple[int, ...]]:
    return [tuple(v for v in variables if (v in chosen) == side) for side in (False, True)]
