"""The second pass: gives each variable its type, and binds what defines it."""

from dataclasses import dataclass
from typing import NamedTuple

from bnlang.compiler.binding.distributions import DistributionBinder
from bnlang.compiler.binding.expressions import Beside
from bnlang.compiler.binding.functions import GATES
from bnlang.compiler.binding.report import Report
from bnlang.compiler.binding.symbols import AlreadyReported, Context, Names, Space, VariableSymbol
from bnlang.compiler.expansion.expander import Declared
from bnlang.compiler.limits import cell_count, check_table_size
from bnlang.compiler.tables.maker import Body
from bnlang.compiler.tables.rows import RowBatch, Rows
from bnlang.compiler.values.terms import Term, constant
from bnlang.compiler.values.types import BOOL, Atom, Type
from bnlang.compiler.variables.row_binding import RowBinder
from bnlang.diagnostics import CompileError, Error, Span, suggest
from bnlang.syntax import parse_rows, tree


@dataclass(eq=False, slots=True)
class Recipe:
    """One object for all equal bodies, so that their table is made once."""

    body: Body


class Piece(NamedTuple):
    """One table to be made: a variable's own, that of one cause of a gate, or a factor."""

    inputs: tuple[VariableSymbol, ...]  # the variable in each slot
    recipe: Recipe


class DefinitionBinder:
    def __init__(self, names: Names, report: Report) -> None:
        self._names = names
        self._report = report
        self._bool = names.intern(BOOL)
        self._recipes: dict[Body, Recipe] = {}
        # What is the same in every pass of a loop is read only in the first.
        self._general_types: dict[tuple[int, Space], Type] = {}
        self._general_recipes: dict[tuple[object, ...], Recipe] = {}

    def declared_type(self, declared: Declared) -> Type | None:
        """None if the type is to be inferred."""
        statement, context, _ = declared
        if statement.type is None:
            return None if isinstance(statement.definition, tree.Equation) else self._bool
        key = (id(statement), _home(context))
        if (found := self._general_types.get(key)) is None:
            binder = DistributionBinder(self._names)
            found = binder.type(statement.type, context)
            if context.depth and not binder.is_specific:
                self._general_types[key] = found
        return found

    def pieces(self, declared: Declared) -> list[Piece]:
        statement, context, symbol = declared
        definition, own = statement.definition, Beside(symbol.name, symbol.type)
        if isinstance(definition, tree.Table | tree.Unknown):
            if not statement.parents and isinstance(definition, tree.Table):
                hint = "name the parents after |, or write `~ distribution` if there are none"
                raise CompileError(
                    f"{symbol.name} has rows but no parents", _header(statement), hint
                )
            return [self._table(statement.parents, definition, context, own, _header(statement))]
        if statement.parents:
            raise _parents_without_rows(statement, symbol.name)
        if isinstance(definition, tree.Gate):
            return self._gate(definition, context, own)
        if definition is None:
            return []
        binder = DistributionBinder(self._names)
        if isinstance(definition, tree.Draw):
            term = binder.distribution(definition.distribution, context, own)
        else:
            term = binder.bind(definition.value, context, own if symbol.type else None)
        return [self._piece(binder, term, context)]

    def factor(self, statement: tree.Factor, context: Context) -> Piece:
        return self._table(statement.scope, statement.table, context, None, _header(statement))

    def _piece(self, binder: DistributionBinder, body: Body, context: Context) -> Piece:
        recipe = Recipe(body)
        if context.depth:
            recipe = self._recipes.setdefault(body, recipe)
        return Piece(tuple(binder.inputs), recipe)

    def _table(
        self,
        header: tuple[tree.Expression, ...],
        table: tree.Table | tree.Unknown,
        context: Context,
        own: Beside | None,
        span: Span,
    ) -> Piece:
        binder = DistributionBinder(self._names)
        rows = RowBinder(binder, context, self._report)
        rows.read_header(header)
        inputs, is_plain = tuple(binder.inputs), rows.is_plain
        if not is_plain and (own is None or isinstance(table, tree.Unknown)):
            raise CompileError("the variables here must be distinct, and no expressions", span)
        if isinstance(table, tree.Unknown):
            return Piece(inputs, Recipe(Term("uniform", (), table.span)))
        types = [symbol.type for symbol in inputs]
        key = (_identity(table, context), _home(context), own and own.type, *types)
        if is_plain and (recipe := self._general_recipes.get(key)):
            return Piece(inputs, recipe)
        binder.is_specific = False
        body = rows.read_rows(table, own, span)
        piece = self._piece(binder, body, context)
        # Text that two statements share must be sound, so that an error is shown at both.
        is_shareable = isinstance(key[0], int) or _is_one_full_batch(body, types)
        if is_plain and is_shareable and not binder.is_specific:
            self._general_recipes[key] = piece.recipe
        return piece

    def _gate(self, gate: tree.Gate, context: Context, own: Beside) -> list[Piece]:
        _check_gate(gate, own)
        pieces: list[Piece] = []
        is_whole = True
        for row in _gate_rows(gate.table):
            try:
                if isinstance(row, tree.Broken):
                    raise AlreadyReported
                for inner in DistributionBinder(self._names).passes(row.clauses, context):
                    pieces.append(self._cause(row, inner, own))
            except Error as error:
                self._report.add(error, context)
                is_whole = False
        if not is_whole:
            raise AlreadyReported
        return pieces

    def _cause(self, row: tree.Row, context: Context, own: Beside) -> Piece:
        """A row draws from its distribution if its condition holds, and else the lowest state."""
        assert own.type is not None
        binder, condition = DistributionBinder(self._names), row.patterns[0]
        if len(row.patterns) > 1 or isinstance(condition, tree.Wildcard | tree.Otherwise):
            hint = "join conditions with `and`; write `leak` for a cause that is always on"
            raise CompileError("a row of a gate starts with one condition", row.span, hint)
        if _is_leak(condition, context, binder):
            return self._piece(binder, binder.distribution(row.outcome, context, own), context)
        lowest = Atom.of_state(own.type.states[-1 if strongest_first(own.type) else 0])
        holds = binder.bind(condition, context)
        draw = binder.distribution(row.outcome, context, own)
        term = Term("if", (holds, draw, constant(lowest, row.span)), row.span)
        return self._piece(binder, term, context)


def strongest_first(of: Type) -> bool:
    return (of.is_numeric or of.is_bool) and bool(of.numbers[0] > of.numbers[-1])


def _check_gate(gate: tree.Gate, own: Beside) -> None:
    assert own.type is not None
    kind = gate.kind.text if isinstance(gate.kind, tree.Name) else gate.kind.span.text
    if kind not in GATES:
        hint = f"{suggest(kind, GATES, 'gates')} (a table is `var X | Parent {{ ... }}`)"
        raise CompileError(f"{kind} is not a gate, so it takes no rows", gate.kind.span, hint)
    if kind == "noisy_or" and not own.type.is_bool:
        message = f"noisy_or needs a bool, which {own.name} is not"
        raise CompileError(message, gate.kind.span, "write noisy_max")
    if own.type.is_numeric:
        numbers = own.type.numbers.tolist()
        if numbers != sorted(numbers, reverse=strongest_first(own.type)):
            message = f"noisy_max needs the states of {own.name} in order of size"
            raise CompileError(message, gate.kind.span)
    check_table_size(own.name, [own.type.size] * 2, gate.kind.span)


def _gate_rows(table: tree.Table) -> list[tree.Row | tree.Broken]:
    rows: list[tree.Row | tree.Broken] = []
    for row in table.rows:
        rows += parse_rows(row) if isinstance(row, tree.PlainRows) else [row]
    return rows


def _is_leak(condition: tree.Expression, context: Context, binder: DistributionBinder) -> bool:
    if not isinstance(condition, tree.Name) or condition.text != "leak" or condition.is_quoted:
        return False
    if isinstance(binder.follow(condition, context), VariableSymbol):
        hint = 'write "leak" for the variable, or true for a cause that is always on'
        message = "leak is both a variable and the cause that is always on"
        raise CompileError(message, condition.span, hint)
    return True


def _identity(table: tree.Table, context: Context) -> int | str:
    """Outside loops and templates, plain rows with the same text are the same table."""
    if not context.depth and len(table.rows) == 1 and isinstance(table.rows[0], tree.PlainRows):
        return table.rows[0].text
    return id(table)


def _is_one_full_batch(body: Body, types: list[Type | None]) -> bool:
    batch = body.rows[0] if isinstance(body, Rows) and body.rows else None
    cells = cell_count(of.size for of in types if of)
    return isinstance(batch, RowBatch) and len(batch.cells) == cells


def _home(context: Context) -> Space:
    """The space of the file that the statement is in."""
    space = context.space
    while space.outer:
        space = space.outer
    return space


def _header(statement: tree.Var | tree.Factor) -> Span:
    if isinstance(statement, tree.Factor):
        last: tree.Node = statement.scope[-1]
    else:
        last = statement.parents[-1] if statement.parents else statement.name
    return Span(last.span.source, statement.span.start, last.span.end)


def _parents_without_rows(statement: tree.Var, name: str) -> CompileError:
    if statement.definition is None:
        hint = "add rows: `{ true -> 0.9; false -> 0.1 }`, or `~ ?` to learn them"
        return CompileError(f"{name} has parents but no table", _header(statement), hint)
    hint = "remove the bar and the list: the variables that it mentions are its parents"
    message = f"{name} lists parents, which only rows or `~ ?` can follow"
    return CompileError(message, statement.parents[0].span, hint)
