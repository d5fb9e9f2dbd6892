"""The objective that HSD minimises, for use with any optimiser."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitfold import _blas, _core
from bitfold._common.checks import as_matrix, check_finite, check_real
from bitfold._common.threads import limit_blas, resolve_threads, workers_obey_blas_limit

__all__ = ["Objective", "hsd"]

_FLOAT64 = np.dtype(np.float64)
# BLAS repacks L, which pays only when H is wide, or when our own product has no wide vectors.
_MIN_BLAS_COLUMNS = 16 if _core.simd() == "scalar" else 200

_core.install_blas(_blas.product)


class Objective(NamedTuple):
    """A value, and its gradient in the shape of H."""

    value: float
    gradient: NDArray[np.float64]


def _as_doubles(matrix: Any, name: str) -> NDArray[np.float64]:
    if type(matrix) is np.ndarray and matrix.dtype is _FLOAT64 and matrix.ndim == 2:
        return matrix
    matrix = as_matrix(matrix, name)
    if not isinstance(matrix, np.ndarray):
        raise TypeError(f"{name} must be a dense array, got a sparse one")
    return matrix.astype(np.float64)


def hsd(L: ArrayLike, H: ArrayLike, beta: float, *, n_threads: int | None = None) -> Objective:
    """Return ``tr(H' L H) + beta ||H' H - I||^2`` and ``2 L H + 4 beta H (H' H - I)``.

    Parameters
    ----------
    L : array of shape (d, d)
        Symmetric. That is not checked, and otherwise the second result is not the gradient.
    H : array of shape (d, c)
    beta : float
        The weight of the penalty, 0 or more.

    Examples
    --------
    >>> value, gradient = hsd([[1.0, 0.0], [0.0, 3.0]], [[0.0], [2.0]], beta=1.0)
    >>> value, gradient.tolist()
    (21.0, [[0.0], [36.0]])
    """
    L, H = _as_doubles(L, "L"), _as_doubles(H, "H")
    if L.shape != (len(H), len(H)) or H.size == 0:
        raise ValueError(f"L must be d x d and H d x c, not empty, got {L.shape} and {H.shape}")
    beta, n_threads = check_real(beta, "beta"), resolve_threads(n_threads)
    if H.shape[1] < _MIN_BLAS_COLUMNS or not workers_obey_blas_limit():
        result = Objective(*_core.hsd.objective(L, H, beta, False, n_threads))
    else:
        with limit_blas(1):
            result = Objective(*_core.hsd.objective(L, H, beta, True, n_threads))
    # Every entry reaches the value, so a finite one spares the optimiser a pass over the input.
    if not math.isfinite(result.value):
        check_finite(L, "L")
        check_finite(H, "H")
        raise ValueError("L and H are so large that the objective overflows")
    return result
