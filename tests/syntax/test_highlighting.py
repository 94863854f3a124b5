"""The Pygments lexer and the TextMate grammar colour a model alike, and as the parser reads it."""

import json
import re
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String

from bnlang.compiler.library import library_models, library_path
from bnlang.syntax.highlighting import BnLexer
from bnlang.syntax.spelling import RESERVED_WORDS, STATEMENT_WORDS

FOLDER = Path(__file__).parents[2] / "grammar"
GRAMMAR = json.loads((FOLDER / "bn.tmLanguage.json").read_text())
TOKEN_OF_SCOPE = {
    "comment.line.number-sign.bn": Comment.Single,
    "string.quoted.double.bn": String,
    "constant.numeric.bn": Number,
    "constant.language.bn": Keyword.Constant,
    "keyword.operator.word.bn": Operator.Word,
    "keyword.control.bn": Keyword,
    "keyword.other.bn": Keyword,
    "support.constant.bn": Name.Builtin,
    "entity.name.function.bn": Name.Function,
    "variable.other.bn": Name,
    "keyword.operator.bn": Operator,
    "punctuation.bn": Punctuation,
}


def by_pygments(text):
    return [(word, token) for token, word in BnLexer().get_tokens(text) if word.strip()]


def by_textmate(text):
    """As an editor does it: line by line, the earliest match, and of those the first rule."""
    rules = GRAMMAR["patterns"]
    any_rule = re.compile("|".join(f"({rule['match']})" for rule in rules))
    found = (match for line in text.splitlines() for match in any_rule.finditer(line))
    return [(match[0], TOKEN_OF_SCOPE[rules[match.lastindex - 1]["name"]]) for match in found]


@pytest.mark.parametrize("name", library_models())
def test_the_two_agree_on_the_standard_library(name):
    text = library_path(name).read_text(encoding="utf-8")
    assert by_pygments(text) == by_textmate(text)


@pytest.mark.parametrize("colour", [by_pygments, by_textmate])
class TestWords:
    @pytest.mark.parametrize(
        ("text", "word", "token"),
        [
            ("var X: 1..10", "10", Number),
            ("var X ~ 2.5e-3", "2.5e-3", Number),
            (r'var "a # \" b" ~ 1', r'"a # \" b"', String),
            ('var X ~ 1 # "a', '# "a', Comment.Single),
            ("var Größe ~ 1", "Größe", Name),
            ("var format ~ 1", "format", Name),
            ("var type ~ 1", "type", Name),
            ("var X = type and Y", "type", Name),
            ('import "a.bn" as a', "as", Keyword),
            ("assert -1 < 0", "assert", Keyword),
            ("var\tX ~ 1", "var", Keyword),
            ("query P(X)", "P", Name.Function),
        ],
    )
    def test_a_word(self, colour, text, word, token):
        assert dict(colour(text))[word] is token

    def test_every_keyword_of_the_parser_stands_out(self, colour):
        for word in (*RESERVED_WORDS, *STATEMENT_WORDS):
            assert colour(f"{word} X")[0][1] in (Keyword, Keyword.Constant, Operator.Word)


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_by_name("bn"), BnLexer)
    assert isinstance(get_lexer_for_filename("garden.bn"), BnLexer)


def test_the_vs_code_extension_names_files_that_exist():
    package = json.loads((FOLDER / "package.json").read_text())
    (language,), (grammar,) = (package["contributes"][key] for key in ("languages", "grammars"))
    assert (grammar["language"], grammar["scopeName"]) == (language["id"], GRAMMAR["scopeName"])
    for name in (package["main"], language["configuration"], grammar["path"]):
        assert (FOLDER / name).is_file()
