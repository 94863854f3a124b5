"""Feeds tokens to the LALR parser, and carries on at the next line after an error."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

from lark import Tree

from bnlang.diagnostics import CompileError, Diagnostic, Source, Span
from bnlang.syntax import mistakes, plain_rows, recovery, tree
from bnlang.syntax.automaton import Automaton, Rejected, Tables
from bnlang.syntax.builder import TreeBuilder
from bnlang.syntax.grammars import load_grammar
from bnlang.syntax.spelling import RESERVED_WORDS
from bnlang.syntax.tokens import OPENERS, OPERAND_ENDS, Token, Vocabulary

MAX_NESTING = 200
MAX_ERRORS = 100

_PREFIXES = frozenset(("not", "-", "^", "if"))


def parse(source: Source, *, bulk: bool = False) -> tree.File:
    """The tree of a model. Syntax errors are not raised: they are in the result.

    With `bulk`, each run of plain rows stays one `PlainRows` node, which is far faster.
    """
    reader = _Reader(source, bulk=bulk)
    statements = reader.read()
    return tree.File(source, statements, tuple(reader.comments), tuple(reader.errors[:MAX_ERRORS]))


def parse_query(source: Source) -> tree.Query:
    """One query or assert. The keyword `query` may be left out."""
    has_keyword = source.text.split(maxsplit=1)[:1] in (["query"], ["assert"])
    query = _parse_part(source, "" if has_keyword else "query", "")
    assert isinstance(query, tree.Query)
    return query


def parse_expression(source: Source) -> tree.Expression:
    param = _parse_part(source, "param x =", "")
    assert isinstance(param, tree.Param)
    return param.value


def parse_findings(source: Source) -> tree.Evidence:
    """Items of evidence, separated by commas, semicolons or line ends."""
    evidence = _parse_part(source, "evidence x {", "}")
    assert isinstance(evidence, tree.Evidence)
    return evidence


def parse_rows(run: tree.PlainRows) -> tuple[tree.Row, ...]:
    """The rows of a run, one by one."""
    factor = _parse_part(run.span.source, "factor x {", "}", run.span)
    assert isinstance(factor, tree.Factor)
    return tuple(row for row in factor.table.rows if isinstance(row, tree.Row))


def _parse_part(
    source: Source, before: str, after: str, part: Span | None = None
) -> tree.Statement:
    """The one statement that a text makes when `before` and `after` are put round it."""
    text = source.text
    part = part or Span(source, len(text) - len(text.lstrip()), len(text))
    reader = _Reader(source, bulk=False)
    statements = reader.read_part(before, part, after)
    if reader.errors:
        raise CompileError.of(reader.errors)
    if len(statements) > 1:
        raise CompileError("only one statement can stand here", statements[1].span)
    return statements[0]


@cache
def _grammar() -> tuple[Tables, Vocabulary]:
    grammar = load_grammar(
        "bn", start="file", lexer="basic", keep_all_tokens=True, transformer=TreeBuilder()
    )
    return Tables(grammar), Vocabulary(grammar)


class _Open(NamedTuple):
    bracket: Token
    item_start: int  # of the statement or row that the bracket is part of


class _TooDeep(Exception):
    pass


class _Reader:
    """One pass over one source."""

    def __init__(self, source: Source, *, bulk: bool) -> None:
        tables, self._vocabulary = _grammar()
        self._parser = Automaton(tables)
        self._source = source
        self._bulk = bulk
        self._open: list[_Open] = []
        self._previous = "SEPARATOR"
        self._item_start = 0
        self.comments: list[Span] = []
        self.errors: list[Diagnostic] = []

    def read(self) -> tuple[tree.Statement, ...]:
        text = self._source.text
        self._read_between(int(text.startswith("\ufeff")), len(text))
        return self._finish()

    def read_part(self, before: str, part: Span, after: str) -> tuple[tree.Statement, ...]:
        self._imagine(before, part.start)
        self._read_between(part.start, part.end)
        if after and not self.errors:
            self._take_or_recover(self._imagined(after, part.end)._replace(text=""))
        return () if self.errors else self._finish()

    def _read_between(self, position: int, end: int) -> None:
        token_at, source = self._vocabulary.token_at, self._source
        while position < end and len(self.errors) < MAX_ERRORS:
            token = token_at(source, position)
            if token.type == "END":
                return
            if token.type == "COMMENT":
                self.comments.append(token.span)
                position = token.span.end
            else:
                position = self._take_or_recover(token)

    def _take_or_recover(self, token: Token) -> int:
        """Returns the position to read on from."""
        if self._previous in ("SEPARATOR", "BLOCK"):
            self._item_start = token.span.start
            if self._bulk and self._parser.accepts("PLAIN_ROWS"):
                token = self._plain_rows_at(token.span.start) or token
        try:
            self._take(token)
        except Rejected:
            return self._recover(token)
        except _TooDeep:
            message = f"this is nested more deeply than the limit of {MAX_NESTING} levels"
            return self._recover(token, Diagnostic(message, token.span))
        return token.span.end

    def _plain_rows_at(self, position: int) -> Token | None:
        run = plain_rows.match_run(self._source.text, position)
        return run and Token("PLAIN_ROWS", run[0], Span(self._source, *run.span()))

    def _take(self, token: Token) -> None:
        kind, text, span = token
        if kind == "NAME":
            keyword = self._vocabulary.terminals.get(text)
            if keyword and (text in RESERVED_WORDS or self._parser.accepts(keyword)):
                token = Token(keyword, text, span)
        elif kind == "SEPARATOR":
            if text != ";" and self._open and self._open[-1].bracket.type != "BLOCK":
                return
        elif kind == "LBRACE" and self._previous in OPERAND_ENDS:
            token = Token("BLOCK", text, span)
        self._parser.feed(token)
        self._previous = token.type
        if text in OPENERS:
            self._open.append(_Open(token, self._item_start))
        elif kind in ("RPAR", "RSQB", "RBRACE"):
            self._item_start = self._open.pop().item_start
        if len(self._parser.values) > MAX_NESTING and self._nesting() > MAX_NESTING:
            raise _TooDeep

    def _nesting(self) -> int:
        """Open brackets, and operators that nest by repeating without one, as in `not not x`."""
        texts = [part.text if type(part) is Token else "" for part in self._parser.values]
        repeats = 0
        pending: set[str] = set()  # since the last bracket
        for before, text in pairwise(["", *texts]):
            is_infix = (text == "-" and not before) or (text == "if" and before == "else")
            if text in OPENERS:
                pending.clear()
            elif text in _PREFIXES and not is_infix:
                repeats += text in pending
                pending.add(text)
        return max(len(self._open), 1) + repeats

    def _imagined(self, text: str, position: int) -> Token:
        token = self._vocabulary.token_at(Source("", text), 0)
        return token._replace(span=Span(self._source, position, position))

    def _imagine(self, words: str, position: int) -> None:
        """Take tokens that are not in the text."""
        for word in words.split():
            self._take(self._imagined(word, position))

    def _finish(self) -> tuple[tree.Statement, ...]:
        end = len(self._source.text.rstrip())
        last = Token("END", "", Span(self._source, end, end))
        while True:
            try:
                self._parser.feed(last._replace(type="SEPARATOR"))
            except Rejected:
                self._recover(last)
                continue
            if not self._open:
                return tuple(self._parser.finish())
            self._close_block(end)

    def _recover(self, token: Token, error: Diagnostic | None = None) -> int:
        """Report the error, and put a broken node in the place of its statement or row."""
        expected = self._expected()
        text, start, fault = self._source.text, self._item_start, token.span.start
        self._drop_item()
        if (
            self._open
            and not self._parser.accepts("VAR")
            and recovery.starts_statement(text, start)
        ):
            self._close_block(start)
            return start
        end, bracket = recovery.measure_damage(self._vocabulary, self._source, start, fault)
        if bracket and not error and (end <= fault or token.type == "END"):
            error = mistakes.unclosed(bracket)
        elif bracket and bracket.type != "BLOCK" and bracket.span.line < token.span.line:
            error, end = mistakes.unclosed(bracket), text.rfind("\n", 0, fault)
        if token.type == "RBRACE" and not token.text:  # the imagined end of a part
            token = token._replace(type="END")
        self.errors.append(error or mistakes.unexpected(token, expected))
        names = "\n".join(recovery.declared_names(text[start:end]))
        self._parser.feed(Token("BROKEN", names, Span(self._source, start, end)))
        self._previous = "BROKEN"
        if text.startswith("}", end) and not self._open:
            self._imagine(";", end)
            return end + 1
        return end

    def _expected(self) -> set[str]:
        arrow = self._vocabulary.terminals["->"]
        return {"ARROW" if name == arrow else name for name in self._parser.expected()}

    def _drop_item(self) -> None:
        """Unwind to where the current statement or row began."""
        self._open = [
            entry
            for entry in self._open
            if entry.bracket.type == "BLOCK" and entry.bracket.span.start <= self._item_start
        ]
        values = self._parser.values
        blocks = sum(map(_is_block, values))  # a block that has just closed is still among them
        while blocks > len(self._open) or not self._parser.accepts("BROKEN"):
            if blocks == len(self._open) and _is_list_of_items(values[-1]):
                self._imagine(";", self._item_start)  # a stray bracket made the list look whole
                return
            blocks -= _is_block(self._parser.pop())

    def _close_block(self, position: int) -> None:
        self.errors.append(mistakes.unclosed(self._open[-1].bracket))
        self._imagine(";", position)
        self._parser.feed(Token("BROKEN", "", Span(self._source, position, position)))
        self._imagine("} ;", position)


def _is_list_of_items(value: object) -> bool:
    return isinstance(value, Tree) and value.data in ("_statements", "_rows", "_findings")


def _is_block(value: object) -> bool:
    return type(value) is Token and value.type == "BLOCK"
