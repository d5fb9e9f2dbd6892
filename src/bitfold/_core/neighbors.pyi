from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Rows: TypeAlias = NDArray[np.int64]
# Dense rows, or the offsets, columns, values and width of sparse ones.
_Data: TypeAlias = NDArray[Any] | tuple[_Rows, NDArray[np.int32], NDArray[Any], int]

class TooSlow(Exception): ...

# With a seed and the most nanoseconds to spend, the search may be approximate, or raise TooSlow.
def knn(
    base: _Data, queries: _Data | None, k: int, how: tuple[int, float] | None, n_threads: int, /
) -> tuple[NDArray[Any], _Rows]: ...
def radius(
    base: _Data, queries: _Data | None, radius: float, max_hits: int, n_threads: int, /
) -> tuple[_Rows, NDArray[Any], _Rows]: ...
