"""The one layout of .bn text: indentation, alignment, line breaks and the places of comments."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, islice, takewhile
from typing import NamedTuple, TypeAlias

from bnlang.diagnostics import Span
from bnlang.diagnostics.wording import columns

WIDTH = 100
INDENT = "  "
_NEVER_BROKEN = 24  # breaking a bracket this short would not help a long line


class Item(NamedTuple):
    """What gets a line of its own when a bracket is broken."""

    pieces: "Pieces"
    tail: str = ","
    start: int = -1  # in the source, if there is one


class Bracket:
    """The only place where a line may break."""

    def __init__(self, signs: str, items: Sequence[Item], span: Span | None = None) -> None:
        self.opener, self.closer = signs[0], signs[1]
        self.items = items
        self.span = span
        inside = " ".join(flat(item.pieces) + item.tail for item in items).removesuffix(",")
        self.flat = self.opener + inside + self.closer


Pieces: TypeAlias = Sequence[str | Bracket]


def flat(pieces: Pieces) -> str:
    return "".join([piece if isinstance(piece, str) else piece.flat for piece in pieces])


def bracketed(signs: str, texts: Iterable[str]) -> Bracket:
    return Bracket(signs, [Item([text]) for text in texts])


class Row(NamedTuple):
    """A row of a table. `numbers` is set in place of `outcome` for a list of plain numbers."""

    patterns: Sequence[str]
    outcome: Pieces = ()
    numbers: Sequence[str] = ()
    start: int = -1


@dataclass(slots=True)
class _Line:
    depth: int
    code: str
    comment: str = ""

    @property
    def is_blank(self) -> bool:
        return not (self.code or self.comment)


class Page:
    """Lines in the making. The source's comments are put back as their places are passed."""

    def __init__(self, comments: Iterable[Span] = ()) -> None:
        self._comments = list(comments)
        self._placed = 0  # how many of them
        self._lines: list[_Line] = []
        self._depth = 0
        self._is_block_empty = True

    def statement(self, pieces: Pieces, span: Span | None = None) -> None:
        """Start a line, after a blank one if the source has one there."""
        if span:
            self._comments_before(span.start)
            self._keep_blank_line(span)
        self._write(pieces)

    @contextmanager
    def block(self, span: Span | None = None) -> Iterator[None]:
        """Braces that open on the current line and close at the end of `span`."""
        self._lines[-1].code += " {"
        with self._indented("}", span):
            yield

    def table(self, rows: Sequence[Row], span: Span | None = None) -> None:
        with self.block(span):
            heads = aligned_patterns([row.patterns for row in rows])
            room = WIDTH - len(INDENT) * self._depth - len(heads[0] if heads else "")
            for row, head, numbers in zip(rows, heads, _aligned_numbers(rows, room)):
                place = span and Span(span.source, row.start, row.start)
                self.statement([head + numbers, *row.outcome], place)

    def has_comment_in(self, span: Span | None) -> bool:
        if not span or not self._comments:
            return False
        return self._count_before(span.end) > self._count_before(span.start)

    def _count_before(self, position: int) -> int:
        return bisect_left(self._comments, position, self._placed, key=lambda span: span.start)

    def text(self) -> str:
        """The finished page. The comments after neighbouring lines share a column."""
        while self._placed < len(self._comments):
            self._place_comment()
        texts = []
        for _, group in groupby(self._lines, lambda line: (line.depth, line.is_blank)):
            lines = list(group)
            column = max(
                (_width(line.code) + 2 for line in lines if line.comment and line.code), default=0
            )
            for line in lines:
                code = _padded(line.code, column) if line.code and line.comment else line.code
                text = code + line.comment
                texts.append(f"{INDENT * line.depth}{text}\n" if text else "\n")
        return "".join(texts)

    @contextmanager
    def _indented(self, closer: str, span: Span | None) -> Iterator[None]:
        opening = self._lines[-1]
        self._depth += 1
        self._is_block_empty = True
        yield
        if span:
            self._comments_before(span.end)
        self._depth -= 1
        if self._lines[-1] is opening and not opening.comment:
            opening.code += closer
            self._is_block_empty = False
        else:
            self._add(closer)

    def _add(self, code: str, comment: str = "") -> None:
        self._lines.append(_Line(self._depth, code, comment))
        self._is_block_empty = False

    def _write(self, pieces: Pieces) -> None:
        self._add("")
        for place, piece in enumerate(pieces, 1):
            if isinstance(piece, str):
                self._lines[-1].code += piece
            elif self.has_comment_in(piece.span) or self._overflows(
                piece, islice(pieces, place, None)
            ):
                self._write_broken(piece)
            else:
                self._lines[-1].code += piece.flat

    def _overflows(self, bracket: Bracket, after: Iterable[str | Bracket]) -> bool:
        """Whether the line is too long before it reaches the next bracket."""
        if len(bracket.flat) <= _NEVER_BROKEN:
            return False
        trailing = flat(list(takewhile(lambda piece: isinstance(piece, str), after)))
        return len(bracket.flat) + len(trailing) > self._room()

    def _room(self) -> int:
        return WIDTH - len(INDENT) * self._depth - len(self._lines[-1].code)

    def _write_broken(self, bracket: Bracket) -> None:
        self._lines[-1].code += bracket.opener
        words = [flat(item.pieces) + item.tail for item in bracket.items]
        is_packed = not self.has_comment_in(bracket.span) and all(map(_is_one_word, bracket.items))
        with self._indented(bracket.closer, bracket.span):
            for place, (item, word) in enumerate(zip(bracket.items, words)):
                if is_packed and place and len(word) < self._room():
                    self._lines[-1].code += f" {word}"
                else:
                    self._comments_before(item.start)
                    self._write([*item.pieces, item.tail])

    def _comments_before(self, position: int) -> None:
        for _ in range(self._placed, self._count_before(position)):
            self._place_comment()

    def _place_comment(self) -> None:
        comment = self._comments[self._placed]
        self._placed += 1
        text = comment.text.rstrip()
        if _text_before(comment).strip() and self._lines and not self._lines[-1].comment:
            self._lines[-1].comment = text
        else:
            self._keep_blank_line(comment)
            self._add("", text)

    def _keep_blank_line(self, span: Span) -> None:
        if self._is_block_empty or span.line == 1 or span.source.line_text(span.line - 1).strip():
            return
        if not _text_before(span).strip():
            self._add("")


def _text_before(span: Span) -> str:
    """The source's text from the start of the line."""
    return span.source.text[span.start - span.column + 1 : span.start]


def _is_one_word(item: Item) -> bool:
    text = flat(item.pieces)
    return all(isinstance(p, str) for p in item.pieces) and (
        " " not in text or text[0] == text[-1] == '"'
    )


def aligned_patterns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The patterns of each row, in columns, and then the arrow."""
    count = max(map(len, rows), default=0)
    widths = [
        max(_width(row[column]) + 2 for row in rows if len(row) > column + 1)
        for column in range(count - 1)
    ]
    heads = [_in_columns(row, widths) for row in rows]
    longest = max(map(_width, heads), default=0)
    return [f"{_padded(head, longest)} -> " for head in heads]


def _aligned_numbers(rows: Sequence[Row], room: int) -> list[str]:
    """The list of each row that has one, in columns if that fits in `room`."""
    lists = [row.numbers for row in rows if row.numbers]
    if len(set(map(len, lists))) == 1 and 3 * len(lists[0]) <= room:
        widths = [max(map(len, column)) + 2 for column in zip(*lists)]
        if sum(widths) <= room:
            return [f"[{_in_columns(r.numbers, widths)}]" if r.numbers else "" for r in rows]
    return [f"[{', '.join(row.numbers)}]" if row.numbers else "" for row in rows]


def _in_columns(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [_padded(f"{cell},", width) for cell, width in zip(cells[:-1], widths)]
    return "".join(padded) + cells[-1]


def _width(text: str) -> int:
    """On a screen, where an East Asian character fills two columns."""
    return len(text) if text.isascii() else columns(text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
