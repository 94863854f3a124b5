"""The format of the UAI inference competitions: counts, scopes and tables, with no names."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from bnlang.diagnostics import CompileError, Source, Span, counted, listed
from bnlang.formats.draft import MAX_PARENTS, find_cycle
from bnlang.formats.exporting import require_private_helpers, row_texts
from bnlang.formats.normalising import normalise_together
from bnlang.formats.snippets import Snippet, whole
from bnlang.network import (
    MAX_TABLE_ENTRIES,
    MAX_VARIABLES,
    Array,
    Factor,
    Network,
    NetworkBuilder,
    Scope,
    Variable,
)
from bnlang.network.full_table import full_table

MAX_STATES = 10_000_000  # of all variables together
_COMMENTS = r"(#.*)"
_HEADER = re.compile(r"\s*(BAYES|MARKOV)\b", re.IGNORECASE)
_ROUNDING = 1e-5  # the usual writers print six digits


class _Numbers:
    """The numbers of a file, taken from the front. Their counts decide what each one means."""

    def __init__(self, snippet: Snippet) -> None:
        self._snippet = snippet
        self._values = snippet.numbers("this UAI file")
        self._taken = 0

    def __len__(self) -> int:
        return len(self._values) - self._taken

    def span(self, offset: int = -1) -> Span:
        """The place of a number, counting from the next. By default, of the last one taken."""
        return self._snippet.words(max(0, self._taken + offset)).span

    def integer(self, what: str, least: int, most: int) -> int:
        self._require(1, what)
        value = self._values.item(self._taken)
        self._taken += 1
        if not (least <= value <= most and value.is_integer()):
            allowed = f"a whole number from {least:,} to {most:,}" if least < most else f"{least:,}"
            raise CompileError(f"{what} must be {allowed}, not {value:.12g}", self.span())
        return int(value)

    def weights(self, what: str, shape: list[int]) -> Array:
        count = math.prod(shape)
        if count > MAX_TABLE_ENTRIES:
            limit = f"the limit of {MAX_TABLE_ENTRIES:,} entries"
            raise CompileError(f"{what} is past {limit}", self.span(0))
        self.integer(f"the number of entries in {what}", count, count)
        self._require(count, f"the end of {what}")
        table = self._values[self._taken : self._taken + count]
        if not 0 <= table.min() <= table.max() < math.inf:
            first = int(np.argmin(np.isfinite(table) & (table >= 0)))
            hint = "a weight is a finite number that is not negative"
            raise CompileError(f"{what} holds {table[first]:g}", self.span(first), hint)
        if not table.any():
            raise CompileError(f"{what} is all zeros, so no state is possible", self.span(0))
        self._taken += count
        return table.reshape(shape)

    def require_end(self) -> None:
        if self:
            message = f"{counted(len(self), 'number')} too many at the end of this UAI file"
            raise CompileError(message, self.span(0), "check the counts")

    def _require(self, count: int, what: str) -> None:
        if count > len(self):
            raise CompileError(f"this UAI file ends before {what}", self.span(len(self) - 1))


def read(source: Source) -> Network:
    content = whole(source, _COMMENTS)
    if not (header := _HEADER.match(content.text)):
        raise CompileError("a UAI model starts with BAYES or MARKOV", content.words(0).span)
    numbers = _Numbers(content.part(header.end(), len(content.text)))
    sizes = _read_sizes(numbers)
    factors = _read_factors(numbers, sizes)
    numbers.require_end()
    conditionals = _as_conditionals(factors, len(sizes)) if header[1].upper() == "BAYES" else None
    return _assemble(sizes, conditionals or factors)


def read_evidence(source: Source) -> dict[str, str]:
    numbers = _Numbers(whole(source, _COMMENTS))
    if numbers and len(numbers) % 2 == 0:  # the older form starts with a count of cases
        numbers.integer("the number of cases in an evidence file of even length", 1, 1)
    findings: dict[str, str] = {}
    for _ in range(numbers.integer("the number of findings", 0, MAX_VARIABLES) if numbers else 0):
        name = f"x{numbers.integer('a variable', 0, MAX_VARIABLES)}"
        state = str(numbers.integer(f"the state of {name}", 0, MAX_STATES))
        if findings.setdefault(name, state) != state:
            raise CompileError(f"{name} is both {findings[name]} and {state}", numbers.span())
    numbers.require_end()
    return findings


def _read_sizes(numbers: _Numbers) -> list[int]:
    count = numbers.integer("the number of variables", 1, MAX_VARIABLES)
    sizes = [numbers.integer(f"the number of states of x{v}", 1, MAX_STATES) for v in range(count)]
    if sum(sizes) > MAX_STATES:
        raise CompileError(f"this is past the limit of {MAX_STATES:,} states", numbers.span())
    return sizes


def _read_factors(numbers: _Numbers, sizes: list[int]) -> list[Factor]:
    count = numbers.integer("the number of factors", 0, MAX_TABLE_ENTRIES)
    scopes = [_read_scope(numbers, f"factor {index}", len(sizes)) for index in range(count)]
    return [
        Factor(scope, numbers.weights(f"the table of factor {index}", [sizes[v] for v in scope]))
        for index, scope in enumerate(scopes)
    ]


def _read_scope(numbers: _Numbers, factor: str, variable_count: int) -> Scope:
    length = numbers.integer(f"the number of variables in {factor}", 0, MAX_PARENTS + 1)
    what = f"a variable of {factor}"
    scope = tuple(numbers.integer(what, 0, variable_count - 1) for _ in range(length))
    if len(set(scope)) < length:
        raise CompileError(f"{factor} names a variable twice", numbers.span())
    return scope


def _as_conditionals(factors: list[Factor], variable_count: int) -> list[Factor] | None:
    """The factors as the tables of a Bayesian network, if that is what they are."""
    if len(factors) != variable_count or not all(factor.scope for factor in factors):
        return None
    for factors_with_child_last in (factors, list(map(_first_axis_last, factors))):
        parents = {scope[-1]: scope[:-1] for scope, _, _ in factors_with_child_last}
        if len(parents) < variable_count or find_cycle(parents):
            continue
        tables = [table.reshape(-1, table.shape[-1]) for _, table, _ in factors_with_child_last]
        normalised, faults = normalise_together(tables, _ROUNDING)
        if not faults:
            pairs = zip(factors_with_child_last, normalised)
            return [Factor(f.scope, rows.reshape(f.table.shape), True) for f, rows in pairs]
    return None


def _first_axis_last(factor: Factor) -> Factor:
    """Against the specification, some writers put the child first."""
    return Factor((*factor.scope[1:], factor.scope[0]), np.moveaxis(factor.table, 0, -1))


def _assemble(sizes: list[int], factors: list[Factor]) -> Network:
    builder = NetworkBuilder()
    parents = {factor.scope[-1]: factor.scope[:-1] for factor in factors if factor.is_conditional}
    for variable, size in enumerate(sizes):
        names = tuple(f"x{parent}" for parent in parents.get(variable, ()))
        builder.add_variable(Variable(f"x{variable}", _numbered_states(size), names))
    for scope, table, is_conditional in factors:
        if is_conditional:
            builder.set_table(scope[-1], scope[:-1], table)
        elif scope:
            builder.add_potential(scope, table)
        else:  # a constant still counts towards Z
            builder.add_potential((0,), np.full(sizes[0], table))
    in_a_factor = {variable for factor in factors for variable in factor.scope}
    for variable, size in enumerate(sizes):
        if variable not in in_a_factor:
            builder.add_potential((variable,), np.ones(size))
    return builder.build()


def write(network: Network, notes: list[str]) -> Iterator[str]:
    require_private_helpers(network)
    places = {variable: place for place, variable in enumerate(network.visible)}
    if (note := _numbering_note(network)) is not None:
        notes.append(note)
    factors = [full_table(network, v) for v in network.visible if v in network.conditionals]
    factors += network.potentials
    yield "MARKOV" if network.potentials else "BAYES"
    yield f"{len(places)}\n{' '.join(str(network.sizes[v]) for v in places)}\n{len(factors)}"
    for factor in factors:
        yield " ".join(map(str, [len(factor.scope), *(places[v] for v in factor.scope)]))
    for factor in factors:
        yield f"\n{factor.table.size}"
        yield from map(" ".join, row_texts(factor.table, _without_exponent))


def _without_exponent(value: float) -> str:
    """Exact all the same. Some readers of UAI, pgmpy's among them, take no exponent."""
    return np.format_float_positional(value + 0.0, trim="-")


def _numbering_note(network: Network) -> str | None:
    variables = [network.variables[position] for position in network.visible]
    changes = [
        f"{v.name} is x{place}" for place, v in enumerate(variables) if v.name != f"x{place}"
    ]
    if not changes and all(v.states == _numbered_states(len(v.states)) for v in variables):
        return None
    note = "UAI holds no names, so variables and states are numbered from 0 in their order"
    return f"{note}: {listed(changes)}" if changes else note


@lru_cache(maxsize=256)
def _numbered_states(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
