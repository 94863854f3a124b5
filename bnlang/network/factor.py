"""Factors: tables of non-negative weights over a few variables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Scope = tuple[int, ...]  # distinct positions in `Network.variables`

_WHOLE = slice(None)


class Factor(NamedTuple):
    """A table with one axis for each variable of `scope`. Factors may share a table.

    A conditional factor is P(last variable | the others): it sums to 1 along its last axis.
    """

    scope: Scope
    table: Array
    is_conditional: bool = False

    def aligned(self, scope: Sequence[int]) -> Array:
        """A view of the table that broadcasts over `scope`, which holds this factor's own."""
        own, table = self.scope, self.table
        axes = [own.index(variable) for variable in scope if variable in own]
        return table.transpose(axes)[(*(_WHOLE if v in own else None for v in scope), ...)]
