"""Lowers a .bn model to a network, and its queries to formulas over questions.

`passes` runs the passes in order: `expansion` unrolls loops, templates and imports; `variables`
binds each definition and assembles the network; `questions` lowers the queries. They share
`values` (types and terms), `binding` (text to terms) and `tables` (terms to numbers). `survey`
watches a compilation on behalf of an editor. None of these is imported until it is needed.
"""

from bnlang.compiler.library import library_models
from bnlang.compiler.program import Program, compile_text, load_program, program_of
from bnlang.compiler.unknowns import UnknownTable

__all__ = [
    "Program",
    "UnknownTable",
    "compile_text",
    "library_models",
    "load_program",
    "program_of",
]
