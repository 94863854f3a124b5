"""How max-product reads the likeliest states back from its factors."""

from collections.abc import Mapping
from decimal import Decimal

from bnlang.api.display import format_number
from bnlang.api.tracing.naming import joined
from bnlang.api.tracing.report import Section, Step, section_of
from bnlang.api.tracing.slots import Slots, as_data
from bnlang.engines.wide import ARITHMETIC

_TRACEBACK = "From the last maximum to the first, each variable takes the state that gave it."
_POSTERIOR = "The weight of the evidence comes from one more pass, with sums in place of maxima."


def best_states(slots: Slots, labels: Mapping[int, str]) -> list[Section]:
    """`labels` has what to call the result of each cluster."""
    if slots.best is None:
        return []
    naming, (states, log_p) = slots.naming, slots.best
    variables = naming.network.variables

    def chosen(place: int) -> dict[str, str]:
        maximised = [v for v in sorted(slots.clusters[place].eliminated) if v in states]
        return {naming.name(v): variables[v].states[states[v]] for v in maximised}

    def choice(place: int) -> Step:
        settings = joined([f"{name} = {state}" for name, state in chosen(place).items()])
        return Step("choice", f"from {labels[place]}", {"states": chosen(place)}, settings)

    places = list(filter(chosen, reversed(range(len(slots.clusters)))))
    sections = [section_of("Traceback", [_TRACEBACK], places, choice)] * bool(places)
    if (root := slots.upward(slots.root)) and not slots.plan.sliced:
        sections.append(_posterior(root.first(1)[0], ARITHMETIC.exp(Decimal(log_p))))
    return sections


def _posterior(weight: Decimal, p: Decimal) -> Section:
    evidence = ARITHMETIC.divide(weight, p)
    ratio = f"{format_number(weight)} / {format_number(evidence)} = {format_number(p)}"
    step = Step("posterior", "best weight / weight of the evidence", as_data(p), ratio)
    return Section("Posterior", [_POSTERIOR], [step])
