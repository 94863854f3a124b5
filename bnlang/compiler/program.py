"""A compiled model, and the ways to get one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path
from typing import TypeVar

from bnlang.compiler.asking import Asker
from bnlang.compiler.assembly import Assembler, UnknownTable
from bnlang.compiler.expansion import Expander, Expansion, unknown_param
from bnlang.compiler.loading import Loader, is_model_text
from bnlang.compiler.overrides import read_overrides
from bnlang.compiler.queries import Query
from bnlang.compiler.report import Report
from bnlang.compiler.statements import compile_statement
from bnlang.compiler.symbols import EvidenceSymbol, Names
from bnlang.diagnostics import CompileError, Source
from bnlang.formats import is_foreign
from bnlang.network import Network
from bnlang.network.questions import Marginals
from bnlang.syntax import parse_findings, parse_query, tree

Result = TypeVar("Result")
Params = Mapping[str, object] | None


@dataclass(frozen=True, eq=False)
class Program:
    """Compiling a further query changes nothing but caches, so threads may share a program."""

    network: Network
    source: Source | None = None
    queries: tuple[Query, ...] = ()
    unknown_tables: tuple[UnknownTable, ...] = ()
    declared_names: Names | None = field(default=None, repr=False)

    @cached_property
    def names(self) -> Names:
        if self.declared_names:
            return self.declared_names
        names = Names()
        names.adopt(self.network, names.root.space, None)
        return names

    def compile_query(self, text: str) -> Query:
        """A query or assert that could stand in the model's file. `query` may be left out."""
        statement, names = parse_query(Source("<query>", text)), self.names
        asker = Asker(names, self.network)
        return self._checked(
            partial(compile_statement, statement, names.root, names, asker), statement
        )

    def compile_evidence(self, text: str) -> Marginals:
        """The question of every variable's marginal under a list of evidence."""
        evidence = parse_findings(Source("<evidence>", text))

        def question() -> Marginals:
            setting = Asker(self.names, self.network).new_setting()
            setting.observe_named(EvidenceSymbol("", evidence, self.names.root), evidence.span)
            visible, findings = self.network.visible, tuple(setting.findings)
            return Marginals(setting.network(), visible, findings=findings, jeffrey=setting.jeffrey)

        return self._checked(question, evidence)

    def _checked(self, step: Callable[[], Result], statement: tree.Node) -> Result:
        report = Report(self.names)
        result = report.attempt(step, statement, self.names.root)
        report.raise_any()
        assert result is not None
        return result


def program_of(network: Network) -> Program:
    return Program(network)


def compile_text(
    text: str, *, params: Params = None, base: str | PathLike[str] | None = None
) -> Program:
    """The text may import `std.*`, and with `base` the files in that folder, but no others."""
    folder = None if base is None else Path(base)
    loader = Loader(fence=folder)
    return _compile(loader.from_text(text, "<text>", folder), loader, params)


def load_program(path: str | PathLike[str], *, params: Params = None) -> Program:
    """The model in a file of any format that bnlang reads, or `std.NAME`."""
    loader, name = Loader(), fspath(path)
    is_file_name = is_model_text(Path(name)) or is_foreign(Path(name)) or Path(name).name != name
    if name.startswith("std.") and not is_file_name:
        content = loader.from_library(name.removeprefix("std."))
    else:
        content = loader.from_path(Path(name))
    if isinstance(content, tree.File):
        return _compile(content, loader, params)
    if params:
        raise unknown_param(next(iter(params)), [])
    return Program(content)


def _compile(file: tree.File, loader: Loader, params: Params) -> Program:
    names = Names()
    report = Report(names)
    expansion = Expander(names, report, loader, read_overrides(params or {})).expand(file)
    assembler = Assembler(names, report, expansion)
    network = assembler.assemble()
    queries = _compile_queries(expansion, names, network, report)
    report.raise_any()
    return Program(network, file.source, queries, assembler.unknown_tables, names)


def _compile_queries(
    expansion: Expansion, names: Names, network: Network, report: Report
) -> tuple[Query, ...]:
    asker = Asker(names, network)
    for symbol, _, _ in names.declared.values():
        if isinstance(symbol, EvidenceSymbol):
            check = partial(asker.new_setting().observe_named, symbol, symbol.statement.span)
            report.attempt(check, symbol.statement, symbol.context)
    queries, labels = [], set()
    for statement, context in expansion.queries:
        step = partial(compile_statement, statement, context, names, asker)
        if query := report.attempt(step, statement, context):
            if statement.name and query.name in labels:
                hint = "rename one; in a loop, give the name an index"
                message = f"two queries are named {query.name}"
                report.add(CompileError(message, statement.name.span, hint), context)
            labels.add(query.name)
            queries.append(query)
    return tuple(queries)
