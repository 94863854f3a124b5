"""Binds the rows of a table or factor to the variables of its header."""

from collections.abc import Iterator
from typing import NamedTuple

from bnlang.compiler.binding.distributions import DistributionBinder
from bnlang.compiler.binding.expressions import Beside, folded
from bnlang.compiler.binding.report import Report
from bnlang.compiler.binding.symbols import AlreadyReported, Context, VariableSymbol, role_of
from bnlang.compiler.limits import cell_count
from bnlang.compiler.tables.row_batches import read_batch
from bnlang.compiler.tables.rows import Row, RowBatch, Rows
from bnlang.compiler.values.terms import Term, atom_of
from bnlang.diagnostics import CompileError, Error, Span, counted, listed
from bnlang.network import MAX_TABLE_ENTRIES
from bnlang.syntax import parse_rows, tree


class Column(NamedTuple):
    term: Term
    beside: Beside | None


class RowBinder:
    """Reports the error of each row, and goes on with the next."""

    def __init__(self, binder: DistributionBinder, context: Context, report: Report) -> None:
        self._binder = binder
        self._context = context
        self._report = report
        self._columns: list[Column] = []
        self._is_whole = True

    def read_header(self, header: tuple[tree.Expression, ...]) -> None:
        written: set[int] = set()
        for item, context in self._binder.items(header, self._context):
            try:
                self._add_column(item, context, written)
            except Error as error:
                self._fail(error)
        if not self._is_whole:
            raise AlreadyReported

    @property
    def is_plain(self) -> bool:
        """Whether the columns are distinct variables. Template arguments can be anything."""
        slots = [term.value if term.operator == "variable" else -1 for term, _ in self._columns]
        return slots == list(range(len(slots)))

    def read_rows(self, table: tree.Table, own: Beside | None, span: Span) -> Rows | Term:
        """`own` is the variable that the table is for; a factor has none."""
        rows = tuple(self._rows(table.rows, own))
        if self.is_plain:
            return Rows(len(self._columns), rows, span, table.span, self._is_whole)
        if not self._is_whole:
            raise AlreadyReported
        operands: list[Term] = []
        for row in rows:
            assert isinstance(row, Row)
            conditions = [pattern for pattern in row.patterns if pattern]
            operands += [folded("and", conditions, row.span), row.outcome]
        return Term("if", (*operands, Term("no row", (), span)), span)

    def _add_column(self, item: tree.Expression, context: Context, written: set[int]) -> None:
        binding = context.bindings.get(item.text) if isinstance(item, tree.Name) else None
        if binding is not None and role_of(binding) == "template argument":
            term = self._binder.bind(item, context)
            self._columns.append(Column(term, self._binder.subject(item, context)))
            return
        variable = self._binder.variable(item, context)
        term = self._binder.slot(variable, item.span)
        if term.value in written:
            raise CompileError(f"{variable.name} is listed twice", item.span)
        written.add(term.value)
        self._columns.append(Column(term, Beside(variable.name, variable.type)))

    def _rows(
        self, rows: tuple[tree.Row | tree.PlainRows | tree.Broken, ...], own: Beside | None
    ) -> Iterator[Row | RowBatch]:
        for row in rows:
            try:
                if isinstance(row, tree.Broken):
                    self._is_whole = False
                elif isinstance(row, tree.Row):
                    for context in self._binder.passes(row.clauses, self._context):
                        yield self._row(row, context, own)
                elif batch := self._batch(row, own):
                    yield batch
                else:
                    yield from self._rows(parse_rows(row), own)
            except Error as error:
                self._fail(error)

    def _batch(self, run: tree.PlainRows, own: Beside | None) -> RowBatch | None:
        types = [beside.type for _, beside in self._columns if beside and beside.type]
        if not self.is_plain or len(types) < len(self._columns):
            return None
        sizes = [of.size for of in types] + ([own.type.size] if own and own.type else [])
        if cell_count(sizes) > MAX_TABLE_ENTRIES:
            return None
        rival, context = self._binder.rival, self._context
        return read_batch(
            run,
            types,
            own.type if own else None,
            lambda word: rival(word, context, True) is not None,
            lambda word: rival(word, context, False) is not None,
        )

    def _row(self, row: tree.Row, context: Context, own: Beside | None) -> Row:
        is_else = isinstance(row.patterns[0], tree.Otherwise)
        if not is_else and len(row.patterns) != len(self._columns):
            for pattern, column in zip(row.patterns, self._columns):
                self._binder.expect_state(pattern, column.beside)
            names = listed([column.term.span.text for column in self._columns])
            message = f"this row has {counted(len(row.patterns), 'pattern')}"
            hint = f"give one each for {names}; _ matches any state"
            raise CompileError(f"{message}, not {len(self._columns)}", row.span, hint)
        inputs = dict(self._binder.inputs)
        try:
            patterns = [None] * len(self._columns) if is_else else row.patterns
            conditions = [self._pattern(p, c, context) for p, c in zip(patterns, self._columns)]
            read = self._binder.distribution if own else self._binder.bind
            outcome = read(row.outcome, context, own)
            self._refuse_strangers(list(self._binder.inputs)[len(inputs) :], row)
        finally:
            self._binder.inputs = inputs
        return Row(tuple(conditions), outcome, row.span, is_else)

    def _pattern(
        self, pattern: tree.Expression | None, column: Column, context: Context
    ) -> Term | None:
        if pattern is None or isinstance(pattern, tree.Wildcard):
            return None
        beside = column.beside._replace(is_pattern=True) if column.beside else None
        is_state = (
            isinstance(pattern, tree.Name)
            and beside
            and self._binder.state(pattern, context, beside)
        )
        if not is_state and self._is_collection(pattern, context):
            condition = self._binder.membership(column.term, pattern, context, beside)
        else:
            state = self._binder.bind(pattern, context, beside)
            condition = folded("=", [column.term, state], pattern.span)
        for state in condition.operands[1:]:
            if atom_of(state) is None:
                name = column.beside.name if column.beside else column.term.span.text
                message = f"{state.span.text} is not a state of {name}"
                hint = "a pattern is a state, _, a set or a range; for a condition, write `~ if`"
                raise CompileError(message, state.span, hint)
        return condition

    def _is_collection(self, pattern: tree.Expression, context: Context) -> bool:
        node, context = self._binder.unwrapped(pattern, context)
        if isinstance(node, tree.Binary):
            return node.operator == ".."
        meaning = self._binder.follow(node, context)
        return isinstance(node, tree.SetLiteral) or getattr(meaning, "role", "") == "type"

    def _refuse_strangers(self, strangers: list[VariableSymbol], row: tree.Row) -> None:
        if strangers:
            name = strangers[0].name
            message = f"this row mentions {name}, which is not in the table's header"
            raise CompileError(message, row.outcome.span, f"add {name} to the header")

    def _fail(self, error: Error) -> None:
        self._is_whole = False
        self._report.add(error, self._context)
