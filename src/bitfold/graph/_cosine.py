"""Neighbours by cosine: those of the rows at unit length, and rows of zeros at a distance of 1."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import chunks
from bitfold._common.checks import Features
from bitfold._common.ragged import Ragged, from_hits
from bitfold.graph._operands import Operands

Rows = NDArray[np.int64]


class _Directions(NamedTuple):
    """The rows that are not zero, at unit length; their numbers; and those of the others."""

    units: Features
    rows: Rows
    zeros: Rows

    @classmethod
    def of(cls, X: Features) -> "_Directions":
        # Over its largest value, no row's squares overflow or vanish.
        is_dense = isinstance(X, np.ndarray)
        largest = np.maximum(X.max(axis=1), -X.min(axis=1)) if is_dense else _largest_stored(X)
        rows, zeros = np.flatnonzero(largest), np.flatnonzero(largest == 0)
        units, largest = X[rows], largest[rows].astype(np.float64)
        if is_dense:
            for some in chunks(*units.shape):
                scaled = units[some] / largest[some, None]
                units[some] = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
        else:
            owners = np.repeat(np.arange(len(rows)), np.diff(units.indptr))
            scaled = units.data / largest[owners]
            units.data[:] = scaled / np.sqrt(np.bincount(owners, scaled**2))[owners]
        return cls(units, rows, zeros)


def _largest_stored(X: Features) -> NDArray[Any]:
    largest = np.zeros(X.shape[0], X.dtype)
    np.maximum.at(largest, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), np.abs(X.data))
    return largest


def _directions(operands: Operands) -> tuple[_Directions, _Directions, Operands]:
    operands.check_values()
    base = _Directions.of(operands.base)
    if operands.queries is None:
        return base, base, Operands(base.units, None)
    asked = _Directions.of(operands.queries)
    return base, asked, Operands(base.units, asked.units)


def _from_chord(lengths: NDArray[Any]) -> NDArray[Any]:
    return np.minimum(lengths * lengths / 2, 2)


def nearest_by_angle(
    operands: Operands, k: int, search: Callable[[Operands, int], Any]
) -> tuple[NDArray[Any], Rows]:
    """`search` finds at most k Euclidean neighbours."""
    base, asked, units = _directions(operands)
    lengths, found = search(units, k)
    n_found, spare = found.shape[1], base.zeros[: k + 1]
    width = max(n_found + len(spare), min(k + 1, operands.base.shape[0]) if len(asked.zeros) else 0)
    distances = np.full((operands.n_queries, width), np.inf, lengths.dtype)
    rows = np.zeros(distances.shape, np.int64)
    distances[asked.rows, :n_found], rows[asked.rows, :n_found] = (
        _from_chord(lengths),
        base.rows[found],
    )
    distances[:, n_found:][:, : len(spare)], rows[:, n_found:][:, : len(spare)] = 1, spare
    distances[asked.zeros], rows[asked.zeros] = 1, np.arange(width)
    if operands.queries is None:
        distances[rows == np.arange(len(rows))[:, None]] = np.inf
    # Squaring may also have made two distances equal, whose rows are then out of order.
    order = np.lexsort((rows, distances))[:, :k]
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(rows, order, axis=1)


def within_angle(
    operands: Operands,
    radius: float,
    max_hits: int,
    search: Callable[[Operands, float, int], Ragged],
) -> Ragged:
    """`search` finds the Euclidean neighbours within a radius."""
    base, asked, units = _directions(operands)
    # Parallel rows may differ in their last bits at unit length.
    chord = np.sqrt(2 * radius) + 4 * np.finfo(base.units.dtype).eps
    found = search(units, float(chord), max_hits)
    distances = np.minimum(_from_chord(found.distances), radius)
    owners, rows = asked.rows[found.owners()], base.rows[found.rows]
    if radius >= 1:
        everything, is_self = np.arange(operands.base.shape[0]), operands.queries is None
        blocks = (asked.rows, base.zeros), (asked.zeros, everything)
        n_more = sum(len(a) * len(b) for a, b in blocks) - is_self * len(asked.zeros)
        if len(rows) + n_more > max_hits:
            raise _core.TooManyHits
        for some, others in blocks:
            left, right = np.repeat(some, len(others)), np.tile(others, len(some))
            kept = left != right if is_self else slice(None)
            owners, rows = np.append(owners, left[kept]), np.append(rows, right[kept])
        distances = np.append(distances, np.ones(n_more, distances.dtype))
    return from_hits(operands.n_queries, owners, rows, distances)
