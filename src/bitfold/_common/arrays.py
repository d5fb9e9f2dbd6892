"""Small array operations that the training stages share."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.checks import Features, csr_parts
from bitfold._common.threads import limit_blas, resolve_threads

T = TypeVar("T")
Floats: TypeAlias = NDArray[np.float32]

_CHUNK_VALUES = 1 << 21
_MIN_PRODUCT_ROWS = 256  # BLAS repacks the other factor for each run of rows.
_OUTLIER_QUANTILE = 0.99
_OUTLIER_FACTOR = 10
_MIN_ROWS_FOR_OUTLIERS = 10


def chunks(n_rows: int, row_size: int, n_values: int = _CHUNK_VALUES) -> list[slice]:
    """Cut the rows into runs of about `n_values` values."""
    step = max(1, n_values // max(1, row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def in_parallel(
    function: Callable[[slice], T], parts: Sequence[slice], n_threads: int | None
) -> Iterator[T]:
    """`function` of each part, in order.

    BLAS's own threads cut a sum wherever their number suggests, which changes its rounding. Fixed
    parts, each on one thread of BLAS, give the same result with any number.
    """
    n_workers = min(resolve_threads(n_threads), len(parts))
    if n_workers <= 1:
        yield from map(function, parts)
        return

    def on_one_thread(part: slice) -> T:
        with limit_blas(1):
            return function(part)

    with ThreadPoolExecutor(n_workers) as pool:
        yield from pool.map(on_one_thread, parts)


def row_size(X: Features) -> int:
    """The mean number of values that a row stores."""
    return X.shape[1] if isinstance(X, np.ndarray) else X.nnz // max(1, X.shape[0]) + 1


def sample_rows(n_rows: int, limit: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """At most `limit` random row numbers, ascending, so that a file is read in order."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, limit, replace=False, shuffle=False))


def multiply(left: Features, right: Floats, n_threads: int | None) -> Floats:
    """left @ right, for float32 `left`, dense or CSR."""
    if isinstance(left, np.ndarray):
        product = np.empty((len(left), right.shape[1]), np.float32)
        parts = chunks(len(left), min(left.shape[1], _CHUNK_VALUES // _MIN_PRODUCT_ROWS))
        list(in_parallel(lambda p: np.matmul(left[p], right, out=product[p]), parts, n_threads))
        return product
    return _core.linear.multiply(*csr_parts(left), left.shape[1], right, resolve_threads(n_threads))


def row_norms(rows: Floats) -> NDArray[np.float64]:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))


def unit_rows(rows: Features) -> Features:
    """Float rows, dense or CSR, at unit length. A row of zeros stays as it is."""
    if isinstance(rows, np.ndarray):
        return rows * _inverses(row_norms(rows), rows.dtype)[:, None]
    rows = rows.copy()
    counts = np.diff(rows.indptr)
    owners = np.repeat(np.arange(len(counts)), counts)
    norms = np.sqrt(np.bincount(owners, np.square(rows.data, dtype=np.float64), len(counts)))
    rows.data *= _inverses(norms, rows.dtype)[owners]
    return rows


def _inverses(norms: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return (1 / np.maximum(norms, np.finfo(dtype).tiny)).astype(dtype)


def lift(scores: Floats, height: float) -> Floats:
    """Put principal components on a sphere with one more dimension.

    There, distances are mostly angles, which suit text, and yet tell a short row from a long one.
    """
    return unit_rows(np.column_stack([scores, np.full(len(scores), height, np.float32)]))


def effective_rank(variances: NDArray[Any]) -> float:
    """The number of equal variances that would be as evenly spread as these."""
    return float(variances.sum() ** 2 / (variances @ variances))


def outlier_limit(sizes: NDArray[Any]) -> float:
    """The size past which a row is so far out that it alone would decide a mean or a variance."""
    if len(sizes) < _MIN_ROWS_FOR_OUTLIERS:
        return np.inf
    usual = float(np.quantile(sizes, _OUTLIER_QUANTILE, method="lower"))
    return _OUTLIER_FACTOR * usual if usual > 0 else np.inf


def pull_in_outliers(rows: Floats) -> Floats:
    """Shorten outlying centred rows, in place, to the length of the longest other row."""
    norms = row_norms(rows)
    far = norms > outlier_limit(norms)
    rows[far] *= (norms[~far].max() / norms[far])[:, None]
    return rows
