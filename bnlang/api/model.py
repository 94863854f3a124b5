"""The model: what `load`, `compile` and `from_tables` give."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from bnlang import compiler
from bnlang.api.clique_tree import CliqueTree
from bnlang.api.explanation import Plan, explain
from bnlang.api.origin import Origin
from bnlang.api.prepared import Evidence, PreparedQuery
from bnlang.api.results import Marginals, Result
from bnlang.compiler.queries import Ask, Query
from bnlang.diagnostics import Error, counted, listed
from bnlang.engines.decision import Planner
from bnlang.engines.workers import on_cluster
from bnlang.network import Variable, questions
from bnlang.network.matching import observations
from bnlang.planner.budget import budget_of, within_free_memory
from bnlang.planner.options import Options

if TYPE_CHECKING:
    import pyarrow

    from bnlang.api.cases.fit_report import FitReport
    from bnlang.api.cases.prediction import Prediction
    from bnlang.api.conditional_tables import ConditionalTable
    from bnlang.api.drawing import Drawing
    from bnlang.api.tracing import Trace

_NO_EVIDENCE: Evidence = MappingProxyType({})
_NO_OPTIONS = Options()
_QUERIES_KEPT = 256


class Model:
    """A compiled model. It is immutable, picklable and safe to share between threads.

    `evidence` always maps variables to states. `options` are those of `with`, such as `method`,
    `samples`, `time`, `memory`, `seed` and `top`; a query's own `with` wins over them.
    """

    def __init__(
        self,
        program: compiler.Program,
        origin: Origin | None = None,
        report: "FitReport | None" = None,
    ) -> None:
        self._program, self._origin, self._report = program, origin or Origin(), report
        self._network = program.network
        self._planner = Planner()
        self._prepared = lru_cache(_QUERIES_KEPT)(self._prepare)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._program, self._origin, self._report)

    def __repr__(self) -> str:
        names = list(self.variables)
        return f"<bnlang model of {counted(len(names), 'variable')}: {listed(names)}>"

    @property
    def variables(self) -> Mapping[str, Variable]:
        """Each variable by name, with its `states` and `parents`."""
        return MappingProxyType(self._variables)

    @cached_property
    def _variables(self) -> dict[str, Variable]:
        return {v.name: v for v in self._network.variables if not v.is_helper}

    @property
    def queries(self) -> tuple[Query, ...]:
        """The file's own queries and asserts. `query` and `plan` take these as well as text."""
        return self._program.queries

    def query(self, text: str | Query, evidence: Evidence | None = None, **options: Any) -> Any:
        """Answer one query, such as "P(Weather | Wet)". A repeated text is compiled once."""
        if "scheduler" in options:
            with on_cluster(options.pop("scheduler")):
                return self.query(text, evidence, **options)
        prepared = self._prepared_for(text, options)
        return prepared.run(_NO_EVIDENCE if evidence is None else evidence)

    def marginals(self, evidence: Evidence | None = None, **options: Any) -> Marginals:
        """Every variable's posterior: `model.marginals({"Wet": True})["Weather"]["rain"]`."""
        if options:
            return self.query(self._all_marginals, evidence, **options)  # type: ignore[no-any-return]
        return self._default.run(_NO_EVIDENCE if evidence is None else evidence)  # type: ignore[return-value]

    def run(self, evidence: Evidence | None = None, **options: Any) -> list[Result]:
        """Answer the file's own queries and asserts, in order."""
        return [self.query(query, evidence, **options) for query in self.queries]

    def plan(
        self, text: str | Query = "marginals(*)", evidence: Evidence | None = None, **options: Any
    ) -> Plan:
        """How a query would be answered, and why, without answering it."""
        observed = observations(self._network, _NO_EVIDENCE if evidence is None else evidence)
        return explain(self._prepared_for(text, options), observed)

    def clique_tree(
        self, evidence: Evidence | None = None, memory: str | int | None = None
    ) -> CliqueTree:
        """A calibrated junction tree of the whole model, to observe and retract findings on."""
        self._require_tables()
        tree = CliqueTree(
            self._network, within_free_memory(budget_of(Options.checked(memory=memory)))
        )
        if evidence is not None:
            tree.observe(evidence)
        return tree

    def trace(
        self, text: str | Query = "marginals(*)", evidence: Evidence | None = None, **options: Any
    ) -> "Trace":
        """Answer a query, and show the numbers of each step in textbook terms."""
        from bnlang.api.tracing import trace

        observed = observations(self._network, _NO_EVIDENCE if evidence is None else evidence)
        return trace(self._prepared_for(text, options), observed)

    def table(self, variable: str) -> "ConditionalTable":
        """A variable's full table given its parents, however it was defined."""
        from bnlang.api.conditional_tables import conditional_table

        self._require_tables()
        return conditional_table(self._network, variable)

    def draw(
        self,
        evidence: Evidence | str | None = None,
        *,
        around: Sequence[str] = (),
        depth: int = 1,
        cliques: bool = False,
        **options: Any,
    ) -> "Drawing":
        """The network with its posteriors, or its junction tree. `evidence` may be text."""
        from bnlang.api.drawing import draw

        return draw(self._program, evidence, around, depth, cliques, _checked(options))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from bnlang.api.drawing import notebook_bundle

        return notebook_bundle(self._program)

    def sample(
        self, count: int, evidence: Evidence | str | None = None, **options: Any
    ) -> "pyarrow.Table":
        """Exact, unweighted draws. `evidence` may be text, with `do`.

        Without a `seed` a fresh one is drawn, and kept in the table's `schema.metadata`.
        """
        import pyarrow

        with on_cluster(options.pop("scheduler", None)):
            return pyarrow.concat_tables(self.sample_batches(count, evidence, **options))

    def sample_batches(
        self, count: int, evidence: Evidence | str | None = None, **options: Any
    ) -> Iterator["pyarrow.Table"]:
        """The rows of `sample`, a few at a time, in bounded memory."""
        from bnlang.api.cases.sampling import sampled_tables

        self._require_tables()
        return sampled_tables(self._program, count, evidence, _checked(options))

    def predict(
        self,
        cases: Any,
        targets: Sequence[str] | str,
        notify: Callable[[str], None] | None = None,
        **options: Any,
    ) -> Any:
        """Each row with its targets' posteriors, and `log_p`: a frame of the kind that came in.

        `cases` may also be a path. `notify` is told of missing columns and impossible rows.
        """
        with on_cluster(options.pop("scheduler", None)):
            return self._prediction(cases, targets, notify, options).as_frame()

    def predict_batches(
        self,
        path: str | PathLike[str],
        targets: Sequence[str] | str,
        notify: Callable[[str], None] | None = None,
        **options: Any,
    ) -> Iterator["pyarrow.Table"]:
        """The rows of `predict` for a file, a few at a time, in bounded memory."""
        yield from self._prediction(path, targets, notify, options).tables()

    def fit(
        self,
        cases: Any,
        *,
        prior: float = 1,
        hidden: Sequence[str] = (),
        update: float | None = None,
        restarts: int | None = None,
        **options: Any,
    ) -> "Model":
        """A new model with the `?` tables learnt from `cases`, and a `report`.

        With `update`, written tables are learnt too, starting from that many earlier cases.
        """
        from bnlang.api.cases.fitting import Settings, fit

        settings = Settings(prior, hidden, update, restarts)
        with on_cluster(options.pop("scheduler", None)):
            program, learnt, report = fit(
                self._program, cases, settings, _checked(options), self._origin.learnt
            )
        return Model(program, replace(self._origin, learnt=learnt), report)

    @property
    def report(self) -> "FitReport | None":
        """Of a model that `fit` made: its log-likelihood, convergence and thin rows."""
        return self._report

    def save(self, path: str | PathLike[str]) -> list[str]:
        """Write the format that the ending names. Returns notes on what that cannot keep."""
        from bnlang.api.saving import save

        return save(self._program, self._origin, Path(path))

    @cached_property
    def _all_marginals(self) -> Query:
        question = questions.Marginals(self._network, self._network.visible)
        return Query("marginals(*)", Ask(question, None))

    @cached_property
    def _default(self) -> PreparedQuery:
        return self._prepare(self._all_marginals, _NO_OPTIONS)

    def _prepared_for(self, text: str | Query, options: Mapping[str, Any]) -> PreparedQuery:
        if not isinstance(text, str | Query):
            raise Error(
                f"a query must be text, but this is a {type(text).__name__}",
                hint='write it like model.query("P(Weather)", {"Wet": True})',
            )
        if options:
            return self._prepared(text, _checked(options))
        return self._prepared(text)

    def _prepare(self, text: str | Query, options: Options = _NO_OPTIONS) -> PreparedQuery:
        self._require_tables()
        if text == "marginals(*)":  # needs no parser, which a model of another format never loads
            text = self._all_marginals
        query = self._program.compile_query(text) if isinstance(text, str) else text
        return PreparedQuery(query, self._network, options, self._planner)

    def _prediction(
        self,
        cases: Any,
        targets: Sequence[str] | str,
        notify: Callable[[str], None] | None,
        options: Mapping[str, Any],
    ) -> "Prediction":
        from bnlang.api.cases.prediction import Prediction

        self._require_tables()
        return Prediction(self._network, cases, targets, _checked(options), notify)

    def _require_tables(self) -> None:
        if not self._network.visible:
            raise Error("this model has no variables", hint="declare one, such as: var Rain ~ 0.2")
        for unknown in self._program.unknown_tables:
            name = self._network.variables[unknown.variables[0]].name
            raise Error(
                f"the table of {name} is still to be learned",
                unknown.span,
                "write its rows, or learn them from data with bnlang fit",
            )


def _checked(options: Mapping[str, Any]) -> Options:
    if isinstance(proposal := options.get("proposal"), Model):
        options = {**options, "proposal": proposal._network}
    return Options.checked(**options)


def load(source: str | PathLike[str], params: Mapping[str, Any] | None = None) -> Model:
    """Read a model from a file in any format, or "std.NAME" from the standard library."""
    program = compiler.load_program(source, params=params)
    return Model(program, Origin(Path(source).absolute().parent, deepcopy(dict(params or {}))))


def compile(
    text: str, params: Mapping[str, Any] | None = None, base: str | PathLike[str] | None = None
) -> Model:
    """Compile `.bn` text. It may import `std.*`, and files only from within the folder `base`."""
    program = compiler.compile_text(text, params=params, base=base)
    folder = None if base is None else Path(base).absolute()
    return Model(program, Origin(folder, deepcopy(dict(params or {}))))


def from_tables(tables: Mapping[str, Mapping[str, Any]]) -> Model:
    """A model from each variable's `states`, `parents` and `table`, with axes (*parents, own)."""
    from bnlang.formats import network_from_tables

    return Model(compiler.program_of(network_from_tables(tables)))
