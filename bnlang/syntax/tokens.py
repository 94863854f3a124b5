"""Splits text into the terminals of the grammar."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lark import Lark

from bnlang.diagnostics import Source, Span

OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(OPENERS.values())
# A "{" after one of these opens a block.
OPERAND_ENDS = frozenset(("NAME", "QUOTED", "NUMBER", "TRUE", "FALSE", "RPAR", "RSQB", "RBRACE"))


class Token(NamedTuple):
    type: str  # a terminal of the grammar, or STRAY for a character that starts none
    text: str
    span: Span


class Vocabulary:
    """The grammar's terminals, as one regular expression and a table of fixed spellings."""

    def __init__(self, grammar: Lark) -> None:
        patterns = {terminal.name: terminal.pattern for terminal in grammar.terminals}
        self.terminals = {p.value: name for name, p in patterns.items() if p.type == "str"}
        signs = sorted((s for s in self.terminals if not s.isidentifier()), key=len, reverse=True)
        kinds = ("NAME", "SEPARATOR", "NUMBER", "QUOTED", "COMMENT")
        choices = {kind: patterns[kind].value for kind in kinds}
        choices |= {"SIGN": "|".join(map(re.escape, signs)), "STRAY": ".", "END": r"\Z"}
        groups = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in choices.items())
        self._match = re.compile(f"[ \t]*+(?:{groups})").match

    def token_at(self, source: Source, position: int) -> Token:
        """The next token. Keywords come as names: only the parser knows where they can stand."""
        match = self._match(source.text, position)
        assert match is not None
        kind = match.lastgroup or ""
        text = match[kind]
        if kind == "SIGN":
            kind = self.terminals[text]
        elif kind == "NAME" and not text.isascii() and not text.isidentifier():
            kind = "STRAY"
        return Token(kind, text, Span(source, match.end() - len(text), match.end()))

    def tokens_from(self, source: Source, position: int) -> Iterator[Token]:
        """Every token but the comments, up to and including END."""
        while True:
            token = self.token_at(source, position)
            if token.type != "COMMENT":
                yield token
            if token.type == "END":
                return
            position = token.span.end
