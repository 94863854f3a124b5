"""The automaton builds the trees that Lark's own loop builds from the same tokens."""

import pytest

from bnlang.diagnostics import Source
from bnlang.syntax import parse
from bnlang.syntax.automaton import Automaton
from bnlang.syntax.builder import TreeBuilder
from bnlang.syntax.grammars import load_grammar
from tests.compiler.programs import Author
from tests.syntax.test_printer import CANONICAL

GRAMMAR = load_grammar(
    "bn", start="file", lexer="basic", keep_all_tokens=True, transformer=TreeBuilder()
)


@pytest.mark.parametrize("seed", range(5))
def test_the_automaton_agrees_with_lark(seed, monkeypatch):
    tokens, feed = [], Automaton.feed
    monkeypatch.setattr(Automaton, "feed", lambda *both: tokens.append(both[1]) or feed(*both))
    statements = parse(Source("a.bn", CANONICAL + Author(seed).program())).statements
    lark = GRAMMAR.parse_interactive("").parser_state
    for token in tokens:
        lark.feed_token(token)
    assert lark.feed_token(tokens[-1]._replace(type="$END"), is_end=True) == statements
