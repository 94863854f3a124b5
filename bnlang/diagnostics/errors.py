"""The exceptions that a user can cause, and how they read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from bnlang.diagnostics.source import Span
from bnlang.diagnostics.wording import columns, printable

_EXCERPT_WIDTH = 120
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Fix:
    """An edit that an editor can offer: put `text` in the place of `span`."""

    title: str
    span: Span
    text: str


@dataclass(frozen=True)
class Diagnostic:
    """One fault: its cause, its place, and the likely mend."""

    message: str
    span: Span | None = None
    hint: str | None = None
    notes: tuple[str, ...] = ()
    fix: Fix | None = None

    @property
    def file(self) -> str | None:
        return self.span.source.name if self.span else None

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def __str__(self) -> str:
        lines = [f"{self.span}: error: {self.message}" if self.span else f"error: {self.message}"]
        if self.span:
            lines += _excerpt(self.span)
        lines += [f"  note: {note}" for note in self.notes]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(printable(_shortened(line)) for line in lines)


class Error(Exception):
    """Something is wrong with a model, a query or data. `diagnostics` says what."""

    def __init__(
        self, message: str, span: Span | None = None, hint: str | None = None, *notes: str
    ) -> None:
        super().__init__(message)
        self.diagnostics: tuple[Diagnostic, ...] = (Diagnostic(message, span, hint, notes),)

    @classmethod
    def of(cls, diagnostics: Iterable[Diagnostic]) -> Self:
        """One exception for several faults."""
        found = tuple(diagnostics)
        error = cls(found[0].message)
        error.diagnostics = found
        return error

    def at(self, span: Span | None) -> Self:
        """This error, with `span` as the place of each fault that has none yet."""
        self.diagnostics = tuple(replace(d, span=d.span or span) for d in self.diagnostics)
        return self

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class CompileError(Error):
    """A model or a query is not well formed."""


class ImpossibleEvidence(Error):
    """The evidence has probability zero. `findings` is a minimal set that clashes."""

    findings: tuple[str, ...] = ()


class BudgetExceeded(Error):
    """The method asked for needs more memory or time than it was given."""


def _shortened(line: str) -> str:
    """A name or a cell can be of any length."""
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"


def _excerpt(span: Span) -> list[str]:
    """The source line with carets under the span; of a long line, the part around it."""
    line, start = span.source.line_text(span.line).replace("\t", " "), span.column - 1
    cut = max(0, start - _EXCERPT_WIDTH // 2) if len(line) > _EXCERPT_WIDTH else 0
    stop = cut + _EXCERPT_WIDTH
    before = ("..." if cut else "") + line[cut:start]
    marked = line[start : min(stop, start + span.end - span.start)]
    shown = before + line[start:stop] + ("..." if len(line) > stop else "")
    gutter = f"  {span.line} "
    carets = " " * columns(before) + "^" * max(1, columns(marked))
    return [f"{gutter}| {shown}".rstrip(), f"{' ' * len(gutter)}| {carets}"]
