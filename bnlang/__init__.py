"""A small language for Bayesian networks.

>>> import bnlang
>>> model = bnlang.load("std.asia")
>>> result = model.marginals()
"""

from bnlang.api.clique_tree import CliqueTree
from bnlang.api.explanation import Plan
from bnlang.api.model import Model, compile, from_tables, load
from bnlang.api.results import BestStates, Marginals, Number, Result, Table, Truth
from bnlang.diagnostics import (
    BudgetExceeded,
    CompileError,
    Diagnostic,
    Error,
    ImpossibleEvidence,
)
from bnlang.installation import VERSION as __version__
from bnlang.network import Variable

__all__ = [
    "BestStates",
    "BudgetExceeded",
    "CliqueTree",
    "CompileError",
    "Diagnostic",
    "Error",
    "ImpossibleEvidence",
    "Marginals",
    "Model",
    "Number",
    "Plan",
    "Result",
    "Table",
    "Truth",
    "Variable",
    "__version__",
    "compile",
    "from_tables",
    "load",
]
