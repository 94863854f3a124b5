"""The text of .bn models: parsing it to a tree, and printing it."""

from bnlang.syntax import tree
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
    "tree",
]
