"""Shortest paths in a graph of edge lengths."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitfold import _core
from bitfold._common.checks import check_flag, check_graph, check_rows, csr_parts
from bitfold._common.threads import resolve_threads


class NearestSource(NamedTuple):
    """For each node, its distance from the nearest source, and that source's row."""

    distances: NDArray[np.floating[Any]]
    source: NDArray[np.int64]


def _check_search(G: Any, sources: ArrayLike, directed: bool) -> tuple[Any, Any, Any, bool, Any]:
    G = check_graph(G, "G", allow_infinity=True)
    directed = check_flag(directed, "directed")
    sources = check_rows(np.atleast_1d(sources), "sources", G.shape[0])
    return *csr_parts(G), directed, sources


def shortest_paths(
    G: Any, sources: ArrayLike, directed: bool = False, *, n_threads: int | None = None
) -> NDArray[np.floating[Any]]:
    """Return the length of the shortest path from each source to every node.

    Parameters
    ----------
    G : sparse matrix of shape (n, n)
        Edge lengths. A stored zero is an edge, and of repeated edges the shortest counts.
    sources : array of row numbers
    directed : bool
        Whether ``G[i, j]`` leads only from i to j.

    Returns
    -------
    array of shape (len(sources), n)
        ``inf`` where there is no path. Lengths are summed in float32 if that is G's type, and
        otherwise in float64.

    Examples
    --------
    >>> from scipy.sparse import coo_array
    >>> G = coo_array(([1.5, 2.0], ([0, 1], [1, 2])), shape=(4, 4))
    >>> shortest_paths(G, [2]).tolist()
    [[3.5, 2.0, 0.0, inf]]
    """
    return _core.paths.shortest(*_check_search(G, sources, directed), resolve_threads(n_threads))


def nearest_source(
    G: Any, sources: ArrayLike, directed: bool = False, *, n_threads: int | None = None
) -> NearestSource:
    """Find the source that reaches each node first, in one search, which runs on one thread.

    The arguments are those of `shortest_paths`. A tie goes to the source with the lowest row. A
    node that no source reaches has distance ``inf`` and source -1.

    Examples
    --------
    >>> from scipy.sparse import coo_array
    >>> G = coo_array(([1.5, 2.0], ([0, 1], [1, 2])), shape=(4, 4))
    >>> nearest_source(G, [2, 0]).source.tolist()
    [0, 0, 2, -1]
    """
    resolve_threads(n_threads)
    return NearestSource(*_core.paths.nearest(*_check_search(G, sources, directed)))
