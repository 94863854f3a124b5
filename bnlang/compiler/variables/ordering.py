"""Orders variables so that parents come first, and finds the cycles that prevent it."""

from collections.abc import Sequence


def parents_first(parents: Sequence[Sequence[int]]) -> tuple[list[int], list[list[int]]]:
    """An order, and cycles that share no variable. In a cycle each is a parent of the next."""
    order: list[int] = []
    cycles: list[list[int]] = []
    is_seen, is_done = [False] * len(parents), [False] * len(parents)
    last_in_cycle = -1  # the deepest place on the path that is in a cycle already
    for root in range(len(parents)):
        if is_seen[root]:
            continue
        is_seen[root] = True
        path, places = [(root, iter(parents[root]))], {root: 0}
        while path:
            parent = next((p for p in path[-1][1] if not is_done[p]), None)
            if parent is None:
                order.append(path.pop()[0])
                is_done[order[-1]] = True
                last_in_cycle = min(last_in_cycle, len(path) - 1)
            elif not is_seen[parent]:
                is_seen[parent], places[parent] = True, len(path)
                path.append((parent, iter(parents[parent])))
            elif places[parent] > last_in_cycle:
                cycles.append([variable for variable, _ in reversed(path[places[parent] :])])
                last_in_cycle = len(path) - 1
    return order, cycles


def cycle_text(names: Sequence[str]) -> str:
    shown = list(names) if len(names) <= 12 else [*names[:6], "...", *names[-5:]]
    return " -> ".join([*shown, names[0]])
