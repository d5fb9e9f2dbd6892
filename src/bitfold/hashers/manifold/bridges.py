"""Edges that join the parts of a neighbour graph."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from bitfold import graph
from bitfold._common.checks import Features, Sparse

# The search is quadratic, so on larger input it looks at about this many rows, unless it is exact.
_MAX_ROWS = 20_000
# A group of parts with this many values is not worth cutting in two.
_SMALL_GROUP_VALUES = 1 << 16
_SMALL_GROUP_ROWS = 64


class Edges(NamedTuple):
    """An undirected graph. An edge may be listed in one direction or in both."""

    sources: NDArray[np.int64]
    targets: NDArray[np.int64]
    lengths: NDArray[Any]

    def as_matrix(self, n_rows: int) -> Sparse:
        # SciPy's graph routines take 32-bit indices alone.
        ends = (self.sources.astype(np.int32), self.targets.astype(np.int32))
        return sparse.csr_array((self.lengths, ends), shape=(n_rows, n_rows))


def _concatenate(*lists: Edges) -> Edges:
    return Edges(*map(np.concatenate, zip(*lists, strict=True)))


def bridge_parts(
    edges: Edges, points: Features, exact: bool, rng: np.random.Generator, n_threads: int | None
) -> Edges:
    """Join each part to the nearest other part by their nearest pair, and to a few more.

    A tree would string the parts along a line, and all pairs of parts would be too many.
    """
    n_parts, parts = csgraph.connected_components(edges.as_matrix(points.shape[0]), directed=False)
    if n_parts == 1:
        return edges
    is_searched = rng.random(len(parts)) < (1 if exact else _MAX_ROWS / len(parts))
    is_searched[np.unique(parts, return_index=True)[1]] = True
    rows = np.flatnonzero(is_searched)
    # With the largest part first, the first cut sets it aside.
    rows = rows[np.lexsort((parts[rows], -np.bincount(parts)[parts[rows]]))]
    candidates = _concatenate(*_crossings(points, rows, parts, n_threads))
    return _concatenate(edges, _shortest_between_parts(candidates, parts))


def _crossings(
    points: Features, rows: NDArray[np.int64], parts: NDArray[Any], n_threads: int | None
) -> Iterator[Edges]:
    """Cut the parts of `rows` in two groups, join each row to the other group, and recurse.

    Any two rows are compared at one cut only, so this costs no more than a neighbour search,
    however many the parts.
    """
    starts = np.flatnonzero(np.diff(parts[rows])) + 1
    if not len(starts):
        return
    if len(rows) <= _SMALL_GROUP_ROWS and len(rows) * points.shape[1] <= _SMALL_GROUP_VALUES:
        yield _all_crossings(points, rows, parts)
        return
    halves = np.split(rows, [starts[np.abs(2 * starts - len(rows)).argmin()]])
    for here, there in (halves, halves[::-1]):
        lengths, nearest = graph.knn(points[there], 1, points[here], n_threads=n_threads)
        yield Edges(here, there[nearest[:, 0]], lengths[:, 0])
        yield from _crossings(points, here, parts, n_threads)


def _all_crossings(points: Features, rows: NDArray[np.int64], parts: NDArray[Any]) -> Edges:
    values = points[rows].toarray() if sparse.issparse(points) else points[rows]
    sources, targets = np.nonzero(parts[rows, None] < parts[rows])
    pairs = Edges(rows[sources], rows[targets], cdist(values, values)[sources, targets])
    return _shortest_between_parts(pairs, parts)


def _shortest_between_parts(candidates: Edges, parts: NDArray[Any]) -> Edges:
    """The shortest candidate for each pair of parts that has any."""
    order = np.argsort(candidates.lengths, kind="stable")
    here, there = parts[candidates.sources[order]], parts[candidates.targets[order]]
    pairs = np.minimum(here, there) * np.int64(len(parts)) + np.maximum(here, there)
    chosen = order[np.unique(pairs, return_index=True)[1]]
    return Edges(*(column[chosen] for column in candidates))
