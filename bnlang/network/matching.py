"""Matches values that come as data, such as evidence or table cells, to variables and states."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from functools import lru_cache

import numpy as np

from bnlang.diagnostics import Error, listed, nearest, suggest
from bnlang.network.network import Network
from bnlang.network.questions import Finding
from bnlang.network.variable import Variable

_GAPS = frozenset(("", "na", "n/a", "nan", "?", "*"))
_TRUTHS: dict[str | Decimal, str] = {
    "yes": "true",
    "no": "false",
    Decimal(1): "true",
    Decimal(0): "false",
}


def observations(network: Network, evidence: Mapping[str, object]) -> dict[int, int]:
    """The state of each variable that `evidence` observes."""
    if not hasattr(evidence, "items"):
        raise Error(
            f"evidence must map variables to states, but this is a {type(evidence).__name__}",
            hint='write it like {"Weather": "rain"}',
        )
    observed: dict[int, int] = {}
    for name, value in evidence.items():
        variable = variable_named(network, name)
        state = state_of(network.variables[variable], value)
        if state is not None and observed.setdefault(variable, state) != state:
            raise Error(f"the evidence gives {network.variables[variable].name} two states")
    return observed


def findings_of(network: Network, observed: Mapping[int, int]) -> tuple[Finding, ...]:
    findings = []
    for place, state in observed.items():
        variable = network.variables[place]
        weights = np.zeros(len(variable.states))
        weights[state] = 1
        findings.append(Finding(f"{variable.name} = {variable.states[state]}", place, weights))
    return tuple(findings)


def variable_named(network: Network, name: object) -> int:
    """The variable of that name or, failing that, the only one spelt nearly so."""
    positions = network.positions
    if name in positions:
        return positions[name]
    names = list(positions)
    matches = _by_spelling(tuple(names)).get(spelling_of(str(name)), [])
    if len(matches) == 1:
        return positions[names[matches[0]]]
    raise Error(f"there is no variable {name}", hint=suggest(str(name), names, "variables"))


def variables_named(network: Network, names: object) -> list[int]:
    """The variables of a name, or of several. `Rain` or `Rain[*]` is every `Rain[...]`."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [] if names is None else [names]
    found: list[int] = []
    for name in map(str, names):
        found += _family_of(network, name) or [variable_named(network, name)]
    return list(dict.fromkeys(found))


def _family_of(network: Network, name: str) -> list[int]:
    if name in network.positions:
        return []
    pattern = re.compile(".*".join(map(re.escape, name.split("*", 3))) + r"([.\[].*)?")
    return [place for each, place in network.positions.items() if pattern.fullmatch(each)]


def state_of(variable: Variable, value: object) -> int | None:
    """The state that a value means, or None if it means "not observed"."""
    states = variable.states
    if value is None or str(type(value)).endswith(("NAType'>", "NaTType'>")):  # pandas' nulls
        return None
    text = str(value)
    if text in states and (isinstance(value, str) or text != "nan"):
        return states.index(text)
    spelling = spelling_of(text)
    if variable.is_bool:
        spelling = _TRUTHS.get(spelling, spelling)
    matches = _by_spelling(states).get(spelling, [])
    if len(matches) == 1 and (isinstance(value, str) or text != "nan"):
        return matches[0]
    if len(matches) > 1:
        choices = listed([repr(states[match]) for match in matches], "or")
        raise Error(f"{text!r} could be the state {choices} of {variable.name}")
    if spelling in _GAPS:
        return None
    if variable.edges is not None and isinstance(spelling, Decimal):
        return _bin_of(variable, variable.edges, float(spelling))
    match = nearest(text, states)
    raise Error(
        f"{variable.name} has no state {text}",
        None,
        f"did you mean {match}?" if match else None,
        f"its states are {listed(states)}",
    )


@lru_cache(maxsize=512)
def _by_spelling(states: tuple[str, ...]) -> dict[str | Decimal, list[int]]:
    places: dict[str | Decimal, list[int]] = {}
    for place, state in enumerate(states):
        places.setdefault(spelling_of(state), []).append(place)
    return places


def spelling_of(text: str) -> str | Decimal:
    """The same for texts that differ only in case, outer spaces or a number's spelling."""
    folded = unicodedata.normalize("NFC", text.strip()).casefold()
    try:
        number = Decimal(folded)
    except InvalidOperation:
        return folded
    # Decimal would read the state 1_5 as fifteen.
    return folded if number.is_nan() or "_" in folded else number


def _bin_of(variable: Variable, edges: tuple[float, ...], number: float) -> int:
    if not (edges[0] <= number <= edges[-1] and math.isfinite(number)):
        raise Error(
            f"{number:g} is outside the bins of {variable.name}",
            hint=f"they run from {edges[0]:g} to {edges[-1]:g}",
        )
    return min(bisect_right(edges, number), len(edges) - 1) - 1
