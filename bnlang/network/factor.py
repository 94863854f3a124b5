"""Factors: tables of non-negative weights over a few variables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Scope = tuple[int, ...]  # distinct positions in `Network.variables`


class Factor(NamedTuple):
    """A table with one axis for each variable of `scope`. Factors may share a table.

    A conditional factor is P(last variable | the others): it sums to 1 along its last axis.
    """

    scope: Scope
    table: Array
    is_conditional: bool = False

    def aligned(self, scope: Sequence[int]) -> Array:
        """A view of the table that broadcasts over `scope`, which holds this factor's own."""
        places = [scope.index(variable) for variable in self.scope]
        absent = tuple(place for place in range(len(scope)) if place not in places)
        return np.expand_dims(self.table.transpose(np.argsort(places).tolist()), absent)
