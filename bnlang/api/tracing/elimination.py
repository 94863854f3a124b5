"""Each factor that a plan makes: for elimination, enumeration and max-product."""

from collections.abc import Iterator, Sequence

from bnlang.api.display import format_number
from bnlang.api.tracing.best_states import best_states
from bnlang.api.tracing.naming import joined
from bnlang.api.tracing.report import Section, Step, section_of
from bnlang.api.tracing.slots import Slots
from bnlang.network import Scope

_OUTWARD = (
    "The same tree of factors is then run backward. A factor times what comes back to it is the "
    "joint weight of its variables and the evidence."
)


def factors_made(slots: Slots) -> Iterator[Section]:
    clusters, naming = slots.clusters, slots.naming
    # A cluster that only hands one message or table on makes nothing new.
    labels: dict[int, str] = {}
    made: list[int] = []
    for place, (eliminated, sepset, leaves, children) in enumerate(clusters):
        if len(children) == 1 and not leaves and not eliminated:
            labels[place] = labels[children[0]]
        elif _hands_a_table_on(slots, place):
            [labels[place]] = own_factors(slots, place)
        else:
            made.append(place)
            labels[place] = f"f{len(made)}({joined(naming.names(sepset))})"

    def forward(place: int) -> Step:
        eliminated, _, _, children = clusters[place]
        product = formula(slots, place, [labels[child] for child in children], eliminated)
        data = {"eliminated": naming.names(eliminated)}
        return slots.step("factor", f"{labels[place]} = {product}", slots.upward(place), data)

    def backward(place: int) -> Step:
        return slots.step("backward", f"back to {labels[place]}", slots.downward(place))

    order = [name for cluster in clusters for name in naming.names(cluster.eliminated)]
    if slots.plan.method == "enumeration":
        title, notes = "Enumeration", ["The whole joint table is built, and then summed."]
    else:
        title, notes = "Elimination", [f"The order is {joined(order)}."] * bool(order)
    yield section_of(title, notes, made, forward)
    if returning := list(filter(slots.is_sent_down, reversed(made))):
        yield section_of("Backward pass", [_OUTWARD], returning, backward)
    yield from _normalisation(slots, labels[slots.root])
    yield from best_states(slots, labels)


def _hands_a_table_on(slots: Slots, place: int) -> bool:
    eliminated, _, leaves, children = slots.clusters[place]
    is_one_table = len(leaves) == len(own_factors(slots, place)) == 1
    return is_one_table and not eliminated and not children and place != slots.root


def _normalisation(slots: Slots, label: str) -> Iterator[Section]:
    last = slots.upward(slots.root)
    if last and last.scope and not slots.plan.sliced:
        posterior = last.normalised()
        text = f"{label} / {format_number(posterior.divisor)}"
        note = "The last factor, divided by its sum, is the posterior."
        yield Section("Normalisation", [note], [slots.step("normalised", text, posterior)])


def formula(slots: Slots, place: int, incoming: Sequence[str], eliminated: Scope) -> str:
    """A message from a cluster: its own tables times the `incoming` messages, less `eliminated`."""
    product = joined([*own_factors(slots, place), *incoming], " × ") or "1"
    if not eliminated:
        return product
    operation = "max" if slots.plan.task.maximised.issuperset(eliminated) else "sum"
    return f"{operation} over {joined(slots.naming.names(eliminated))} of {product}"


def own_factors(slots: Slots, place: int) -> list[str]:
    """Leaves past the problem's factors are tables of ones."""
    count = len(slots.naming.problem.factors)
    return [slots.naming.factor(leaf) for leaf in slots.clusters[place].leaves if leaf < count]
