"""The model: what `load`, `compile` and `from_tables` give."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from bnlang import compiler
from bnlang.api.clique_tree import CliqueTree
from bnlang.api.explanation import Plan, explain
from bnlang.api.prepared import Evidence, PreparedQuery
from bnlang.api.results import Marginals, Result
from bnlang.compiler.queries import Ask, Query
from bnlang.diagnostics import Error, counted, listed
from bnlang.engines.decision import Planner
from bnlang.network import Variable, questions
from bnlang.network.matching import observations
from bnlang.planner.budget import budget_of, within_free_memory
from bnlang.planner.options import Options

if TYPE_CHECKING:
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

    def __init__(self, program: compiler.Program) -> None:
        self._program = program
        self._network = program.network
        self._planner = Planner()
        self._prepared = lru_cache(_QUERIES_KEPT)(self._prepare)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._program,)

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
        prepared = self._prepared_for(text, options)
        return prepared.run(_NO_EVIDENCE if evidence is None else evidence)

    def marginals(self, evidence: Evidence | None = None, **options: Any) -> Marginals:
        """Every variable's posterior: `model.marginals({"Wet": True})["Weather"]["rain"]`."""
        prepared = self._prepared_for(self._all_marginals, options) if options else self._default
        return prepared.run(_NO_EVIDENCE if evidence is None else evidence)  # type: ignore[return-value]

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
        """The network with its posteriors, or its junction tree. `evidence` may be text, with `do`."""
        from bnlang.api.drawing import draw

        return draw(self._program, evidence, around, depth, cliques, Options.checked(**options))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from bnlang.api.drawing import notebook_bundle

        return notebook_bundle(self._program)

    def save(self, path: str | PathLike[str]) -> list[str]:
        """Write the model in the format of the path's ending. Returns notes on what it cannot keep."""
        from bnlang.api.saving import save

        return save(self._program, Path(path))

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
        if isinstance(proposal := options.get("proposal"), Model):
            options = {**options, "proposal": proposal._network}
        if options:
            return self._prepared(text, Options.checked(**options))
        return self._prepared(text)

    def _prepare(self, text: str | Query, options: Options = _NO_OPTIONS) -> PreparedQuery:
        self._require_tables()
        if text == "marginals(*)":  # needs no parser, which a model of another format never loads
            text = self._all_marginals
        query = self._program.compile_query(text) if isinstance(text, str) else text
        return PreparedQuery(query, self._network, options, self._planner)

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


def load(source: str | PathLike[str], params: Mapping[str, Any] | None = None) -> Model:
    """Read a model from a file in any format, or "std.NAME" from the standard library."""
    return Model(compiler.load_program(source, params=params))


def compile(
    text: str, params: Mapping[str, Any] | None = None, base: str | PathLike[str] | None = None
) -> Model:
    """Compile `.bn` text. It may import `std.*`, and files only from within the folder `base`."""
    return Model(compiler.compile_text(text, params=params, base=base))


def from_tables(tables: Mapping[str, Mapping[str, Any]]) -> Model:
    """A model from each variable's `states`, `parents` and `table`, with axes (*parents, own)."""
    from bnlang.formats import network_from_tables

    return Model(compiler.program_of(network_from_tables(tables)))
