"""Lowers a term, or rows, to a table and the helpers that keep it small."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from bnlang.compiler import limits
from bnlang.compiler.binding.symbols import AlreadyReported, VariableSymbol, Watch
from bnlang.compiler.tables.distributions import Target, certainly, of_value, probabilities
from bnlang.compiler.tables.odometer import Helper
from bnlang.compiler.tables.rows import Rows, fill_table
from bnlang.compiler.tables.splitting import SMALL_GRID, Splitter
from bnlang.compiler.values.comparison import Side
from bnlang.compiler.values.evaluation import evaluate
from bnlang.compiler.values.grid import EVERYWHERE, BadCell, Grid, States, every_state, is_truth
from bnlang.compiler.values.terms import Term, mentions
from bnlang.compiler.values.types import BOOL, Type, is_whole, number_text
from bnlang.diagnostics import CompileError, Span
from bnlang.network import MAX_TABLE_ENTRIES, Array, NetworkBuilder, Scope

Body: TypeAlias = Term | Rows
Fill: TypeAlias = Callable[[Grid, Term], Array]

# Helpers forget that two parts share a variable, so such a term stays whole for longer.
_SMALL_TANGLED_GRID = 4096
_PROBE_GRID = 2**18
_MOST_IDLE_STATES = 1000


class Inputs(NamedTuple):
    """The variable in each slot."""

    types: tuple[Type, ...]
    names: Sequence[str]

    @classmethod
    def of(cls, variables: Sequence[VariableSymbol]) -> "Inputs":
        types = tuple([variable.type for variable in variables if variable.type])
        if len(types) < len(variables):
            raise AlreadyReported
        return cls(types, [variable.name for variable in variables])

    def grid(self, scope: Sequence[int]) -> Grid:
        return Grid([every_state(of) for of in self.types], self.names, scope)


class Lowered(NamedTuple):
    """A table over slots. Those past the inputs' are the helpers, in order."""

    scope: tuple[int, ...]
    table: Array
    helpers: tuple[tuple[tuple[int, ...], Array], ...] = ()

    def placed(self, builder: NetworkBuilder, inputs: Sequence[int]) -> Scope:
        """Add the helpers to a network, given the inputs' positions. Returns the table's scope."""
        positions = list(inputs)
        for scope, table in self.helpers:
            helper = builder.add_helper(tuple(map(str, range(table.shape[-1]))))
            builder.set_table(helper, tuple(positions[slot] for slot in scope), table)
            positions.append(helper)
        return tuple([positions[slot] for slot in self.scope])


class TableMaker:
    """Makes the tables of one model or query, and keeps count of their size."""

    def __init__(self, watch: Watch | None) -> None:
        self._watch = watch
        self._entries = 0
        self._helper_tables: dict[tuple[tuple[int, ...], bytes], Array] = {}

    def reserve(self, owner: str, sizes: list[int], span: Span) -> None:
        limits.check_table_size(owner, sizes, span)
        self._spend(limits.cell_count(sizes), span)

    def conditional(self, body: Body, inputs: Inputs, target: Target) -> Lowered:
        if isinstance(body, Rows):
            return self._from_rows(body, inputs, target.name, target)

        def fill(grid: Grid, term: Term) -> Array:
            table = probabilities(grid, term, target, EVERYWHERE)
            return _spread(table, (*grid.shape, target.type.size))

        return self.of_term(body, inputs, target.name, target.type.size, fill)

    def potential(self, body: Rows, inputs: Inputs) -> Lowered:
        return self._from_rows(body, inputs, "this factor", None)

    def equation(
        self, body: Term, inputs: Inputs, name: str, intern: Callable[[Type], Type]
    ) -> tuple[Lowered, Type]:
        """The table of a variable that is defined with `=`, and its inferred type."""
        inferred = BOOL

        def fill(grid: Grid, term: Term) -> Array:
            nonlocal inferred
            for part in (*_probe(grid), grid):
                side = Side(term, evaluate(part, term))
                inferred = _inferred_type(part, side, name)
                limits.check_table_size(name, [*grid.shape, inferred.size], term.span)
            self._spend(limits.cell_count([*grid.shape, max(inferred.size - 2, 0)]), term.span)
            table = of_value(grid, side, Target(name, inferred, is_equation=True), EVERYWHERE)
            return _spread(table, (*grid.shape, inferred.size))

        lowered = self.of_term(body, inputs, name, 2, fill)
        return lowered, intern(inferred)

    def of_term(
        self,
        term: Term,
        inputs: Inputs,
        owner: str,
        width: int,
        fill: Fill,
    ) -> Lowered:
        """`fill` makes `width` entries for each cell, from the term or what splitting leaves."""
        slots = mentions(term)
        scope = tuple(sorted(set(slots)))
        sizes = [inputs.types[slot].size for slot in scope]
        entries = limits.cell_count(sizes) * width
        small = SMALL_GRID if len(slots) == len(scope) else _SMALL_TANGLED_GRID
        if len(scope) > 1 and entries > small * width and max(sizes) <= _PROBE_GRID:
            try:
                if lowered := self._split(term, inputs, owner, width, fill, entries):
                    return lowered
            except BadCell:  # the whole grid tells whether that cell can occur, and names it
                if entries > MAX_TABLE_ENTRIES // 10:
                    raise
        self.reserve(owner, [*sizes, width], term.span)
        return Lowered(scope, fill(inputs.grid(scope), term))

    def _split(
        self,
        term: Term,
        inputs: Inputs,
        owner: str,
        width: int,
        fill: Fill,
        entries_if_whole: int,
    ) -> Lowered | None:
        splitter = Splitter([every_state(of) for of in inputs.types], inputs.names)
        term = splitter.split(term)
        grid = splitter.grid(term)
        entries = limits.cell_count(grid.shape) * width
        if splitter.obstacle and entries > MAX_TABLE_ENTRIES:
            raise splitter.obstacle
        in_helpers = sum(helper.codes.size * helper.size for helper in splitter.helpers)
        if entries_if_whole <= min(entries + in_helpers, MAX_TABLE_ENTRIES):
            return None
        self.reserve(owner, [*grid.shape, width], term.span)
        self._spend(in_helpers, term.span)
        table = fill(grid, term)
        helpers = tuple((helper.scope, self._table_of(helper)) for helper in splitter.helpers)
        return Lowered(grid.scope, table, helpers)

    def _table_of(self, helper: Helper) -> Array:
        key = ((*helper.codes.shape, helper.size), helper.codes.tobytes())
        if key not in self._helper_tables:
            self._helper_tables[key] = certainly(helper.codes, helper.size)
        return self._helper_tables[key]

    def _from_rows(self, body: Rows, inputs: Inputs, owner: str, target: Target | None) -> Lowered:
        sizes = [of.size for of in inputs.types] + ([target.type.size] if target else [])
        self.reserve(owner, sizes, body.span)
        scope = tuple(range(body.width))
        return Lowered(scope, fill_table(inputs.grid(scope), body, owner, target))

    def _spend(self, entries: int, span: Span) -> None:
        if self._entries + entries > limits.MAX_MODEL_ENTRIES:
            raise limits.too_many_entries(span)
        self._entries += entries
        if self._watch:
            self._watch.check(self._entries)


def _spread(table: Array, shape: tuple[int, ...]) -> Array:
    return np.ascontiguousarray(table if table.shape == shape else np.broadcast_to(table, shape))


def _probe(grid: Grid) -> list[Grid]:
    """A corner of a large grid, on which a table that is too large shows cheaply."""
    if limits.cell_count(grid.shape) <= _PROBE_GRID:
        return []
    room, kept = _PROBE_GRID, []
    for size in grid.shape:
        kept.append(np.arange(size)[-room:])
        room = max(room // size, 1)
    return [grid.narrowed(kept)]


def _inferred_type(grid: Grid, side: Side, name: str) -> Type:
    if is_truth(side.value):
        return BOOL
    message = f"{name} needs a type, as only a bool or an integer type is inferred"
    hint = f"list its states: `var {name}: {{...}} = ...`"
    if isinstance(side.value, States) and not side.value.type.is_numeric:
        raise CompileError(message, side.term.span, hint)
    numbers = grid.numbers(side.value, side.term, EVERYWHERE)
    is_integer = (np.abs(numbers) <= 2**53) & is_whole(numbers)
    if (cell := grid.first_cell(~is_integer, EVERYWHERE)) is not None:
        message += f", and its value is {number_text(grid.at(numbers, cell))}"
        raise grid.bad_cell(message, side.term, cell, hint + "; for P(true), write ~ and not =")
    values = np.unique(np.round(numbers)).astype(int).tolist()
    everything = range(values[0], values[-1] + 1)
    if len(everything) - len(values) <= _MOST_IDLE_STATES:
        return Type(everything)
    return Type(tuple(map(str, values)))
