"""Puts a syntax error into a user's words, with the likely mend."""

import re
import unicodedata
from collections.abc import Set

from bnlang.diagnostics import Diagnostic, Span, listed, nearest
from bnlang.syntax.recovery import is_continued
from bnlang.syntax.spelling import RESERVED_WORDS, STATEMENT_WORDS
from bnlang.syntax.tokens import OPENERS, Token

DECIMAL_COMMA_HINT = "write a decimal point, not a comma, as in 0.25"
_QUOTE_HINT = 'names go in straight double quotes, like "Blood pressure"'
_COMMENT_HINT = "a comment starts with #"
_LONG_LINE_HINT = "to break a long line, put the expression in parentheses"
_ARROW_HINT = "a row is written `patterns -> outcome`"
_HINTS_BY_CHARACTER = {
    **dict.fromkeys("'`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb", _QUOTE_HINT),
    **dict.fromkeys("\u2212\u2013\u2014", "write a plain minus sign, -"),
    "&": "write `and`",
    "!": "write `not`, or `!=` for `is not`",
    "%": "write a probability as a number from 0 to 1, such as 0.25",
    "\\": _LONG_LINE_HINT,
    "\u2192": "write ->",
    "\u2264": "write <=",
    "\u2265": "write >=",
    "\u2260": "write !=",
    "\u00d7": "write *",
}
# Each is (the text before the fault, the text from the fault on, the mend); the first wins.
_HINTS_BY_CONTEXT = (
    (r"\d$", r",\d", DECIMAL_COMMA_HINT),
    (r": *\d+,\d+ *$", r"", DECIMAL_COMMA_HINT),
    (r"", r"\.\d", "a number has digits on both sides of its point, as in 0.5"),
    (r"\d$", r"\.(?!\.)", "a number has digits on both sides of its point, as in 1.0"),
    (r"->.*$", r", *(\r?$|.*->)", "a row ends at the end of its line, or at ;"),
    (r"[^~ ] *$", r"\?", "only a whole table can be learnt, as in `var Wet | Rain ~ ?`"),
    (r"\.\.$", r"\.", "a range has two dots, as in 1..6"),
    (r"\|$", r"\|", "write `or`"),
    (r"", r"\|\|", "write `or`"),
    (r"\*$", r"\*", "write ^ for a power"),
    (r"", r"/[/*]", _COMMENT_HINT),
    (r"/$", r"[/*]", _COMMENT_HINT),
    (r"=$", r">", _ARROW_HINT + "; `at least` is >="),
    (r"<$", r">", "write != for `is not`"),
    (r"memory *= *[\d.]+ ?$", r"[A-Za-z]", 'a size goes in quotes, like "2GB"'),
    (r"\d$", r"[^\W\d]", "put a name that starts with a digit in double quotes; multiply with *"),
    (r"", r"not +in\b", "write `not X in {...}`"),
    (r"^\s*$", r"(else(?! *->)|then|and|or)\b|[+*/]", _LONG_LINE_HINT),
    (r"^\s*$", r"\{\s*$", "the { of a block goes at the end of the line before"),
    (r"^\s*var [^|~=]*$", r"\(", "parents follow a bar: `var Wet | Rain { ... }`"),
    (r"^\s*var [^|~={]*$", r",", "each variable has a `var` of its own"),
    (r"^\s*import \w+$", r"[/\\-]", 'a file name goes in quotes: `import "parts.bn"`'),
    (r"[-+*/=<>] *$", r"(if|not)\b", "put this part in parentheses"),
    (r"(?<!-)[<>=][^<>=,~]+$", r"[<>]", "comparisons do not chain: write `a < b and b < c`"),
)
_WORDS_FOR_TERMINALS = {
    "THEN": "`then`",
    "ELSE": "`else`",
    "ARROW": "`->`",
    "COMMA": "`,`",
    "COLON": "`:`",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "BLOCK": "`{`",
    "TILDE": "`~`",
    "RBRACE": "`}`",
    "SEPARATOR": "the end of the line",
}


def unclosed(bracket: Token) -> Diagnostic:
    closer = OPENERS[bracket.text]
    message = f"this {bracket.text} is never closed"
    return Diagnostic(message, bracket.span, f"add the missing {closer}")


def unexpected(token: Token, expected: Set[str]) -> Diagnostic:
    """`expected` holds the terminals that could stand in the place of `token`."""
    if token.type == "STRAY":
        return _stray(token)
    hint = _hint_from_context(token.span)
    if token.type in ("RPAR", "RSQB", "RBRACE") and "SEPARATOR" in expected:
        return Diagnostic(f"this {token.text} closes nothing", token.span, "remove it")
    if "VAR" in expected:
        return Diagnostic(
            f"a statement cannot start with {_found(token)}",
            token.span,
            hint or _statement_hint(token),
        )
    if not hint and token.text in RESERVED_WORDS and "NAME" in expected:
        hint = f'{token.text} is a reserved word; as a name, write "{token.text}"'
    if not hint and "ARROW" in expected:
        hint = _ARROW_HINT
    if not hint and token.type == "NAME" and re.search(r"[^\W\d] $", _before(token.span)):
        hint = "if this is one name with a space in it, put it in double quotes"
    return Diagnostic(f"expected {_wanted(expected)}, but found {_found(token)}", token.span, hint)


def _found(token: Token) -> str:
    if token.type == "END":
        return "the end of the text"
    return "the end of the line" if token.text in "\r\n" else f"`{token.text[:40]}`"


def _wanted(expected: Set[str]) -> str:
    if "NUMBER" in expected:
        return "a value"
    if "NAME" in expected:
        return "a name"
    if "SEPARATOR" in expected:
        expected -= {"RBRACE", "BLOCK"}
    if "COMMA" in expected and "PLUS" in expected:
        expected -= {"TILDE"}
    words = [word for terminal, word in _WORDS_FOR_TERMINALS.items() if terminal in expected]
    rarer = (("EQUAL", "`=`"), ("IN", "`in`"), ("LPAR", "`(`"))
    return listed(words or [word for terminal, word in rarer if terminal in expected], "or")


def _statement_hint(token: Token) -> str:
    words = (*STATEMENT_WORDS, "for")
    after = token.span.source.text[token.span.end : token.span.end + 20].lstrip(" ")
    if token.type in ("NAME", "QUOTED") and after.startswith((":", "~", "|", "[")):
        return f"to declare a variable, write `var {token.text} ...`"
    if token.type == "NAME" and after.startswith("("):
        return f"to ask a question, write `query {token.text}(...)`"
    if match := nearest(token.text, words):
        return f"did you mean {match}?"
    return f"a statement starts with {listed(words, 'or')}"


def _before(span: Span) -> str:
    return span.source.text[max(0, span.start - 200) : span.start].rpartition("\n")[2]


def _hint_from_context(span: Span) -> str | None:
    if is_continued(span.source.text, span.start):
        return _LONG_LINE_HINT
    before = _before(span)
    after = span.source.text[span.start : span.start + 80].partition("\n")[0]
    for behind, ahead, hint in _HINTS_BY_CONTEXT:
        if re.match(ahead, after) and re.search(behind, before):
            return hint
    return None


def _stray(token: Token) -> Diagnostic:
    source, start, _ = token.span
    if token.text == '"':
        if re.compile(r'"[^\r\n]*"').match(source.text, start):
            message = 'in a quoted name, a backslash escapes only " and \\'
            return Diagnostic(message, token.span, "write \\\\ for a backslash")
        return Diagnostic("this quote is never closed", token.span, 'add the missing "')
    offset = next((i for i, c in enumerate(token.text) if not f"a{c}".isidentifier()), 0)
    character = token.text[offset]
    name = unicodedata.name(character, f"U+{ord(character):04X}").lower()
    shown = (
        character if character.isascii() and character.isprintable() else f"{character} ({name})"
    )
    hint = "a name with such a character goes in double quotes"
    if character.isspace() or not character.isprintable():
        hint = "remove it, or write a plain space"
    return Diagnostic(
        f"the character {shown} has no meaning here",
        Span(source, start + offset, start + offset + 1),
        _HINTS_BY_CHARACTER.get(character, hint),
    )
