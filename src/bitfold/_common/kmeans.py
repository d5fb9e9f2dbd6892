"""Lloyd's k-means, on the exact nearest-neighbour kernel.

No result depends on the number of threads. scikit-learn's KMeans cannot serve: it runs on OpenMP,
which `n_threads` does not limit and which hangs after a fork.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import chunks, row_size, sample_rows
from bitfold._common.checks import Features, check_features, csr_parts
from bitfold._common.progress import track
from bitfold._common.threads import resolve_threads


def kmeans(
    X: Features,
    n_centres: int,
    rng: np.random.Generator,
    n_threads: int | None = None,
    *,
    n_steps: int = 10,
    rows_per_centre: int = 64,
) -> Features:
    """Return at most `n_centres` centres of X: float rows, dense or CSR as X is.

    They are fitted to a sample of `rows_per_centre` rows for each, and start from distinct rows.
    A centre that is left with no rows is dropped, so copies give fewer centres, never equal ones.
    """
    sample = check_features(X[sample_rows(X.shape[0], rows_per_centre * n_centres, rng)], "X")
    centres = sample[rng.permutation(_distinct_rows(sample, rng))[:n_centres]]
    homes = None
    for _ in track(range(n_steps), "Centres"):
        previous, homes = homes, _nearest(sample, centres, n_threads)
        if previous is not None and np.array_equal(previous, homes):
            break
        centres = cluster_means(sample, homes)
    return centres


def nearest_centres(
    X: Features, centres: Features, n_threads: int | None = None
) -> NDArray[np.int64]:
    """The number of each row's nearest centre, the lowest in a tie. Dense X may be of any type."""
    homes = np.empty(X.shape[0], np.int64)
    for part in chunks(len(homes), row_size(X), 1 << 23):
        rows = check_features(X[part], "X", dtype=centres.dtype)
        homes[part] = _nearest(rows, centres, n_threads)
    return homes


def cluster_means(X: Features, homes: NDArray[np.int64]) -> Features:
    """The mean of the rows in each cluster that has any, in the order of the clusters' numbers."""
    from scipy import sparse

    _, clusters, sizes = np.unique(homes, return_inverse=True, return_counts=True)
    shares = (1 / sizes[clusters]).astype(X.dtype)
    return check_features(sparse.csr_array((shares, (clusters, np.arange(len(homes))))) @ X, "X")


def _distinct_rows(X: Features, rng: np.random.Generator) -> NDArray[np.int64]:
    """The first of each set of equal rows, told by a product that BLAS has no part in."""
    probe = rng.standard_normal(X.shape[1]) / X.shape[1]
    keys = np.einsum("ij,j->i", X, probe) if isinstance(X, np.ndarray) else X @ probe
    return np.sort(np.unique(keys, return_index=True)[1])


def _nearest(rows: Features, centres: Features, n_threads: int | None) -> NDArray[np.int64]:
    def operand(X: Features) -> Any:
        if isinstance(X, np.ndarray):
            return np.require(X, requirements=["C", "A"])
        return (*csr_parts(X), X.shape[1])

    threads = resolve_threads(n_threads)
    return _core.neighbors.knn(operand(centres), operand(rows), 1, None, threads)[1][:, 0]
