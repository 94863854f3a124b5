"""Pieces of a file that remember their place, and the names and numbers in them."""

import re
from itertools import islice
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import CompileError, Source, Span
from bnlang.network import Array

STRING = r'"(?:[^"\\]|\\[\s\S])*+"'

_ESCAPE = re.compile(r'\\(["\\])')
_SEPARATORS = str.maketrans(",()\n\r", "     ")
_WORD = re.compile(r"[^\s,()]+")
_NAME = re.compile(rf'{STRING}|[^\s,()"]+')
_LONGEST_SHOWN = 40


class Snippet(NamedTuple):
    """`text` is what `span` holds, less comments and markup."""

    text: str
    span: Span

    def part(self, start: int, end: int) -> "Snippet":
        source, offset, stop = self.span
        is_verbatim = stop - offset == len(self.text)
        span = Span(source, offset + start, offset + end) if is_verbatim else self.span
        return Snippet(self.text[start:end], span)

    def words(self, first: int, count: int = 1) -> "Snippet":
        """Some of the numbers in this list. It searches the text, so it is for errors only."""
        found = list(islice(_WORD.finditer(self.text), first, first + count))
        return self.part(found[0].start(), found[-1].end()) if found else self

    def names(self) -> list[str]:
        """The words and strings in a list such as `(a, "b c" d)`."""
        return [unquoted(name) for name in _NAME.findall(self.text)]

    def numbers(self, owner: str) -> Array:
        """All the numbers in this list, which is part of `owner`. Commas and brackets only part."""
        if not _WORD.search(self.text):
            return np.empty(0)
        try:
            return number_rows([self.text]).ravel()
        except ValueError:
            raise self._first_non_number(owner) from None

    def _first_non_number(self, owner: str) -> CompileError:
        for match in _WORD.finditer(self.text):
            if not is_number(match[0]):
                word = self.part(*match.span())
                return CompileError(f"{shown(word.text)} in {owner} is not a number", word.span)
        return CompileError(f"{owner} is not a list of numbers", self.span)


def number_rows(lines: list[str]) -> Array:
    """A row for each of `lines` that is not blank. ValueError unless they make a rectangle."""
    plain = ";".join(lines).translate(_SEPARATORS)
    rows = plain.split(";") if len(lines) > 1 else [plain]
    if not rows[0].strip():
        raise ValueError("a row is empty")
    return np.loadtxt(rows, comments=None, ndmin=2)


def is_number(word: str) -> bool:
    return bool(
        re.fullmatch(r"(?ai)[-+]?((\d++\.?\d*+|\.\d++)(e[-+]?\d++)?|nan|inf(inity)?)", word)
    )


def whole(source: Source, ignored: str) -> Snippet:
    """All of `source`, with spaces over whatever group 1 of the pattern `ignored` matches."""
    text = re.sub(ignored, lambda match: " " * len(match[0]) if match[1] else match[0], source.text)
    return Snippet(text, Span(source, 0, len(text)))


def unquoted(name: str) -> str:
    name = name.strip()
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    return _ESCAPE.sub(r"\1", name[1:-1]) if is_quoted else name


def shown(text: str) -> str:
    """A piece of a file, short enough for a message."""
    text = " ".join(text[: 10 * _LONGEST_SHOWN].split())
    return f"`{text[:_LONGEST_SHOWN]}...`" if len(text) > _LONGEST_SHOWN else f"`{text}`"
