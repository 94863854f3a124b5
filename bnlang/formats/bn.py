"""Writes a network as a .bn model, in the layout that `bnlang fmt` gives."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise, product

from bnlang.formats.exporting import (
    Naming,
    identifier,
    number_text,
    one_line,
    prepared,
    row_texts,
    unused,
)
from bnlang.formats.gates import ordered_for_gates
from bnlang.formats.row_patterns import Case, condensed
from bnlang.network import BOOL_STATES, Array, Factor, Network, Scope, Variable
from bnlang.network.full_table import full_table
from bnlang.syntax.printer.layout import WIDTH, Bracket, Page, Pieces, Row, bracketed, flat
from bnlang.syntax.spelling import RESERVED_WORDS, SIGNED_NUMBER, normalised, quoted, spelt_name

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_WORD = r"[A-Za-z_]\w*"
_KEY = rf"(?:{_WORD}|0|[1-9][0-9]{{0,8}})"
_FULL_NAME = re.compile(rf"{_WORD}(?:\[{_KEY}(?:,{_KEY})*\]|\.{_WORD})+", re.ASCII)
_WORDS_WITH_A_MEANING = ("uniform", "rest", "leak", "inf", "bool")
_LONGEST_TYPE_NAME = 24

TypeKey = tuple[tuple[str, ...], bool]  # the states, and whether they are bins


def write(network: Network, notes: list[str]) -> Iterator[str]:
    kept = [variable for variable in network.gates if _stays_a_gate(network, variable)]
    network = ordered_for_gates(network, kept, notes, strongest_first=False)
    network = prepared(network, Naming(".bn", _fitting, _fitting, keeps_bins=True), notes)
    was_short = None
    for text in _Writer(network, set(kept)).statements():
        # One-line statements of one kind stay together; all else is set apart.
        is_short = text.count("\n") == 1 and text.split(maxsplit=1)[0]
        yield ("" if was_short is None or (is_short and is_short == was_short) else "\n") + text[
            :-1
        ]
        was_short = is_short


def _fitting(name: str) -> str:
    return normalised(one_line(name))


def _stays_a_gate(network: Network, variable: int) -> bool:
    causes, strongest_first = network.gates[variable]
    members = [network.variables[member] for cause in causes for member in cause.scope]
    if not causes or any(member.is_helper for member in members):
        return False
    # In the language, numbers and truth values are stronger by value, however they are listed.
    rising = network.variables[variable].states[:: -1 if strongest_first else 1]
    if all(map(SIGNED_NUMBER.fullmatch, rising)):
        return all(float(low) < float(high) for low, high in pairwise(rising))
    return rising != BOOL_STATES[::-1]


class _Writer:
    def __init__(self, network: Network, gates: set[int]) -> None:
        self._network = network
        self._gates = gates
        self._taken = {re.split(r"[\[.]", name)[0] for name in network.positions}
        self._taken.update(network.positions, _WORDS_WITH_A_MEANING)
        self._spellings = {
            states: [self._spell_state(state) for state in states]
            for states in {variable.states for variable in network.variables}
        }
        self._type_names: dict[TypeKey, str] = {}

    def statements(self) -> Iterator[str]:
        yield from self._shared_types()
        yield from map(self._variable, self._network.visible)
        yield from map(self._factor, self._network.potentials)

    def _spell_state(self, state: str) -> str:
        if state in BOOL_STATES or _INTEGER.fullmatch(state):
            return state
        return quoted(state) if state in self._taken else spelt_name(state)

    def _states(self, position: int) -> list[str]:
        return self._spellings[self._network.variables[position].states]

    def _name(self, position: int) -> str:
        return _spell_variable(self._network.variables[position].name)

    def _shared_types(self) -> Iterator[str]:
        users: dict[TypeKey, list[Variable]] = defaultdict(list)
        for position in self._network.visible:
            variable = self._network.variables[position]
            users[_type_key(variable)].append(variable)
        taken = self._taken.union(*self._spellings)
        for key, (first, *others) in users.items():
            if others and first.states != BOOL_STATES and not _integer_range(first):
                self._type_names[key] = unused(_type_name(first), taken)
                yield _printed([f"type {self._type_names[key]} = ", *self._type(first)])

    def _type(self, variable: Variable) -> Pieces:
        if variable.edges:
            ends = [state.split("..") for state in variable.states]
            return ["bins", bracketed("()", [ends[0][0], *(high for _, high in ends)])]
        return [_integer_range(variable) or bracketed("{}", self._spellings[variable.states])]

    def _variable(self, position: int) -> str:
        variable = self._network.variables[position]
        head: Pieces = [f"var {self._name(position)}"]
        if variable.states != BOOL_STATES:
            shared = self._type_names.get(_type_key(variable))
            head = [*head, ": ", *([shared] if shared else self._type(variable))]
        if position not in self._network.conditionals:
            return _printed(head)
        if position in self._gates:
            return self._gate(head, position)
        scope, table, _ = full_table(self._network, position)
        if len(scope) == 1:
            return _printed([*head, " ~ ", *self._prior(position, table, head)])
        distinct, cases = condensed(table)
        outcomes = list(self._outcomes(position, distinct))
        rows = self._rows(scope[:-1], cases, outcomes)
        return _printed([*head, f" | {', '.join(map(self._name, scope[:-1]))}"], rows)

    def _factor(self, factor: Factor) -> str:
        distinct, cases = condensed(factor.table[..., None])
        outcomes = [Row((), weight) for weight in row_texts(distinct)]
        head = f"factor {', '.join(map(self._name, factor.scope))}"
        return _printed([head], self._rows(factor.scope, cases, outcomes))

    def _rows(self, parents: Scope, cases: Sequence[Case], outcomes: Sequence[Row]) -> list[Row]:
        columns = [self._states(parent) for parent in parents]
        rows = []
        for pattern, kind in cases:
            cells = [
                "_" if at is None else states[at] for at, states in zip(pattern or (), columns)
            ]
            rows.append(Row(cells or ["else"], outcomes[kind].outcome, outcomes[kind].numbers))
        return rows

    def _outcomes(self, position: int, table: Array) -> Iterator[Row]:
        """The shortest exact form of each row of `table`, as a row with no patterns yet."""
        variable, states = self._network.variables[position], self._states(position)
        for numbers in row_texts(table.clip(0, 1)):  # rounding can leave an entry above 1
            if variable.is_bool and (chance := _exact_chance(variable, numbers)):
                yield Row((), [chance])
            elif variable.is_bool:
                yield Row((), [_by_name(states, numbers)])
            elif "1" in numbers and numbers.count("0") == len(numbers) - 1:
                yield Row((), [states[numbers.index("1")]])
            else:
                yield Row((), numbers=numbers)

    def _prior(self, position: int, table: Array, head: Pieces) -> Pieces:
        _, outcome, numbers, _ = next(self._outcomes(position, table))
        if not numbers:
            return outcome
        if (table == 1 / len(table)).all():
            return (
                ["uniform"]
                if "uniform" not in self._network.positions
                else [bracketed("[]", numbers)]
            )
        by_name = _by_name(self._states(position), numbers)
        fits = len(flat([*head, " ~ ", by_name])) <= WIDTH
        return [by_name if fits else bracketed("[]", numbers)]

    def _gate(self, head: Pieces, position: int) -> str:
        variable = self._network.variables[position]
        rows = [row for cause in self._network.gates[position].causes for row in self._cause(cause)]
        is_or = variable.states == BOOL_STATES and all(isinstance(r.outcome[0], str) for r in rows)
        return _printed([*head, " ~ noisy_or" if is_or else " ~ noisy_max"], rows)

    def _cause(self, cause: Factor) -> Iterator[Row]:
        """A row for each case that has an effect. One with none keeps a row, and so its arcs."""
        *parents, position = cause.scope
        has_effect = cause.table[..., 1:].any(axis=-1).ravel()
        has_effect[0] |= not has_effect.any()
        cases = product(*map(self._conditions, parents))
        leak = "true" if "leak" in self._network.positions else "leak"
        for case, outcome in compress(
            zip(cases, self._outcomes(position, cause.table)), has_effect
        ):
            yield outcome._replace(patterns=[" and ".join(case) or leak])

    def _conditions(self, parent: int) -> list[str]:
        """The condition that a parent is in each of its states."""
        variable, name = self._network.variables[parent], self._name(parent)
        if variable.is_bool and variable.name != "leak":
            return [name if state == "true" else f"not {name}" for state in variable.states]
        return [
            f"{quoted(name) if name == 'leak' else name} = {state}"
            for state in self._states(parent)
        ]


def _printed(head: Pieces, rows: Sequence[Row] = ()) -> str:
    page = Page()
    page.statement(head)
    if rows:
        page.table(rows)
    return page.text()


def _by_name(states: Sequence[str], numbers: Sequence[str]) -> Bracket:
    return bracketed(
        "{}", (f"{s}: {number}" for s, number in zip(states, numbers) if number != "0")
    )


def _exact_chance(variable: Variable, numbers: Sequence[str]) -> str | None:
    """P(true) of a bool, if P(false) is exactly what that leaves."""
    by_state = dict(zip(variable.states, numbers))
    return (
        by_state["true"] if number_text(1 - float(by_state["true"])) == by_state["false"] else None
    )


def _spell_variable(name: str) -> str:
    """`Unit[2].flow` needs no quotes, though it is the same name with them."""
    is_path = _FULL_NAME.fullmatch(name) and RESERVED_WORDS.isdisjoint(re.findall(r"\w+", name))
    return name.replace(",", ", ") if is_path else spelt_name(name)


def _type_key(variable: Variable) -> TypeKey:
    return variable.states, variable.edges is not None


def _integer_range(variable: Variable) -> str | None:
    states = variable.states
    if len(states) < 2 or not _INTEGER.fullmatch(states[0]):
        return None
    counted_up = tuple(map(str, range(int(states[0]), int(states[0]) + len(states))))
    return f"{states[0]}..{states[-1]}" if states == counted_up else None


def _type_name(first_user: Variable) -> str:
    """`YesNo` or `LowMidHigh`, or else a name after the first variable of the type."""
    name = "".join(word.capitalize() for state in first_user.states for word in state.split("_"))
    if name.isascii() and name.isidentifier() and len(name) <= _LONGEST_TYPE_NAME:
        return name
    return f"{identifier(first_user.name)}_states"
