"""Goes through the statements, once for each pass of a loop and each instance."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from bnlang.compiler import limits
from bnlang.compiler.binding.expressions import Binder
from bnlang.compiler.binding.report import Report
from bnlang.compiler.binding.symbols import (
    Context,
    Deferred,
    EvidenceSymbol,
    GroupSymbol,
    Module,
    Names,
    Space,
    UnknownName,
    VariableSymbol,
    declared_heads,
)
from bnlang.compiler.expansion.census import Census
from bnlang.compiler.expansion.instances import instantiate, template_symbol
from bnlang.compiler.expansion.loading import Loader
from bnlang.compiler.unknowns import unknown_param
from bnlang.diagnostics import CompileError, Error, Source, Span
from bnlang.network import MAX_VARIABLES, Network
from bnlang.syntax import MAX_NESTING, tree


class Declared(NamedTuple):
    statement: tree.Var
    context: Context
    symbol: VariableSymbol


class Adopted(NamedTuple):
    """A network of another format, with a symbol for each visible variable."""

    network: Network
    symbols: list[VariableSymbol]


class Placed(NamedTuple):
    statement: tree.Factor | tree.Query
    context: Context


# A list holds the place of a statement that is expanded out of turn.
_Output: TypeAlias = list["Declared | Adopted | Placed | _Output"]


@dataclass
class Expansion:
    """A flat model. Each list is in the order of the text."""

    variables: list[Declared | Adopted] = field(default_factory=list)
    factors: list[tuple[tree.Factor, Context]] = field(default_factory=list)
    queries: list[tuple[tree.Query, Context]] = field(default_factory=list)
    is_whole: bool = True  # false if an error cost a statement


class _Waiting(NamedTuple):
    """A statement that needs a name which may yet be declared."""

    statement: tree.Statement
    context: Context
    output: _Output
    error: UnknownName


class _TooManyVariables(Exception):
    pass


class Expander:
    def __init__(
        self, names: Names, report: Report, loader: Loader, overrides: Mapping[str, tree.Expression]
    ) -> None:
        self._names = names
        self._report = report
        self._loader = loader
        self._overrides = overrides
        self._binder = Binder(names)
        self._result = Expansion()
        self._waiting: list[_Waiting] = []
        self._modules: dict[tuple[Source | Network, str], Module] = {}
        self._importing: list[Source] = []
        self._variable_count = 0
        self._is_counted = False  # whether a census covers the statement in hand

    def expand(self, file: tree.File) -> Expansion:
        output: _Output = []
        try:
            self._file(file, self._names.root, output)
            self._retry_waiting()
        except _TooManyVariables as stop:
            self._report.add(limits.too_many_variables(stop.args[0]))
            self._report.raise_any()
        self._check_overrides()
        for item in _flattened(output):
            if not isinstance(item, Placed):
                self._result.variables.append(item)
            elif isinstance(item.statement, tree.Factor):
                self._result.factors.append((item.statement, item.context))
            elif item.statement.span.source is file.source:
                self._result.queries.append((item.statement, item.context))
        return self._result

    def _file(self, file: tree.File, context: Context, output: _Output) -> None:
        if file.errors:
            self._report.add(CompileError.of(file.errors))
        self._importing.append(file.source)
        try:
            self._block(file.statements, context, output)
        finally:
            self._importing.pop()

    def _block(
        self, statements: tuple[tree.Statement, ...], context: Context, output: _Output
    ) -> None:
        """Params, types, templates and imports go first, as an index may name any of them."""
        early: dict[int, _Output] = {}
        for statement in statements:
            if type(statement) in _EARLY and _has_plain_name(statement):
                self._statement(statement, context, early.setdefault(id(statement), []))
        if not self._is_counted:
            self._take_census(statements, context)
        for statement in statements:
            if early and id(statement) in early:
                output.append(early[id(statement)])
            else:
                self._statement(statement, context, output)

    def _statement(self, statement: tree.Statement, context: Context, output: _Output) -> None:
        try:
            if context.depth > MAX_NESTING:
                raise limits.too_deep(statement.span)
            _HANDLERS[type(statement)](self, statement, context, output)
        except UnknownName as error:
            place: _Output = []
            output.append(place)
            self._waiting.append(_Waiting(statement, context, place, error))
        except (Error, RecursionError) as error:
            if self._is_counted and isinstance(error, limits.TooManyRepeats):
                raise  # to the outermost loop or instance
            self._fail(statement, context, limits.as_error(error, statement.span))

    def _retry_waiting(self) -> None:
        declared = -1
        while self._waiting and declared < len(self._names.declared):
            declared = len(self._names.declared)
            waiting, self._waiting = self._waiting, []
            for statement, context, output, _ in waiting:
                self._statement(statement, context, output)
        for statement, context, _, error in self._waiting:
            self._fail(statement, context, error)

    def _fail(self, statement: tree.Statement, context: Context, error: Error) -> None:
        self._report.add(error.at(statement.span), context)
        self._lose(statement, context, [])

    def _lose(self, statement: tree.Statement, context: Context, output: _Output) -> None:
        self._names.lost |= declared_heads((statement,))
        self._result.is_whole = False

    def _variable(self, statement: tree.Var, context: Context, output: _Output) -> None:
        symbol = VariableSymbol(self._binder.full_name(statement.name, context))
        if not symbol.name:
            raise CompileError("a variable's name cannot be empty", statement.name.span)
        self._names.declare(symbol, context.space, statement.name.span)
        self._count(1, statement.span)
        output.append(Declared(statement, context, symbol))

    def _take_census(self, statements: tuple[tree.Statement, ...], context: Context) -> None:
        census, expected = Census(self._names), self._variable_count
        for statement in statements:
            expected += census.count(statement, context)
            if expected > MAX_VARIABLES:
                raise _TooManyVariables(_header(statement))

    def _count(self, variables: int, span: Span) -> None:
        self._variable_count += variables
        if self._variable_count > MAX_VARIABLES:
            raise _TooManyVariables(span)

    def _param_or_type(
        self, statement: tree.Param | tree.TypeDeclaration, context: Context, output: _Output
    ) -> None:
        name = self._binder.full_name(statement.name, context)
        if isinstance(statement, tree.Param):
            symbol = Deferred("param", name, self._overrides.get(name, statement.value), context)
        elif name == "bool":
            raise CompileError("bool is built in, and cannot be declared", statement.name.span)
        else:
            symbol = Deferred("type", name, statement.value, context)
        self._names.declare(symbol, context.space, statement.name.span)

    def _evidence(self, statement: tree.Evidence, context: Context, output: _Output) -> None:
        symbol = EvidenceSymbol(self._binder.full_name(statement.name, context), statement, context)
        self._names.declare(symbol, context.space, statement.name.span)

    def _template(self, statement: tree.Template, context: Context, output: _Output) -> None:
        self._names.declare(template_symbol(statement, context), context.space, statement.name.span)

    def _place(
        self, statement: tree.Factor | tree.Query, context: Context, output: _Output
    ) -> None:
        output.append(Placed(statement, context))

    def _repeat(self, statement: tree.Loop | tree.Use, context: Context, output: _Output) -> None:
        was_counted, self._is_counted = self._is_counted, True
        try:
            if not was_counted:  # again, as more is declared now than when its file began
                self._take_census((statement,), context)
            if isinstance(statement, tree.Loop):
                for inner in self._binder.passes((statement.clause,), context):
                    self._block(statement.body.statements, inner, output)
            else:
                template, inner = instantiate(statement, context, self._binder)
                instance = GroupSymbol(inner.space.prefix[:-1], "template instance")
                self._names.declare(instance, context.space, statement.name.span)
                self._block(template.statement.body.statements, inner, output)
        finally:
            self._is_counted = was_counted

    def _import(self, statement: tree.Import, context: Context, output: _Output) -> None:
        content, prefix = self._loader.imported_by(statement), context.space.prefix
        origin = content.source if isinstance(content, tree.File) else content
        if isinstance(origin, Source) and origin in self._importing:
            cycle = [*self._importing[self._importing.index(origin) :], origin]
            path = " -> ".join(source.name for source in cycle)
            raise CompileError(f"the imports form a cycle: {path}", statement.span)
        if statement.alias:
            alias = GroupSymbol(self._binder.full_name(statement.alias, context), "import")
            self._names.declare(alias, context.space, statement.alias.span)
            prefix = f"{alias.name}."
        if (origin, prefix) not in self._modules:
            space = Space(prefix, self._modules.setdefault((origin, prefix), Module()))
            self._count(1, statement.span)  # so that imports which double at each level end
            if isinstance(content, tree.File):
                self._file(content, Context(space, {}, context.repeats, context.depth + 1), output)
            else:
                self._count(len(content.visible), statement.span)
                output.append(Adopted(content, self._names.adopt(content, space, statement.span)))
        module = self._modules[origin, prefix]
        context.space.module.imports |= {module, *module.imports}

    def _check_overrides(self) -> None:
        declared = self._names.declared
        params = [name for name, found in declared.items() if found.symbol.role == "param"]
        for name in sorted(self._overrides.keys() - params - self._names.lost):
            self._report.add(unknown_param(name, params))


def _has_plain_name(statement: tree.Statement) -> bool:
    return not isinstance(getattr(statement, "name", None), tree.Path)


def _header(statement: tree.Statement) -> Span:
    return statement.clause.span if isinstance(statement, tree.Loop) else statement.span


def _flattened(output: _Output) -> Iterator[Declared | Adopted | Placed]:
    for item in output:
        if isinstance(item, list):
            yield from _flattened(item)
        else:
            yield item


_EARLY = frozenset((tree.Param, tree.TypeDeclaration, tree.Template, tree.Import))
_HANDLERS: dict[type, Callable[[Expander, Any, Context, _Output], None]] = {
    tree.Var: Expander._variable,
    tree.Param: Expander._param_or_type,
    tree.TypeDeclaration: Expander._param_or_type,
    tree.Evidence: Expander._evidence,
    tree.Template: Expander._template,
    tree.Factor: Expander._place,
    tree.Query: Expander._place,
    tree.Loop: Expander._repeat,
    tree.Use: Expander._repeat,
    tree.Import: Expander._import,
    tree.Broken: Expander._lose,
}
