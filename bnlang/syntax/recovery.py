"""Finds where a statement or row with a syntax error ends, so that parsing can go on."""

import re
from typing import NamedTuple

from bnlang.diagnostics import Source
from bnlang.syntax.spelling import QUOTED, STATEMENT_WORDS, normalised, unquoted
from bnlang.syntax.tokens import CLOSERS, OPENERS, OPERAND_ENDS, Token, Vocabulary

_WORDS = "|".join(STATEMENT_WORDS)
_STATEMENT = re.compile(rf'[ \t]*(?:(?:{_WORDS}) +(?!(?:and|or|in|for)\b)[\w"]|for .*\{{)')
_ROW = re.compile(r'[^"#\n]*->')
_CONTINUATION = re.compile(r"\r?\n[ \t]*(?:else(?! *->)|then|and|or)\b")
_DANGLING = re.compile(r"(?:[-+*/^=~]|->|\b(?:and|or|not|then|else))[ \t\r]*$")
_LONE_BRACE = re.compile(r"\s*\{[ \t]*\r?\n")
_INDENT = re.compile(r"[ \t]*")
_FIRST_NAMES = re.compile(rf"(?:^|[{{;])\s*(\w+) +({QUOTED}|\w+)", re.MULTILINE)


class Damage(NamedTuple):
    end: int  # where to go on from
    unclosed: Token | None = None  # a bracket that is still open there


def starts_statement(text: str, position: int) -> bool:
    return _STATEMENT.match(text, position) is not None


def measure_damage(vocabulary: Vocabulary, source: Source, start: int, fault: int) -> Damage:
    """The extent of the statement or row that begins at `start` and goes wrong at `fault`."""
    damage = _scan(vocabulary, source, start, fault, trusts_braces=True)
    if damage.unclosed and damage.end == len(source.text):
        return _scan(vocabulary, source, start, fault, trusts_braces=False)
    return damage


def _scan(
    vocabulary: Vocabulary, source: Source, start: int, fault: int, *, trusts_braces: bool
) -> Damage:
    """Unless braces are trusted, a block also ends at a statement that is not indented."""
    brackets: list[Token] = []
    previous = ""
    for token in vocabulary.tokens_from(source, start):
        place = token.span.start
        innermost = brackets[-1] if brackets else None
        if token.type == "END":
            break
        if token.text in OPENERS:
            is_alone = previous in ("", "SEPARATOR") and _LONE_BRACE.match(source.text, place)
            is_block = token.text == "{" and (previous in OPERAND_ENDS or is_alone)
            brackets.append(token._replace(type="BLOCK") if is_block else token)
        elif token.text in CLOSERS and innermost:
            if token.text == "}" and all(bracket.text != "{" for bracket in brackets):
                break
            brackets.pop()
        elif innermost is None:
            if place >= fault and _ends_item(token, start):
                break
        elif token.text == "\n":
            is_trusted = trusts_braces and innermost.type == "BLOCK"
            if not is_trusted and _is_abandoned(innermost, source.text, start, place + 1):
                break
        previous = "" if token.text == "in" else token.type
    return Damage(place, innermost)


def _ends_item(token: Token, start: int) -> bool:
    if token.type == "SEPARATOR":
        text, place = token.span.source.text, token.span.start
        return not (is_continued(text, place) or _LONE_BRACE.match(text, place))
    return token.text == "}" and token.span.start > start


def is_continued(text: str, position: int) -> bool:
    """Whether a line ends at `position`, and the next one goes on with its expression."""
    if _CONTINUATION.match(text, position):
        return True
    if not text.startswith(("\r", "\n"), position):
        return False
    after = text.find("\n", position) + 1
    is_fresh = not after or starts_statement(text, after) or _ROW.match(text, after)
    is_indented = after and indent_at(text, after) > indent_at(text, position)
    return bool(
        is_indented and not is_fresh and _DANGLING.search(text[max(0, position - 20) : position])
    )


def _is_abandoned(bracket: Token, text: str, start: int, line: int) -> bool:
    """Whether the line that begins at `line` cannot be meant to lie inside `bracket`."""
    if bracket.type != "BLOCK":
        return starts_statement(text, line) or _ROW.match(text, line) is not None
    return starts_statement(text, line) and indent_at(text, line) <= indent_at(text, start)


def indent_at(text: str, position: int) -> int:
    match = _INDENT.match(text, text.rfind("\n", 0, position) + 1)
    return len(match[0]) if match else 0


def declared_names(skipped: str) -> list[str]:
    """The names that skipped text seems to declare; `*` if it may bring in any name."""
    names = re.findall(r"^\s*(\w+)\s*[:~|=\[]", skipped)  # the keyword may be what is missing
    for keyword, name in _FIRST_NAMES.findall(skipped):
        if keyword not in ("query", "assert", "factor", "for"):
            names.append(normalised(unquoted(name) if name.startswith('"') else name))
    return [*names, "*"] if skipped.startswith("import") else names
