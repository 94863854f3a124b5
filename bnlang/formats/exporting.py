"""What the writers share: names that fit a format, tables without helpers, and exact numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import Error, counted, listed
from bnlang.network import Array, Network, Variable
from bnlang.network.full_table import defining_factors, full_table

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_ENTRIES_AT_ONCE = 100_000


class Naming(NamedTuple):
    """The names that a format allows. Each rule leaves a name that fits as it is."""

    format: str
    fit_variable: Callable[[str], str]
    fit_state: Callable[[str], str]
    keeps_bins: bool = False


class Conditional(NamedTuple):
    variable: Variable
    parents: list[Variable]
    table: Array  # axes (*parents, variable)


def one_line(name: str) -> str:
    return _UNPRINTABLE.sub("_", name) or "_"


def identifier(name: str) -> str:
    """An ASCII letter, and then letters, digits and underscores."""
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        return name
    for sign, word in (("<=", "le_"), (">=", "ge_"), ("<", "lt_"), (">", "gt_"), ("+", "_plus")):
        name = name.replace(sign, word)
    name = re.sub(r"[\W_]+", "_", re.sub(r"^-(?=\d)", "minus_", name), flags=re.ASCII).strip("_")
    return name if name[:1].isalpha() else f"x{name}"


def prepared(network: Network, naming: Naming, notes: list[str]) -> Network:
    """`network` under names that fit the format, with a note on all that is changed or lost."""
    require_private_helpers(network)
    names = dict(zip(network.positions, _fitted(tuple(network.positions), naming.fit_variable)))
    fit_states = cache(lambda states: _fitted(states, naming.fit_state))
    variables = list(network.variables)
    changed_states = {}
    for position in network.visible:
        old = variables[position]
        states, parents = fit_states(old.states), tuple(names[name] for name in old.parents)
        changed_states.update(
            {pair: old.name for pair in zip(old.states, states) if pair[0] != pair[1]}
        )
        variables[position] = replace(old, name=names[old.name], states=states, parents=parents)
    if changes := [f"{old!r} is {new}" for old, new in names.items() if old != new]:
        notes.append(_renaming_note(naming, "variable name", changes))
    if changes := [f"{old!r} of {owner} is {new}" for (old, new), owner in changed_states.items()]:
        notes.append(_renaming_note(naming, "state name", changes))
    if not naming.keeps_bins and (binned := [v.name for v in network.variables if v.edges]):
        notes.append(f"the bins of {listed(binned)} are plain states in {naming.format}")
    return replace(network, variables=tuple(variables))


def conditional(network: Network, variable: int) -> Conditional:
    scope, table, _ = full_table(network, variable)
    *parents, child = (network.variables[member] for member in scope)
    return Conditional(child, parents, table)


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly `value`."""
    return repr(value + 0.0).removesuffix(".0")  # the addition takes the sign off -0


def row_texts(table: Array, spell: Callable[[float], str] = number_text) -> Iterator[list[str]]:
    """The numbers of each row of `table`, the last parent changing fastest."""
    rows = table.reshape(-1, table.shape[-1])
    step = _ENTRIES_AT_ONCE // rows.shape[1] + 1
    for start in range(0, len(rows), step):
        values, which = np.unique(rows[start : start + step], return_inverse=True)
        texts = np.array([spell(value) for value in values.tolist()], dtype=object)
        yield from texts[which].tolist()


def _fitted(names: tuple[str, ...], fit: Callable[[str], str]) -> tuple[str, ...]:
    """Distinct names that fit. Those that fit already are never the ones to give way."""
    taken = {name for name in names if fit(name) == name}
    return tuple(name if fit(name) == name else unused(fit(name), taken) for name in names)


def unused(name: str, taken: set[str]) -> str:
    """`name`, with a number after it if need be. It is added to `taken`."""
    candidate, count = name, 1
    while candidate in taken:
        count = count + 1 if count < 9 else max(count + 1, len(taken))  # never a long search
        candidate = f"{name}_{count}"
    taken.add(candidate)
    return candidate


def _renaming_note(naming: Naming, what: str, changes: Sequence[str]) -> str:
    unfit = counted(len(changes), what)
    return f"{naming.format} cannot hold {unfit}, renamed in the file: {listed(changes)}"


def require_private_helpers(network: Network) -> None:
    """Summing a random helper out of two tables would lose the dependence between them."""
    if len(network.visible) == len(network.variables):
        return
    owners: dict[int, int] = {}
    for variable in filter(network.conditionals.__contains__, network.visible):
        for scope, table, _ in defining_factors(network, variable)[:-1]:
            owner = owners.setdefault(scope[-1], variable)
            if owner != variable and (table.max(axis=-1) < 1).any():
                both = listed([network.variables[v].name for v in (owner, variable)])
                raise Error(f"cannot write {both} as separate tables: they share a hidden cause")
