"""The Pygments lexer for .bn text. `grammar/bn.tmLanguage.json` is its twin for editors."""

from typing import ClassVar

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from bnlang.syntax.spelling import NUMBER, RESERVED_WORDS, STATEMENT_WORDS

_NAME = r"[^\W\d][\w\u0300-\u036f]*"
_TRUTHS = ("true", "false")
_LOGIC = ("and", "or", "not", "in")
_FREE_WORDS = ("bool", "uniform", "rest", "leak", "inf", "noisy_or", "noisy_max")
# These words may also name a variable or state. They are keywords where only a keyword fits.
_OPERAND_FOLLOWS = r"(?=[ \t]+(?!(?:and|or|in|for|then|else|with)\b)-?[\w\"(])"
_SOFT_KEYWORD = f"(?:{'|'.join(STATEMENT_WORDS)}|as){_OPERAND_FOLLOWS}"


class BnLexer(RegexLexer):
    name = "bnlang"
    aliases: ClassVar = ["bn", "bnlang"]
    filenames: ClassVar = ["*.bn"]

    tokens: ClassVar = {
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r'"(?:[^"\\\n]|\\.)*"?', String),
            (NUMBER, Number),
            (words(_TRUTHS, suffix=r"\b"), Keyword.Constant),
            (words(_LOGIC, suffix=r"\b"), Operator.Word),
            (words(sorted(RESERVED_WORDS), suffix=r"\b"), Keyword),
            (_SOFT_KEYWORD, Keyword),
            (words(_FREE_WORDS, suffix=r"\b"), Name.Builtin),
            (rf"{_NAME}(?=\()", Name.Function),
            (_NAME, Name),
            (r"->|\.\.|[=!<>]=|[-+*/^=<>~|?]", Operator),
            (r"[()\[\]{},;:.]", Punctuation),
        ]
    }
