"""The loop that takes any number of rows through a function, in bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import chunks, row_size
from bitfold._common.checks import Features, check_features
from bitfold._common.progress import track


def map_rows(
    X: Features,
    function: Callable[[Features, slice], NDArray[Any]],
    width: int,
    dtype: type = np.float32,
    working_size: int = 0,
) -> NDArray[Any]:
    """Gather `function` of each chunk of rows and its place in X, which has `width` columns.

    Dense rows of any type reach it as finite floats. Sparse ones must have been checked.
    `working_size` is the number of values that it needs for a row, if that is more.
    """
    n_rows = X.shape[0]
    result: NDArray[Any] = np.empty((n_rows, width), dtype)
    parts = chunks(n_rows, max(row_size(X), width, working_size))
    for part in track(parts, "Encoding"):
        rows = X if len(parts) == 1 else X[part]
        if isinstance(rows, np.ndarray):
            rows = np.require(check_features(rows, "X"), requirements="A")
        result[part] = function(rows, part)
    return result
