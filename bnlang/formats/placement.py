"""Places for nodes on the canvas of a graphical editor, which would otherwise pile them up."""

from collections import Counter

from bnlang.network import Network
from bnlang.network.graph import ancestors

_COLUMN_WIDTH = 160
_ROW_HEIGHT = 100


def placed(network: Network) -> dict[int, tuple[int, int]]:
    """The (x, y) of each visible variable: each is in a later row than all its parents."""
    rows: dict[int, int] = {}
    for variable in ancestors(network, network.visible):
        lowest = max((rows[parent] for parent in network.parents(variable)), default=0)
        rows[variable] = lowest + (not network.variables[variable].is_helper)
    filled: Counter[int] = Counter()
    places = {}
    for variable in network.visible:
        row = rows[variable]
        places[variable] = (20 + filled[row] * _COLUMN_WIDTH, 20 + (row - 1) * _ROW_HEIGHT)
        filled[row] += 1
    return places
