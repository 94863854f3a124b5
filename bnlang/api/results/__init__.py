"""What queries return. Every result has `method`, `exact` and `to_dict()`, and prints well."""

from bnlang.api.results.base import Heading, Result
from bnlang.api.results.marginals import Distribution, Marginals
from bnlang.api.results.scalars import Number, Truth
from bnlang.api.results.tables import BestStates, Table

__all__ = [
    "BestStates",
    "Distribution",
    "Heading",
    "Marginals",
    "Number",
    "Result",
    "Table",
    "Truth",
]
