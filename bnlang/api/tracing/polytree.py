"""Pearl's π and λ messages.

The plan passes messages between each table and each of its variables. Between a variable and its
own table those are π(X) and λ(X); between a parent and its child's table, the two messages of
that arc. A message that the plan never holds whole is the product of the slots it would be made of.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bnlang.api.tracing.report import Section, Step, section_of
from bnlang.api.tracing.slots import Slots, Weights, contracted

_LEGEND = (
    "π comes from the causes and λ from the effects. A message on an arc is about the parent. "
    "λ(X) is the product of the λ messages into X, and π(X) is the table of X, weighted by the π "
    "messages into X and summed. None is normalised, and only those that the answer needs are sent."
)


class _Message(NamedTuple):
    leaf: int  # the table at one end
    variable: int  # and the variable at the other
    is_from_table: bool
    weights: Callable[[], Weights | None]


def has_pearl_messages(slots: Slots) -> bool:
    """Not where variables ride along in the messages, or are maximised over."""
    plan = slots.plan
    is_plain = not plan.task.maximised and not plan.task.probes and slots.has_numbers
    return plan.method == "polytree" and is_plain and all(len(c.sepset) < 2 for c in plan.clusters)


def pearl(slots: Slots) -> Iterator[Section]:
    inward, outward = (
        [message for message in messages if message.variable not in slots.naming.owners]
        for messages in (_inward(slots), _outward(slots))
    )
    step = partial(_step, slots)
    if inward:
        yield section_of("Messages inward", [_LEGEND], inward, step)
    if outward:
        yield section_of("Messages outward", [], outward, step)
    scopes = slots.schedule.scopes
    outputs = [slot for slot in slots.schedule.outputs if slots.naming.visible(scopes[slot])]
    if outputs and not slots.plan.sliced:
        notes = ["BEL(X) is π(X) λ(X), normalised."]
        yield section_of("Beliefs", notes, outputs, partial(_belief, slots))


def _senders(slots: Slots, place: int) -> dict[int, list[int]]:
    """For each variable of a cluster but the one it sends to, the clusters that send to that."""
    senders: dict[int, list[int]] = {}
    for child in slots.clusters[place].children:
        senders.setdefault(slots.clusters[child].sepset[0], []).append(child)
    return senders


def _tables(slots: Slots) -> list[int]:
    """The clusters that stand for a table, in the order of the inward pass."""
    return [p for p, c in enumerate(slots.clusters) if c.leaves and c.sepset and p != slots.root]


def _inward(slots: Slots) -> Iterator[_Message]:
    for place in _tables(slots):
        _, (toward,), (leaf,), _ = slots.clusters[place]
        for variable, senders in _senders(slots, place).items():
            yield _Message(leaf, variable, False, partial(_gathered, slots, senders, variable))
        yield _Message(leaf, toward, True, partial(slots.upward, place))


def _outward(slots: Slots) -> Iterator[_Message]:
    for place in filter(slots.is_sent_down, reversed(_tables(slots))):
        others, (toward,), (leaf,), _ = slots.clusters[place]
        yield _Message(leaf, toward, False, partial(slots.downward, place))
        for variable in others:
            yield _Message(leaf, variable, True, partial(_passed_on, slots, place, variable))


def _gathered(slots: Slots, senders: list[int], variable: int) -> Weights:
    return contracted(list(filter(None, map(slots.upward, senders))), variable)


def _passed_on(slots: Slots, place: int, variable: int) -> Weights:
    """From a table to one variable: the table times what its other variables have sent it."""
    senders = [c for v, group in _senders(slots, place).items() if v != variable for c in group]
    [leaf] = slots.clusters[place].leaves
    inputs = [slots.at(leaf), slots.downward(place), *map(slots.upward, senders)]
    return contracted(list(filter(None, inputs)), variable)


def _step(slots: Slots, message: _Message) -> Step:
    naming, name = slots.naming, slots.naming.name(message.variable)
    child = naming.origins[message.leaf].child
    other = (
        naming.factor(message.leaf)
        if child is None
        else naming.owners.get(child, naming.name(child))
    )
    if child == message.variable:
        kind, symbol = ("pi", "π") if message.is_from_table else ("lambda", "λ")
        return slots.step(kind, f"{symbol}({name})", message.weights(), beside=True)
    kind, symbol = ("lambda", "λ") if message.is_from_table else ("pi", "π")
    source, target = (other, name) if message.is_from_table else (name, other)
    text = f"{symbol} {source} → {target}"
    ends = {"source": source, "target": target}
    return slots.step(f"{kind}_message", text, message.weights(), ends, beside=True)


def _belief(slots: Slots, slot: int) -> Step:
    weights = slots.at(slot)
    assert weights is not None
    text = f"BEL({slots.naming.name(weights.scope[0])})"
    return slots.step("belief", text, weights.normalised(), beside=True)
