"""Open documents, and the way between the protocol's positions and offsets in a text."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path

from bnlang.compiler.survey import Draft, Survey
from bnlang.diagnostics import Error, Source, Span
from bnlang.formats import read_text
from bnlang.syntax.printer import BOM, line_end_of, plain_text

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE_END = re.compile(r"\r\n?|\n")
_MOST_FOLDERS = 2000  # that are searched for files which import a renamed name


@dataclass(frozen=True)
class Document:
    """One version of a text. Offsets are in `source`, which has no BOM and `\\n` line ends."""

    uri: str
    raw_text: str
    encoding: str = "utf-16"  # whose units the client counts columns in
    version: int | None = None

    @cached_property
    def source(self) -> Source:
        return Source(self.uri, plain_text(self.raw_text))

    @cached_property
    def path(self) -> Path | None:
        name = to_fs_path(self.uri)
        return Path(name) if name else None

    def changed(self, change: types.TextDocumentContentChangeEvent) -> "Document":
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            return replace(self, raw_text=change.text)
        start, end = self._raw_offset(change.range.start), self._raw_offset(change.range.end)
        return replace(self, raw_text=self.raw_text[:start] + change.text + self.raw_text[end:])

    def offset(self, position: types.Position) -> int:
        return len(plain_text(self.raw_text[: self._raw_offset(position)]))

    def position(self, offset: int) -> types.Position:
        place = Span(self.source, offset, offset)
        before = self.source.text[offset - place.column + 1 : offset]
        if place.line == 1 and self.raw_text.startswith(BOM):
            before = BOM + before
        codec, unit = _CODECS[self.encoding]
        return types.Position(place.line - 1, len(before.encode(codec, "surrogatepass")) // unit)

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def edit(self, start: int, end: int, text: str) -> types.TextEdit:
        return types.TextEdit(
            self.range(start, end), text.replace("\n", line_end_of(self.raw_text))
        )

    def _raw_offset(self, position: types.Position) -> int:
        """A position past the end of its line, or of the text, means that end."""
        text = self.raw_text
        starts = [0, *(end.end() for end in islice(_LINE_END.finditer(text), position.line))]
        if len(starts) <= position.line:
            return len(text)
        end = _LINE_END.search(text, starts[-1])
        line = text[starts[-1] : end.start() if end else None]
        codec, unit = _CODECS[self.encoding]
        before = line.encode(codec, "replace")[: position.character * unit]
        return starts[-1] + len(before.decode(codec, "ignore"))


class Desk:
    """The open documents at one moment, with `current` the one that a request is about."""

    def __init__(self, current: Document, documents: Iterable[Document]) -> None:
        self.current = current
        self._open = {path: each for each in documents if (path := _draft(each).real_path)}
        self._closed: dict[Path, Document] = {}

    @cached_property
    def draft(self) -> Draft:
        unsaved = {path: each.source.text for path, each in self._open.items()}
        return _draft(self.current)._replace(unsaved=unsaved)

    def document_of(self, path: Path | None, source: Source) -> Document:
        """Of a closed file, as an editor would open it: without a BOM."""
        if path is None:
            return self.current
        if path not in self._open and path not in self._closed:
            uri = from_fs_path(str(path)) or path.as_uri()
            self._closed[path] = Document(uri, source.text, self.current.encoding)
        return self._open.get(path) or self._closed[path]

    def location(self, span: Span, survey: Survey) -> types.Location | None:
        """None for a place in a file of another format."""
        path = survey.paths.get(span.source)
        if path is None and span.source is not survey.file.source:
            return None
        document = self.document_of(path, span.source)
        return types.Location(document.uri, document.range(span.start, span.end))

    def neighbours(self, folders: Iterable[Path]) -> Iterator[Draft]:
        """The other open files, and the .bn files beside this one or anywhere under `folders`."""
        paths = [*self._open, *(path for folder in folders for path in _models_under(folder))]
        if self.current.path:
            paths += self.current.path.parent.glob("*.bn")
        unsaved = self.draft.unsaved
        for path in sorted({Path(os.path.realpath(each)) for each in paths}):
            if path != self.draft.real_path and (path in unsaved or path.is_file()):
                with suppress(Error):
                    yield Draft(
                        unsaved[path] if path in unsaved else read_text(path), path, unsaved
                    )


def _draft(document: Document) -> Draft:
    return Draft(document.source.text, document.path)


def _models_under(folder: Path) -> Iterator[Path]:
    for parent, children, names in islice(os.walk(folder), _MOST_FOLDERS):
        children[:] = [child for child in children if not child.startswith(".")]
        yield from (Path(parent, name) for name in names if name.endswith(".bn"))
