"""Runs the grammar of a text format, and words its syntax errors."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from bnlang.diagnostics import CompileError, Source, Span, listed
from bnlang.formats.snippets import STRING, Snippet, shown, whole
from bnlang.syntax.grammars import load_grammar

# Strings are passed over. An unclosed one runs to the end, so that it is scanned only once.
C_COMMENTS = rf"{STRING}?|(//.*|/\*[\s\S]*?(?:\*/|\Z))"


class Block(NamedTuple):
    """What one rule of a grammar matched."""

    kind: str
    children: list[Any]  # blocks, snippets, and None for a part that was left out


def parse(grammar: str, source: Source, comments: str | None) -> Block:
    """The tree of `source`. Group 1 of the pattern `comments` matches what is to be skipped."""
    text = whole(source, comments).text if comments else source.text
    try:
        tree = _parser(grammar).parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _syntax_error(grammar, source, text, error) from None
    root = Block("start", tree.children)
    pending = [root]
    while pending:
        children = pending.pop().children
        for place, child in enumerate(children):
            if type(child) is Token:
                span = Span(source, child.start_pos or 0, child.end_pos or 0)
                children[place] = Snippet(child.value, span)
            elif child is not None:
                children[place] = Block(str(child.data), child.children)
                pending.append(children[place])
    return root


def blocks(parent: Block, kind: str) -> Iterator[Block]:
    """The children of `parent` that the rule `kind` made."""
    return (child for child in parent.children if type(child) is Block and child.kind == kind)


def attributes(parent: Block) -> "Attributes":
    found = Attributes()
    for attribute in blocks(parent, "attribute"):
        key, value, *_ = attribute.children
        found.add(key, value)
    return found


class Attributes:
    """The `key = value` lines of a block. Only a key that is asked for must be unique."""

    def __init__(self) -> None:
        self._values: dict[str, list[Snippet]] = {}

    def add(self, key: Snippet, value: Snippet | None) -> None:
        self._values.setdefault(key.text.lower(), []).append(value or Snippet("", key.span))

    def inherit(self, base: "Attributes") -> None:
        self._values = base._values | self._values

    def get(self, key: str) -> Snippet | None:
        values = self._values.get(key, [])
        if len(values) > 1:
            raise CompileError(f"`{key}` is given twice", values[1].span)
        return values[0] if values else None

    def names(self, key: str) -> list[str]:
        value = self.get(key)
        return value.names() if value else []


@cache
def _parser(grammar: str) -> Lark:
    return load_grammar(grammar)


def _syntax_error(
    grammar: str, source: Source, text: str, error: UnexpectedCharacters | UnexpectedToken
) -> CompileError:
    expected = error.expected if isinstance(error, UnexpectedToken) else error.allowed
    choices = [_describe(grammar, name) for name in expected or () if name != "PLAIN_VARIABLE"]
    hint = "expected " + listed(sorted(choices), "or")
    kind = grammar.upper()
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = len(text.rstrip())
        return CompileError(f"this {kind} file ends too early", Span(source, end, end), hint)
    start = error.pos_in_stream or 0
    word = re.compile(r"\w+|[\s\S]?").match(text, start)
    span = Span(source, start, word.end() if word else start)
    if span.text == "(" and "ROWS" in (expected or ()):
        return CompileError("this row does not end", span, "a row ends with `;`")
    return CompileError(f"unexpected {shown(span.text)} in this {kind} file", span, hint)


def _describe(grammar: str, terminal: str) -> str:
    if terminal in ("$END", "<END-OF-FILE>"):
        return "the end of the file"
    pattern = _parser(grammar).get_terminal(terminal).pattern
    if pattern.type == "str":
        return f"`{pattern.value}`"
    words = terminal.strip("_").replace("_", " ").lower()
    return words if words.endswith("s") else f"a {words}"
