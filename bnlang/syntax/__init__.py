"""The text of .bn models: parsing it to a tree, and printing it.

The parser is imported on first use, as other formats need only `spelling` and `grammars`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnlang.syntax.parser import (
        MAX_ERRORS,
        MAX_NESTING,
        parse,
        parse_expression,
        parse_findings,
        parse_query,
        parse_rows,
    )

__all__ = [
    "MAX_ERRORS",
    "MAX_NESTING",
    "parse",
    "parse_expression",
    "parse_findings",
    "parse_query",
    "parse_rows",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("bnlang.syntax.parser"), name)
