"""Exact searches for many dense queries, on the neighbours kernel, a block of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import chunks, row_norms
from bitfold._common.checks import float_type
from bitfold._common.progress import track
from bitfold.search._vectors import Rows, Vectors

_BLOCK_VALUES = 1 << 22
# More candidates than hits, so that the last is seldom within rounding of the k-th.
_SPARE_CANDIDATES = 8
_ROUNDING = 1e-4


def _on_sphere(rows: NDArray[Any], radius: float | None, dtype: Any) -> NDArray[Any]:
    """Rows over `radius`, or at unit length, with one more value that brings them to length 1.

    That value is 0 for a query, so its distances follow the dot product.
    """
    points, lengths = np.empty((len(rows), rows.shape[1] + 1), dtype), row_norms(rows)
    divisors = radius or np.where(lengths > 0, lengths, 1)[:, None]
    np.divide(rows, divisors, out=points[:, :-1], dtype=np.float64, casting="same_kind")
    points[:, -1] = np.sqrt(np.maximum(0, 1 - (lengths / radius) ** 2)) if radius else lengths == 0
    return points


class Blocks:
    """Some rows of dense vectors, as points whose Euclidean distances follow `metric`."""

    def __init__(self, vectors: Vectors, rows: Rows, metric: str, n_threads: int) -> None:
        self._vectors, self._rows, self._metric, self._threads = vectors, rows, metric, n_threads
        self._radius = None
        if metric == "dot":
            zero = np.zeros(vectors.width)
            longest = _core.search.distances_from(zero, vectors.sets, rows, n_threads).max()
            self._radius = float(longest) or 1.0

    def candidates(self, Q: NDArray[Any], k: int) -> tuple[Rows, NDArray[np.bool_]]:
        """Rows that hold each query's `k` nearest, and whether rounding leaves that in doubt."""
        width = min(k + _SPARE_CANDIDATES, len(self._rows))
        distances, found = np.empty((len(Q), 0)), np.empty((len(Q), 0), np.int64)
        for rows, base, queries in self._against(Q):
            near, places = _core.neighbors.knn(
                base, queries, min(width, len(rows)), None, self._threads
            )
            distances, found = np.hstack([distances, near]), np.hstack([found, rows[places]])
            order = np.argsort(distances, axis=1, kind="stable")[:, :width]
            distances = np.take_along_axis(distances, order, axis=1)
            found = np.take_along_axis(found, order, axis=1)
        squares = distances**2
        slack = _ROUNDING * (squares[:, k - 1] + (self._metric != "euclidean") * 0.1)
        return found, (squares[:, -1] <= squares[:, k - 1] + slack) & (width < len(self._rows))

    def within(self, Q: NDArray[Any], limit: float, max_hits: int) -> tuple[Rows, Rows, Any]:
        """The query, the row and the distance of every hit, in no order."""
        found = []
        for rows, base, queries in self._against(Q, np.float64):
            found.append(self._join(base, rows, queries, np.arange(len(Q)), limit, max_hits))
            max_hits -= len(found[-1][0])
        asked, hits, distances = map(np.concatenate, zip(*found, strict=True))
        return asked, hits, distances

    def pairs(self, limit: float, max_hits: int) -> tuple[Rows, Rows, Any]:
        """As `within`, with the rows as queries. A pair is listed once or twice."""
        blocks, found = self._blocks(), []
        for number, rows in enumerate(track(blocks, "Pairing")):
            base = self._points(rows, np.float64)
            for asked in blocks[: number + 1]:
                queries = None if asked is rows else self._points(asked, np.float64)
                found.append(self._join(base, rows, queries, asked, limit, max_hits))
                max_hits -= len(found[-1][0])
        left, right, distances = map(np.concatenate, zip(*found, strict=True))
        return left, right, distances

    def _join(
        self, base: Any, rows: Rows, queries: Any, asked: Rows, limit: float, max_hits: int
    ) -> tuple[Rows, Rows, Any]:
        by_angle = self._metric == "cosine"
        radius = np.sqrt(2 * limit) if by_angle else limit
        offsets, distances, places = _core.neighbors.radius(
            base, queries, radius, max_hits, self._threads
        )
        owners = np.repeat(np.arange(len(asked)), np.diff(offsets))
        if not by_angle:
            return asked[owners], rows[places], distances.astype(np.float32)
        # A row of zeros has a cosine of 0, wherever on the sphere it stands.
        is_hit = (base if queries is None else queries)[:, :-1].any(axis=1)[owners]
        return asked[owners[is_hit]], rows[places[is_hit]], np.float32(distances[is_hit] ** 2 / 2)

    def _blocks(self) -> list[Rows]:
        rows = self._rows
        return [rows[some] for some in chunks(len(rows), self._vectors.width, _BLOCK_VALUES)]

    def _points(self, rows: Rows, dtype: Any) -> NDArray[Any]:
        values = self._vectors.take(rows)
        dtype = np.promote_types(float_type(values.dtype), dtype)
        if self._metric != "euclidean":
            return _on_sphere(values, self._radius, dtype)
        return values.astype(dtype, copy=False)

    def _against(self, Q: NDArray[Any], dtype: Any = np.float32) -> Iterator[tuple[Rows, Any, Any]]:
        dtype = np.promote_types(Q.dtype, dtype)
        if self._metric != "euclidean":
            Q = _on_sphere(Q, None, np.float64)
            Q[:, -1] = 0
        for rows in track(self._blocks(), "Searching"):
            base = self._points(rows, dtype)
            yield rows, base, Q.astype(base.dtype, copy=False)
