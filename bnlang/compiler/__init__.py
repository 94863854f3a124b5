"""Lowers a .bn model to a network, and its queries to formulas over questions.

The passes, in order: `expansion` unrolls loops, templates and imports; `definitions` binds each
variable's text to terms; `assembly` evaluates those to tables; `statements` lowers the queries.
"""

from bnlang.compiler.assembly import UnknownTable
from bnlang.compiler.library import library_models
from bnlang.compiler.program import Program, compile_text, load_program, program_of

__all__ = [
    "Program",
    "UnknownTable",
    "compile_text",
    "library_models",
    "load_program",
    "program_of",
]
