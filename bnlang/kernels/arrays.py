"""The kinds of array that kernels take."""

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.uint32]  # unsigned, so that indexing by one needs no check for a negative
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
States = NDArray[np.uint8 | np.uint32]
