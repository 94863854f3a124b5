"""Source texts and places in them."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Source:
    """A text, and the name that errors call it by."""

    name: str
    text: str = field(repr=False)
    first_line: int = 1  # of a text that is only part of its file

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_text(self, line: int) -> str:
        start = self.line_starts[line - self.first_line]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None].removesuffix("\r")


class Span(NamedTuple):
    """The characters `start:end` of a source. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start) + self.source.first_line - 1

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - self.source.first_line] + 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"
