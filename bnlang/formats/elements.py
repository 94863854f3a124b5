"""XML as a tree of elements that know their place. No entity is ever expanded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from bnlang.diagnostics import CompileError, Source, Span
from bnlang.formats.snippets import Snippet

MAX_DEPTH = 200
XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'

# The text is decoded by now, and old tools write this line in capitals, which XML forbids.
_DECLARATION = re.compile(r"\s*<\?xml\b[^<>]*>", re.IGNORECASE)


@dataclass(slots=True)
class Element:
    tag: str  # in lower case, without a namespace
    attributes: dict[str, str]  # keys in lower case
    span: Span  # of the tag's name
    content: Snippet
    children: list["Element"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.content.text.strip()

    def all(self, *tags: str) -> Iterator["Element"]:
        return (child for child in self.children if child.tag in tags)

    def optional(self, tag: str) -> "Element | None":
        found = list(self.all(tag))
        if len(found) > 1:
            raise CompileError(f"<{self.span.text}> has a second <{tag}>", found[1].span)
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        if (child := self.optional(tag)) is None:
            raise CompileError(f"<{self.span.text}> has no <{tag}>", self.span)
        return child


def parse_xml(source: Source) -> Element:
    """An element that holds the document's root as its only child."""
    return _Reader(source).read()


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._open: list[tuple[Element, list[str]]] = []  # each with its pieces of text
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = lambda text: self._open[-1][1].append(text)
        self._parser.EntityDeclHandler = self._parser.SkippedEntityHandler = self._refuse_entity

    def read(self) -> Element:
        text = self._source.text
        if declaration := _DECLARATION.match(text):
            text = re.sub(".", " ", declaration[0]) + text[declaration.end() :]
        self._start("document", {})
        try:
            self._parser.Parse(text.encode("utf-8", "surrogateescape"), True)
        except expat.ExpatError as error:
            message = f"malformed XML: {expat.ErrorString(error.code)}"
            raise CompileError(message, self._here(1), self._hint()) from None
        return self._open[0][0]

    def _here(self, length: int, skip: int = 0) -> Span:
        line_start = self._source.line_starts[max(0, self._parser.CurrentLineNumber - 1)]
        start = min(line_start + self._parser.CurrentColumnNumber + skip, len(self._source.text))
        return Span(self._source, start, start + length)

    def _hint(self) -> str | None:
        tag = self._open[-1][0].span
        return f"this is inside the <{tag.text}> of line {tag.line}" if self._open[1:] else None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        span = self._here(len(tag), skip=1)
        if len(self._open) > MAX_DEPTH:
            raise CompileError(
                f"this is nested more deeply than the limit of {MAX_DEPTH} levels", span
            )
        lowered = {key.lower(): value for key, value in attributes.items()}
        element = Element(tag.rpartition(":")[2].lower(), lowered, span, Snippet("", span))
        if self._open:
            self._open[-1][0].children.append(element)
        self._open.append((element, []))

    def _end(self, tag: str) -> None:
        element, pieces = self._open.pop()
        if text := "".join(pieces):
            start = self._source.text.find(">", element.span.end) + 1
            element.content = Snippet(text, Span(self._source, start, self._here(0).start))

    def _refuse_entity(self, name: str, *_: object) -> None:
        message = f"the XML entity {name} is not expanded, as entities can read other files"
        raise CompileError(message, self._here(1), "write its text in its place")
