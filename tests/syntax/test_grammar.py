"""The grammar has no conflicts, and the code's own patterns agree with its terminals."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st
from lark import Lark

from bnlang.installation import GRAMMAR_FOLDER
from bnlang.syntax import spelling

TEXT = (GRAMMAR_FOLDER / "bn.lark").read_text(encoding="utf-8")
GRAMMAR = Lark(TEXT, parser="lalr", start="file", lexer="basic", keep_all_tokens=True)


def test_the_grammar_is_strict_lalr():
    assert Lark(TEXT, parser="lalr", start="file", lexer="basic", strict=True).rules


def test_every_keyword_is_reserved_or_starts_a_statement():
    fixed = {t.pattern.value for t in GRAMMAR.terminals if t.pattern.type == "str"}
    words = {word for word in fixed if word.isidentifier()}
    assert words == {*spelling.RESERVED_WORDS, *spelling.STATEMENT_WORDS, "as"}


@settings(derandomize=True, max_examples=300)
@given(st.text('01.eE-+"\\a\n', max_size=6))
def test_spelling_agrees_with_the_terminals(text):
    for name in ("NUMBER", "QUOTED"):
        terminal = GRAMMAR.get_terminal(name).pattern.value
        assert bool(re.fullmatch(terminal, text)) == bool(
            re.fullmatch(getattr(spelling, name), text)
        )
