"""What a trace is made of, and how it reads as text, HTML and JSON."""

import html
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from bnlang.api.display import Row, Sheet, aligned, as_html
from bnlang.api.explanation import Plan
from bnlang.api.results import Result
from bnlang.diagnostics import counted, printable

Item = TypeVar("Item")

_MOST_STEPS = 100  # of one section
_MOST_ANSWER_LINES = 200
_NOTE_COLUMNS = 96


class Step(NamedTuple):
    kind: str
    text: str
    data: Mapping[str, Any] = {}  # for JSON
    beside: str = ""  # short enough for the same line
    grid: Sequence[Sequence[str]] = ()  # below the line: a header, and rows
    rows_left_out: int = 0


class Section(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    steps: Sequence[Step] = ()
    steps_left_out: int = 0


def section_of(
    title: str, notes: Sequence[str], items: Sequence[Item], step_of: Callable[[Item], Step]
) -> Section:
    """A step for each of the first items. The others are only counted, so they cost nothing."""
    steps = list(map(step_of, items[:_MOST_STEPS]))
    return Section(title, notes, steps, len(items) - len(steps))


@dataclass(frozen=True, repr=False)
class Trace:
    """A query's plan, the steps of its run, and its answer."""

    plan: Plan
    sections: tuple[Section, ...]
    answer: Result

    @property
    def details(self) -> Mapping[str, Any]:
        return self.answer.details

    def to_dict(self) -> dict[str, Any]:
        """The trace as `bnlang explain --trace --json` gives it."""
        sections = [
            {
                "title": section.title,
                "notes": list(section.notes),
                "steps": [{"kind": s.kind, "text": s.text, **s.data} for s in section.steps],
                "steps_left_out": section.steps_left_out,
            }
            for section in self.sections
        ]
        return {**self.plan.to_dict(), "trace": sections, "answer": self.answer.to_dict()}

    def __repr__(self) -> str:
        blocks = ["\n".join(printable(line).rstrip() for line in _lines(s)) for s in self.sections]
        answer = "\n".join(["Answer", *self._answer_lines()])
        plan = "\n".join(map(printable, repr(self.plan).split("\n")))
        return "\n\n".join([plan, *blocks, answer])

    def _repr_html_(self) -> str:
        answer = html.escape("\n".join(self._answer_lines()))
        sections = "".join(map(_html, self.sections))
        return f"<div>{self.plan._repr_html_()}{sections}<h4>Answer</h4><pre>{answer}</pre></div>"

    def _answer_lines(self) -> list[str]:
        _, *lines = self.answer.to_text().splitlines()
        if len(lines) <= _MOST_ANSWER_LINES:
            return lines
        *shown, last = lines  # the last line of an estimate says that it is one
        left_out = _more(len(shown) - _MOST_ANSWER_LINES + 2, "line")
        return [*shown[: _MOST_ANSWER_LINES - 2], *(f"  {line}" for line in left_out), last]


def _more(count: int, noun: str) -> list[str]:
    return [f"... and {counted(count, f'more {noun}')}"] * bool(count)


def _lines(section: Section) -> Iterator[str]:
    yield section.title
    for note in section.notes:
        yield from (f"  {line}" for line in textwrap.wrap(printable(note), _NOTE_COLUMNS))
    paired = iter(aligned([(step.text, step.beside) for step in section.steps if step.beside]))
    for step in section.steps:
        yield f"  {next(paired) if step.beside else step.text}"
        yield from (
            f"    {line}" for line in (*aligned(step.grid), *_more(step.rows_left_out, "row"))
        )
    yield from (f"  {line}" for line in _more(section.steps_left_out, "step"))


def _html(section: Section) -> str:
    def paragraphs(texts: Sequence[str]) -> str:
        return "".join(f"<div>{html.escape(printable(text))}</div>" for text in texts)

    parts = [f"<h4>{html.escape(printable(section.title))}</h4>", paragraphs(section.notes)]
    for step in section.steps:
        if step.grid:
            header, *rows = (tuple(map(printable, row)) for row in step.grid)
            notes = _more(step.rows_left_out, "row")
            parts.append(
                as_html(Sheet(printable(step.text), header, [Row(r, "") for r in rows], notes))
            )
        else:
            text, beside = (html.escape(printable(part)) for part in (step.text, step.beside))
            parts.append(f"<div><code>{text}</code>&emsp;{beside}</div>")
    return "".join(parts) + paragraphs(_more(section.steps_left_out, "step"))
