"""Errors as data: where, why and how to mend. Front ends only render them."""

from bnlang.diagnostics.errors import (
    BudgetExceeded,
    CompileError,
    Diagnostic,
    Error,
    ImpossibleEvidence,
)
from bnlang.diagnostics.source import Source, Span
from bnlang.diagnostics.wording import counted, listed, nearest, printable, suggest

__all__ = [
    "BudgetExceeded",
    "CompileError",
    "Diagnostic",
    "Error",
    "ImpossibleEvidence",
    "Source",
    "Span",
    "counted",
    "listed",
    "nearest",
    "printable",
    "suggest",
]
