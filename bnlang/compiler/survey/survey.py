"""One look at a file that is being edited: its errors, and what each of its words means."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bnlang.compiler.binding.symbols import VariableSymbol
from bnlang.compiler.expansion.loading import Loader, real_path
from bnlang.compiler.passes import Compilation
from bnlang.compiler.program import Program
from bnlang.compiler.survey.entities import Declarations, Occurrence, Place, cut_after, words_of
from bnlang.compiler.survey.findings import Findings
from bnlang.compiler.survey.occurrences import Indexer
from bnlang.compiler.survey.watcher import GaveUp, Watcher
from bnlang.diagnostics import CompileError, Diagnostic, Source, Span
from bnlang.syntax import tree
from bnlang.syntax.depth import with_room_to_nest

SECONDS = 2.0


class Draft(NamedTuple):
    """A text as an editor holds it, with `\\n` line ends, and its other open files by real path."""

    text: str
    path: Path | None = None
    unsaved: Mapping[Path, str] = {}

    @property
    def real_path(self) -> Path | None:
        return self.path and real_path(self.path)


class Survey:
    """It never raises for a fault of the model, and stops compiling after `seconds`.

    With `bulk` it is faster, but blind to the words of plain rows.
    """

    def __init__(
        self,
        draft: Draft,
        *,
        bulk: bool = False,
        seconds: float = SECONDS,
        is_stale: Callable[[], bool] = lambda: False,
    ) -> None:
        self.draft = draft
        own = {draft.real_path: draft.text} if draft.real_path else {}
        self._loader = Loader(unsaved={**draft.unsaved, **own}, bulk=bulk)
        if draft.path:
            self.file = self._loader.from_model_file(draft.path)
        else:
            self.file = self._loader.from_text(draft.text, "<text>", None)
        self.compilation = Compilation(self.file, self._loader, {})
        watcher = Watcher(seconds, is_stale)
        self.is_complete = True
        try:
            with suppress(CompileError):  # it is in the report too
                self.compilation.run(watcher)
        except GaveUp:
            self.is_complete = False
        self.compilation.names.watch = None
        self.findings = Findings(self.compilation, watcher)
        self.errors = self.compilation.report.errors()

    @property
    def paths(self) -> Mapping[Source, Path]:
        """The real path of each .bn file that was read."""
        return self._loader.paths

    @property
    def program(self) -> Program | None:
        """The model without its queries, if its tables are sound."""
        done = self.compilation
        if done.network is None:
            return None
        return Program(done.network, None, (), done.unknown_tables, done.names)

    def place_of(self, error: Diagnostic) -> Span:
        """Where in this file to show an error. If it lies in another: at the `use` or `import`."""
        source = self.file.source
        sites = [error.span, *self.compilation.report.instances.get(error.span, [])]
        imports = [each for each in self.file.statements if isinstance(each, tree.Import)]
        imports.sort(key=lambda each: Path(each.path[-1].text).name not in (error.file or ""))
        sites += [each.span for each in imports]
        return next((site for site in sites if site and site.source is source), Span(source, 0, 0))

    @cached_property
    def declarations(self) -> Declarations:
        declarations = Declarations(self._loader)
        declarations.of_file(self.file)
        return declarations

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        """The words of this file and of those it imports."""
        return with_room_to_nest(lambda: Indexer(self.declarations, self.findings).occurrences())

    def occurrence_at(self, offset: int) -> Occurrence | None:
        for occurrence in self.occurrences:
            source, start, end = occurrence.word.span
            if source is self.file.source and start <= offset <= end:
                return occurrence
        return None

    def declarations_of(self, occurrence: Occurrence) -> list[Span]:
        """The words that declare it, narrowed to those whose variables it stands for, if known."""
        words = [span for entity in occurrence.entities for span in entity.declarations]
        names = set(map(self.findings.declaration_of, self.variables_of(occurrence)))
        return [word for word in words if any(_holds(name, word) for name in names)] or words

    def variables_of(self, occurrence: Occurrence) -> list[VariableSymbol]:
        """Those that the word names: several, in a loop or template."""
        word, entities, place, reference, _ = occurrence
        if not entities or entities[0].role == "state":
            return []
        if place is not Place.DECLARATION:
            symbols = self.findings.symbols_of(cut_after(reference, word), follows=True)
        elif word is words_of(reference)[-1]:
            symbols = self.findings.symbols_declared_at(reference.span)
        else:
            symbols = []
        return [symbol for symbol in symbols if isinstance(symbol, VariableSymbol)]


def _holds(outer: Span | None, inner: Span) -> bool:
    return bool(outer and outer.source is inner.source and outer.start <= inner.start < outer.end)
