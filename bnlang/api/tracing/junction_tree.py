"""The making of a junction tree, and the two passes over it."""

import itertools
import math
from collections.abc import Iterator
from functools import partial

from bnlang.api.tracing.best_states import best_states
from bnlang.api.tracing.elimination import formula, own_factors
from bnlang.api.tracing.naming import joined
from bnlang.api.tracing.report import Section, Step, section_of
from bnlang.api.tracing.slots import Slots, contracted
from bnlang.diagnostics.wording import magnitude
from bnlang.planner.greedy import interaction_graph

Link = tuple[int, int]

_NO_WAY_BACK = "Not needed: the root holds all that was asked. marginals(*) runs both passes."
_NO_EDGES = "Not needed: there is no sepset to send a message over."
_BELIEFS = "A clique's tables times all the messages into it, normalised, are its posterior."
_LARGEST_BELIEF = 4096  # entries; the plan itself never builds a whole clique's table


def junction_tree(slots: Slots) -> Iterator[Section]:
    yield _moralisation(slots)
    yield _fill_in(slots)
    cliques = range(slots.root)
    shown = cliques if _has_idle_root(slots) else range(slots.root + 1)
    yield section_of("Cliques", [], shown, partial(_clique, slots))
    edges = [place for place in cliques if slots.clusters[place].sepset]
    notes = [] if edges else ["None: no two cliques share a variable."]
    yield section_of("Sepsets", notes, edges, partial(_sepset, slots))
    yield section_of("Upward pass (collect)", [], shown, partial(_upward, slots))
    if slots.plan.task.maximised:
        yield from best_states(slots, {place: _label(slots, place) for place in shown})
        return
    returning = list(filter(slots.is_sent_down, reversed(cliques)))
    notes = [] if returning else [_NO_WAY_BACK if edges else _NO_EDGES]
    yield section_of("Downward pass (distribute)", notes, returning, partial(_downward, slots))
    if calibrated := [place for place in shown if _has_belief(slots, place)]:
        yield section_of("Beliefs", [_BELIEFS], calibrated, partial(_belief, slots))


def _has_idle_root(slots: Slots) -> bool:
    """A root that only takes one number from one clique is not worth showing."""
    root = slots.clusters[slots.root]
    return len(root.children) == 1 and not root.leaves and not root.variables


def _pairs(scope: tuple[int, ...] | set[int]) -> Iterator[Link]:
    return itertools.combinations(sorted(scope), 2)


def _link(slots: Slots, kind: str, item: tuple[Link, str]) -> Step:
    names = slots.naming.names(item[0])
    return Step(kind, " — ".join(names), {"variables": names, "reason": item[1]}, item[1])


def _moralisation(slots: Slots) -> Section:
    naming, task = slots.naming, slots.plan.task
    reasons: dict[Link, str] = {}
    linked: set[Link] = set()  # by an arc or a factor
    for scope, origin in zip(task.scopes, naming.origins):
        for pair in _pairs(scope):
            if origin.child is None or origin.child in pair:
                linked.add(pair)
            else:
                reasons.setdefault(pair, f"parents of {naming.name(origin.child)}")
    for pair in itertools.chain(*map(_pairs, (task.kept, *task.probes))):
        reasons.setdefault(pair, "asked about together")
    added = [(pair, reason) for pair, reason in reasons.items() if pair not in linked]
    note = "Arcs lose their direction, and " + (
        "the parents of each variable are married." if added else "no parents need marrying."
    )
    return section_of("Moralisation", [note], added, partial(_link, slots, "moral_link"))


def _fill_in(slots: Slots) -> Section:
    naming, task, found = slots.naming, slots.plan.task, slots.plan.triangulation
    assert found is not None
    graph = interaction_graph((*task.leaves, task.kept))
    added: dict[Link, str] = {}
    for variable in found.order:
        for first, second in _pairs(found.sepsets[variable]):
            if second not in graph[first] and (first, second) not in added:
                added[first, second] = f"on eliminating {naming.name(variable)}"
    notes = [f"The elimination order is {joined(list(map(naming.name, found.order))) or 'empty'}."]
    notes += [] if added else ["It adds no links."]
    return section_of("Fill-in", notes, list(added.items()), partial(_link, slots, "fill_in"))


def _label(slots: Slots, place: int) -> str:
    return "root" if place == slots.root else f"C{place + 1}"


def _entries(slots: Slots, place: int) -> int:
    return math.prod(slots.plan.task.sizes[v] for v in slots.clusters[place].variables)


def _clique(slots: Slots, place: int) -> Step:
    scope, factors = slots.clusters[place].variables, own_factors(slots, place)
    entries = _entries(slots, place)
    label, names = _label(slots, place), slots.naming.names(scope)
    data = {"name": label, "variables": names, "entries": entries, "factors": factors}
    holding = f"; holds {joined(factors)}" if factors else ""
    role = "gathers the answer" if place == slots.root else f"{magnitude(entries)} entries"
    return Step("clique", f"{label} {slots.naming.braced(scope)}", data, role + holding)


def _sepset(slots: Slots, place: int) -> Step:
    ends = [_label(slots, end) for end in (place, slots.parents[place])]
    sepset = slots.clusters[place].sepset
    data = {"cliques": ends, "variables": slots.naming.names(sepset)}
    return Step("sepset", " — ".join(ends), data, slots.naming.braced(sepset))


def _arrow(slots: Slots, source: int, target: int) -> str:
    return f"m({_label(slots, source)} → {_label(slots, target)})"


def _upward(slots: Slots, place: int) -> Step:
    incoming = [_arrow(slots, child, place) for child in slots.clusters[place].children]
    product = formula(slots, place, incoming, slots.clusters[place].eliminated)
    weights = slots.upward(place)
    if place == slots.root:
        return slots.step("root", f"root = {product}", weights)
    parent = slots.parents[place]
    if parent == slots.root and _has_idle_root(slots):
        return slots.step("total", f"total = {product}", weights)
    ends = {"source": _label(slots, place), "target": _label(slots, parent)}
    return slots.step("upward", f"{_arrow(slots, place, parent)} = {product}", weights, ends)


def _downward(slots: Slots, place: int) -> Step:
    parent, sepset = slots.parents[place], slots.clusters[place].sepset
    senders = [child for child in slots.clusters[parent].children if child != place]
    senders += (
        [slots.parents[parent]] if parent != slots.root and slots.is_sent_down(parent) else []
    )
    summed = tuple(v for v in slots.clusters[parent].variables if v not in sepset)
    product = formula(slots, parent, [_arrow(slots, sender, parent) for sender in senders], summed)
    ends = {"source": _label(slots, parent), "target": _label(slots, place)}
    text = f"{_arrow(slots, parent, place)} = {product}"
    return slots.step("downward", text, slots.downward(place), ends)


def _has_belief(slots: Slots, place: int) -> bool:
    """Whether every message into a clique was sent, and its table is small enough to build."""
    cluster, is_whole = slots.clusters[place], slots.has_numbers and not slots.plan.sliced
    has_all = place == slots.root or not cluster.sepset or slots.is_sent_down(place)
    return is_whole and has_all and 1 < _entries(slots, place) <= _LARGEST_BELIEF


def _belief(slots: Slots, place: int) -> Step:
    cluster = slots.clusters[place]
    inputs = [*map(slots.at, cluster.leaves), *map(slots.upward, cluster.children)]
    if place != slots.root and cluster.sepset:
        inputs.append(slots.downward(place))
    belief = contracted(list(filter(None, inputs)), *cluster.variables).normalised()
    return slots.step("clique_belief", f"belief of {_label(slots, place)}", belief)
