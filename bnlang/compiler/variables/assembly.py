"""The third pass: makes the tables, parents first, and puts the network together."""

from dataclasses import replace
from functools import partial

import numpy as np

from bnlang.compiler.binding.distributions import DistributionBinder
from bnlang.compiler.binding.report import Report
from bnlang.compiler.binding.symbols import Deferred, Names, VariableSymbol
from bnlang.compiler.expansion.expander import Adopted, Declared, Expansion
from bnlang.compiler.tables.distributions import Target
from bnlang.compiler.tables.maker import Inputs, Lowered, TableMaker
from bnlang.compiler.tables.rows import Rows
from bnlang.compiler.unknowns import UnknownTable
from bnlang.compiler.values.terms import Term
from bnlang.compiler.values.types import Type
from bnlang.compiler.variables.definitions import DefinitionBinder, Piece, strongest_first
from bnlang.compiler.variables.ordering import cycle_text, parents_first
from bnlang.diagnostics import CompileError, Span
from bnlang.network import Factor, Gate, Network, NetworkBuilder, Scope, Variable
from bnlang.syntax import tree

_UNDEFINED = Variable("", ())


class Assembler:
    """After an error the network that it builds serves only to check the queries."""

    def __init__(self, names: Names, report: Report, expansion: Expansion) -> None:
        self._names = names
        self._report = report
        self._expansion = expansion
        self._binder = DefinitionBinder(names, report)
        self._maker = TableMaker(names.watch)
        self._builder = NetworkBuilder()
        self._symbols: list[VariableSymbol] = []
        self._declared: dict[int, Declared] = {}  # by position, like the next two
        self._pieces: dict[int, list[Piece]] = {}
        self._parents: list[Scope] = []
        self._lowered: dict[tuple[object, ...], tuple[Lowered, Type]] = {}
        self._unknowns: dict[Span, tuple[Lowered, tuple[Type, ...], list[int]]] = {}

    @property
    def unknown_tables(self) -> tuple[UnknownTable, ...]:
        found = self._unknowns.items()
        return tuple(UnknownTable(span, tuple(sorted(users))) for span, (*_, users) in found)

    def assemble(self) -> Network:
        self._place_variables()
        self._check_params_and_types()
        self._bind_definitions()
        for position in self._parents_first():
            if position in self._pieces:
                statement, context, symbol = declared = self._declared[position]
                self._report.attempt(partial(self._define, declared), statement, context)
                symbol.is_failed = symbol.type is None
        self._add_factors()
        for item in self._expansion.variables:
            if isinstance(item, Adopted):
                self._adopt(item)
        self._describe_variables()
        return self._builder.build()

    def _place_variables(self) -> None:
        for item in self._expansion.variables:
            if isinstance(item, Declared):
                self._declared[len(self._symbols)] = item
            for symbol in item.symbols if isinstance(item, Adopted) else (item.symbol,):
                symbol.position = self._builder.add_variable(_UNDEFINED)
                self._symbols.append(symbol)
        for declared in self._declared.values():
            statement, context, symbol = declared
            read = partial(self._binder.declared_type, declared)
            symbol.type = self._report.attempt(read, statement, context)
            symbol.is_failed = symbol.type is None and statement.type is not None

    def _check_params_and_types(self) -> None:
        for symbol, _, _ in self._names.declared.values():
            if isinstance(symbol, Deferred):
                binder = DistributionBinder(self._names)
                check = binder.check_param if symbol.role == "param" else binder.type_held_by
                self._report.attempt(partial(check, symbol), symbol.expression, symbol.context)

    def _bind_definitions(self) -> None:
        self._parents = [()] * len(self._symbols)
        for position, declared in self._declared.items():
            statement, context, symbol = declared
            if symbol.is_failed:
                continue
            pieces = self._report.attempt(
                partial(self._binder.pieces, declared), statement, context
            )
            if pieces is None:
                symbol.is_failed = symbol.type is None
            else:
                self._pieces[position] = pieces
                mentioned = {each.position: None for piece in pieces for each in piece.inputs}
                self._parents[position] = tuple(mentioned)

    def _parents_first(self) -> list[int]:
        if all(not own or max(own) < position for position, own in enumerate(self._parents)):
            return list(range(len(self._parents)))
        order, cycles = parents_first(self._parents)
        for cycle in cycles:
            start = cycle.index(min(cycle))
            names = [self._symbols[position].name for position in cycle[start:] + cycle[:start]]
            statement, context, _ = self._declared[cycle[start]]
            message = f"{names[0]} depends on itself: {cycle_text(names)}"
            hint = "remove one arrow; for feedback, unroll time with a loop, or write a factor"
            self._report.add(CompileError(message, statement.name.span, hint), context)
        return order

    def _define(self, declared: Declared) -> None:
        definition, symbol = declared.statement.definition, declared.symbol
        pieces = self._pieces[symbol.position]
        if isinstance(definition, tree.Gate):
            self._define_gate(symbol, pieces)
        elif definition is not None:
            (piece,) = pieces
            if isinstance(definition, tree.Unknown):
                lowered = self._unknown(symbol, piece, definition.span)
            else:
                lowered = self._lower(symbol, piece, isinstance(definition, tree.Equation))
            self._builder.set_table(symbol.position, self._placed(lowered, piece), lowered.table)

    def _define_gate(self, symbol: VariableSymbol, pieces: list[Piece]) -> None:
        assert symbol.type is not None
        causes = []
        for piece in pieces:
            lowered = self._lower(symbol, piece, is_equation=False)
            scope = (*self._placed(lowered, piece), symbol.position)
            causes.append(Factor(scope, lowered.table, is_conditional=True))
            if symbol.type.size > 2:  # each link of the chain has an axis more than its cause
                sizes = [*lowered.table.shape, symbol.type.size]
                self._maker.reserve(symbol.name, sizes, piece.recipe.body.span)
        self._builder.variables[symbol.position] = Variable(symbol.name, symbol.type.states)
        self._builder.set_gate(symbol.position, Gate(tuple(causes), strongest_first(symbol.type)))

    def _placed(self, lowered: Lowered, piece: Piece) -> Scope:
        return lowered.placed(self._builder, [symbol.position for symbol in piece.inputs])

    def _lower(self, symbol: VariableSymbol, piece: Piece, is_equation: bool) -> Lowered:
        key = (piece.recipe, symbol.type, *[each.type for each in piece.inputs])
        if key not in self._lowered:
            body, inputs = piece.recipe.body, Inputs.of(piece.inputs)
            if symbol.type is None:
                assert isinstance(body, Term)
                self._lowered[key] = self._maker.equation(
                    body, inputs, symbol.name, self._names.intern
                )
            else:
                target = Target(symbol.name, symbol.type, is_equation)
                self._lowered[key] = self._maker.conditional(body, inputs, target), symbol.type
        lowered, symbol.type = self._lowered[key]
        return lowered

    def _unknown(self, symbol: VariableSymbol, piece: Piece, span: Span) -> Lowered:
        types = Inputs.of((*piece.inputs, symbol)).types
        if span not in self._unknowns:
            sizes = [of.size for of in types]
            self._maker.reserve(symbol.name, sizes, span)
            uniform = Lowered(tuple(range(len(piece.inputs))), np.full(sizes, 1 / sizes[-1]))
            self._unknowns[span] = uniform, types, []
        lowered, shared_types, users = self._unknowns[span]
        if types != shared_types and [t.states for t in types] != [t.states for t in shared_types]:
            first = self._symbols[users[0]].name
            message = f"one ? is one table, but {first} and {symbol.name} need different ones"
            raise CompileError(message, span, "give them, and their parents, the same types")
        users.append(symbol.position)
        return lowered

    def _add_factors(self) -> None:
        mentioned: set[int] = set()
        is_whole = self._expansion.is_whole
        tables: dict[tuple[object, ...], Lowered] = {}
        for statement, context in self._expansion.factors:
            piece = self._report.attempt(
                partial(self._binder.factor, statement, context), statement, context
            )
            is_whole &= piece is not None
            if piece:
                mentioned.update(symbol.position for symbol in piece.inputs)
                self._report.attempt(partial(self._add_factor, piece, tables), statement, context)
        if is_whole:
            self._check_undefined(mentioned)

    def _check_undefined(self, in_factors: set[int]) -> None:
        for position, (statement, context, symbol) in self._declared.items():
            if not (statement.definition or statement.parents or position in in_factors):
                message = f"{symbol.name} has no distribution, and no factor mentions it"
                hint = "add one, such as `~ uniform`"
                self._report.add(CompileError(message, statement.name.span, hint), context)

    def _add_factor(self, piece: Piece, tables: dict[tuple[object, ...], Lowered]) -> None:
        body, inputs = piece.recipe.body, Inputs.of(piece.inputs)
        assert isinstance(body, Rows)
        key = (piece.recipe, *inputs.types)
        if key not in tables:
            tables[key] = self._maker.potential(body, inputs)
        self._builder.add_potential(self._placed(tables[key], piece), tables[key].table)

    def _adopt(self, adopted: Adopted) -> None:
        network, builder = adopted.network, self._builder
        symbols = dict(zip(network.visible, adopted.symbols))
        moved = [
            symbols[old].position if old in symbols else builder.add_variable(variable)
            for old, variable in enumerate(network.variables)
        ]
        for old, symbol in symbols.items():
            variable = network.variables[old]
            prefix = symbol.name.removesuffix(variable.name)
            parents = symbol.parents = tuple(prefix + parent for parent in variable.parents)
            builder.variables[symbol.position] = replace(
                variable, name=symbol.name, parents=parents
            )
        builder.include(network, moved)

    def _describe_variables(self) -> None:
        symbols, has_errors = self._symbols, self._report.has_errors
        for position, (_, _, symbol) in self._declared.items():
            parents = tuple([symbols[parent].name for parent in self._parents[position]])
            symbol.parents = parents
            if has_errors or symbol.type is None:
                self._builder.variables[position] = Variable(symbol.name, ())
                continue
            variable = Variable(symbol.name, symbol.type.states, parents, symbol.type.edges)
            self._builder.variables[position] = variable
