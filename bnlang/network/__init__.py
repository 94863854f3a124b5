"""The small core that every model is lowered to: variables, factors and questions."""

from bnlang.network.builder import NetworkBuilder
from bnlang.network.factor import Array, Factor, Scope
from bnlang.network.network import MAX_TABLE_ENTRIES, MAX_VARIABLES, Gate, Network
from bnlang.network.variable import BOOL_STATES, Variable

__all__ = [
    "BOOL_STATES",
    "MAX_TABLE_ENTRIES",
    "MAX_VARIABLES",
    "Array",
    "Factor",
    "Gate",
    "Network",
    "NetworkBuilder",
    "Scope",
    "Variable",
]
