"""Runs the passes of the compiler in order, on a file or on one further query."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from bnlang.compiler.binding.report import Report
from bnlang.compiler.binding.symbols import EvidenceSymbol, Names, Watch
from bnlang.compiler.expansion.expander import Expander, Expansion
from bnlang.compiler.expansion.loading import Loader
from bnlang.compiler.expansion.overrides import read_overrides
from bnlang.compiler.queries import Query
from bnlang.compiler.questions.asking import Asker
from bnlang.compiler.questions.statements import compile_statement
from bnlang.compiler.unknowns import UnknownTable
from bnlang.compiler.variables.assembly import Assembler
from bnlang.diagnostics import CompileError, Source
from bnlang.network import Network
from bnlang.network.questions import Marginals
from bnlang.syntax import parse_findings, parse_query, tree
from bnlang.syntax.depth import with_room_to_nest

Result = TypeVar("Result")


class Compilation:
    """One file going through the passes. What they found stays here, in spite of errors."""

    def __init__(self, file: tree.File, loader: Loader, params: Mapping[str, object]) -> None:
        self.file = file
        self._loader = loader
        self._overrides = read_overrides(params)
        self._start(None)

    def run(self, watch: Watch | None = None) -> None:
        """The errors are left in `report`, unless one makes it useless to go on."""
        with_room_to_nest(partial(self._run, watch))

    def _start(self, watch: Watch | None) -> None:
        self.names = Names(watch)
        self.report = Report(self.names)
        self.expansion = Expansion()
        self.network: Network | None = None  # only if its tables are sound
        self.unknown_tables: tuple[UnknownTable, ...] = ()
        self.queries: tuple[Query, ...] = ()

    def _run(self, watch: Watch | None) -> None:
        self._start(watch)
        expander = Expander(self.names, self.report, self._loader, self._overrides)
        self.expansion = expander.expand(self.file)
        assembler = Assembler(self.names, self.report, self.expansion)
        network = assembler.assemble()
        self.network = None if self.report.has_errors else network
        self.unknown_tables = assembler.unknown_tables
        asker = Asker(self.names, network)
        self._check_evidence(asker)
        self.queries = self._compile_queries(asker)

    def _check_evidence(self, asker: Asker) -> None:
        for symbol, _, _ in self.names.declared.values():
            if isinstance(symbol, EvidenceSymbol):
                check = partial(asker.new_setting().observe_named, symbol, symbol.statement.span)
                self.report.attempt(check, symbol.statement, symbol.context)

    def _compile_queries(self, asker: Asker) -> tuple[Query, ...]:
        queries, labels = [], set()
        for statement, context in self.expansion.queries:
            step = partial(compile_statement, statement, context, self.names, asker)
            if query := self.report.attempt(step, statement, context):
                if statement.name and query.name in labels:
                    hint = "rename one; in a loop, give the name an index"
                    message = f"two queries are named {query.name}"
                    self.report.add(CompileError(message, statement.name.span, hint), context)
                labels.add(query.name)
                queries.append(query)
        return tuple(queries)


def compile_query(text: str, names: Names, network: Network) -> Query:
    statement = parse_query(Source("<query>", text))
    step = partial(compile_statement, statement, names.root, names, Asker(names, network))
    return _checked(step, statement, names)


def compile_evidence(text: str, names: Names, network: Network) -> Marginals:
    evidence = parse_findings(Source("<evidence>", text))

    def question() -> Marginals:
        setting = Asker(names, network).new_setting()
        setting.observe_named(EvidenceSymbol("", evidence, names.root), evidence.span)
        visible, findings = network.visible, tuple(setting.findings)
        return Marginals(setting.network(), visible, findings=findings, jeffrey=setting.jeffrey)

    return _checked(question, evidence, names)


def _checked(step: Callable[[], Result], statement: tree.Node, names: Names) -> Result:
    report = Report(names)
    result = with_room_to_nest(partial(report.attempt, step, statement, names.root))
    report.raise_any()
    assert result is not None
    return result
