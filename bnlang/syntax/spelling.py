"""How names and numbers are written."""

import re
import unicodedata

RESERVED_WORDS = frozenset(
    ("and", "or", "not", "in", "if", "then", "else", "for", "with", "true", "false", "_")
)
STATEMENT_WORDS = (
    *("var", "type", "param", "factor", "evidence"),
    *("template", "use", "import", "query", "assert"),
)
NUMBER = r"[0-9]++(?:\.[0-9]++)?+(?:[eE][+-]?[0-9]++)?+"
QUOTED = r'"(?:[^"\\\r\n]|\\["\\])*+"'
SIGNED_NUMBER = re.compile(f"-?{NUMBER}")


def normalised(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(written: str) -> str:
    return re.sub(r"\\(.)", r"\1", written[1:-1])


def spelt_name(text: str) -> str:
    """A name as a model must write it."""
    return text if text.isidentifier() and text not in RESERVED_WORDS else quoted(text)


def spelt_state(text: str) -> str:
    """A state as a model must write it."""
    is_literal = text in ("true", "false") or SIGNED_NUMBER.fullmatch(text)
    return text if is_literal else spelt_name(text)
