"""Encode and search data that is spread over a Dask cluster. Needs the ``dask`` extra."""

import copy
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from bitfold._common.checks import Codes, Features, check_codes, check_integer
from bitfold._common.extras import require
from bitfold._common.results import Hits, RadiusHits
from bitfold.hamming import MAX_HITS
from bitfold.index import HammingIndex
from bitfold.index._base import check_allowed

dask = require("dask", "dask")
da = require("dask.array", "dask")
distributed = require("distributed", "dask")

__all__ = ["ShardedIndex", "encode", "fit", "sample"]

# Hits are merged on the workers, this many shards at a time, so the client gets only the answer.
_FAN_IN = 16


def sample(X: Any, n_rows: int, random_state: int | None = 0) -> tuple[Features, NDArray[np.int64]]:
    """Fetch rows drawn evenly from all of a Dask array, without repeats.

    Returns
    -------
    vectors : ndarray or sparse array
        `n_rows` rows, or all of them if there are fewer.
    rows : ndarray
        Their row numbers, ascending.
    """
    X = _with_known_sizes(X)
    count = min(check_integer(n_rows, "n_rows", 1), X.shape[0])
    rows = np.sort(np.random.default_rng(random_state).choice(X.shape[0], count, replace=False))
    starts = np.cumsum([0, *X.chunks[0]])
    wanted = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    parts = dask.compute(
        *(
            dask.delayed(operator.getitem)(chunk, some - start)
            for chunk, some, start in zip(X.to_delayed().ravel(), wanted, starts, strict=False)
            if len(some)
        )
    )
    if not parts:
        raise ValueError("X has no rows")
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts), rows


def fit(
    hasher: Any, X: Any, y: Any = None, *, n_rows: int = 100_000, random_state: int | None = 0
) -> Any:
    """Fit `hasher`, in this process, on a `sample` of a Dask array, and return it.

    `y` is a Dask or NumPy array with the labels of all the rows.
    """
    X = _with_known_sizes(X)
    if y is not None and np.shape(y)[0] != X.shape[0]:
        raise ValueError(f"y has {np.shape(y)[0]} rows, but X has {X.shape[0]}")
    vectors, rows = sample(X, n_rows, random_state)
    return hasher.fit(vectors, None if y is None else da.asarray(y)[rows].compute())


def encode(hasher: Any, X: Any) -> Any:
    """Return the codes of a Dask array's rows as a lazy Dask array, chunked by rows as `X` is.

    The chunks of `X` may be dense or SciPy sparse. Later changes to `hasher` have no effect.

    Examples
    --------
    >>> import dask.array as da
    >>> from bitfold import ITQ
    >>> X = da.random.default_rng(0).normal(size=(1000, 32), chunks=(250, 32))
    >>> encode(fit(ITQ(n_bits=16), X), X).compute().shape
    (1000, 2)
    """
    X = _by_rows(X, "X")
    if not hasattr(hasher, "n_bits_"):
        raise ValueError("hasher must be a fitted hasher; bitfold.dask.fit fits one on a sample")
    if X.shape[1] != hasher.n_features_in_:
        raise ValueError(f"X has {X.shape[1]} features, but {hasher.n_features_in_} are expected")
    # Dask already runs one task on each core.
    frozen = copy.deepcopy(hasher).set_params(n_threads=hasher.n_threads or 1, verbose=False)
    return X.map_blocks(
        _encode_chunk,
        dask.delayed(frozen, traverse=False),
        chunks=(X.chunks[0], ((hasher.n_bits_ + 7) // 8,)),
        meta=np.empty((0, 0), np.uint8),
    )


class ShardedIndex:
    """Exact Hamming search in a Dask array of codes, with one `HammingIndex` a chunk.

    The shards stay on the workers. Results equal those of one index that holds all the codes,
    ties included, and the ids are row numbers. If a worker dies, Dask builds its shards again from
    the source of `codes`, and repeats their part of any search.

    Parameters
    ----------
    codes : Dask array of uint8, shape (n, n_bytes)
    n_bits : int, optional
        By default, 8 for each byte.
    client : distributed.Client, optional
        By default, the current one.
    """

    def __init__(self, codes: Any, n_bits: int | None = None, *, client: Any = None) -> None:
        codes = _by_rows(codes, "codes")
        no_codes = check_codes(np.empty((0, codes.shape[1]), codes.dtype), "codes")
        # An empty index refuses the same arguments as the shards would, and does so at once.
        self._empty = HammingIndex(8 * codes.shape[1] if n_bits is None else n_bits)
        self._empty.add(no_codes)
        self._client = client or distributed.get_client()
        build = dask.delayed(_build_shard)
        self._shards = self._client.compute(
            [build(chunk, self.n_bits) for chunk in codes.to_delayed().ravel()]
        )
        sizes = self._client.gather(self._on_shards(len, [()] * len(self._shards)))
        self._starts = [0, *accumulate(sizes)]

    @property
    def n_bits(self) -> int:
        """The length of a code."""
        return self._empty.n_bits

    def __len__(self) -> int:
        return self._starts[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the shards' memory on the workers."""
        self._shards = []

    def search(self, queries: Any, k: int, allowed: Any = None) -> Hits:
        """Find the `k` nearest codes of each query, as `HammingIndex.search` does."""
        self._empty.search(queries, k)
        return self._search(_search_top, _merge_top, queries, allowed, k)

    def search_radius(
        self, queries: Any, max_distance: int, allowed: Any = None, *, max_hits: int = MAX_HITS
    ) -> RadiusHits:
        """Find the codes within `max_distance` bits, as `HammingIndex.search_radius` does."""
        self._empty.search_radius(queries, max_distance, max_hits=max_hits)
        return self._search(
            _search_within, _merge_within, queries, allowed, (max_distance, max_hits)
        )

    def _search(
        self,
        search: Callable[..., Any],
        merge: Callable[..., Any],
        queries: Any,
        allowed: Any,
        limit: Any,
    ) -> Any:
        if not self._shards:
            raise ValueError("the index is closed")
        # The scheduler keeps a task's input, which scattered data would lose with its worker.
        shared = self._client.submit(np.asarray, check_codes(queries, "queries"), pure=False)
        arguments = zip(self._starts, self._split(allowed), strict=False)
        parts = self._on_shards(search, [(*own, shared, limit) for own in arguments])
        while len(parts) > 1:
            groups = [parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN)]
            parts = self._client.map(merge, groups, limit=limit, pure=False)
        return parts[0].result()

    def _split(self, allowed: Any) -> Sequence[NDArray[np.int64] | None]:
        """Return each shard's own allowed rows."""
        allowed = check_allowed(allowed)
        if allowed is None:
            return [None] * len(self._shards)
        if len(allowed) and allowed.dtype.kind != "i":
            raise TypeError("allowed must hold row numbers")
        rows = np.unique(allowed.astype(np.int64))
        pieces = np.split(rows, np.searchsorted(rows, self._starts))[1:-1]
        return [piece - start for piece, start in zip(pieces, self._starts, strict=False)]

    def _on_shards(self, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
        """Start ``function(shard, *arguments)`` where each shard is, or anywhere if it is lost."""
        holders = self._client.who_has(self._shards)
        futures = []
        for shard, own in zip(self._shards, arguments, strict=True):
            workers = holders.get(shard.key)
            place = {"workers": list(workers), "allow_other_workers": True} if workers else {}
            futures.append(self._client.submit(function, shard, *own, pure=False, **place))
        return futures


@dataclass(frozen=True)
class _Shard:
    """An index that tells Dask its size, so that Dask brings queries to it and not the reverse."""

    index: HammingIndex

    def __len__(self) -> int:
        return len(self.index)

    def __sizeof__(self) -> int:
        return self.index.nbytes


def _by_rows(array: Any, name: str) -> Any:
    """Return a 2-D Dask array in which each chunk has whole rows."""
    if not isinstance(array, da.Array):
        raise TypeError(f"{name} must be a Dask array, got {type(array).__name__}")
    if array.ndim != 2:
        raise ValueError(f"{name} must be 2-D, got shape {array.shape}")
    return array if array.numblocks[1] == 1 else array.rechunk({1: -1})


def _with_known_sizes(X: Any) -> Any:
    X = _by_rows(X, "X")
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape[0]) else X


def _encode_chunk(chunk: Features, hasher: Any) -> Codes:
    if not chunk.shape[0]:
        return np.empty((0, (hasher.n_bits_ + 7) // 8), np.uint8)
    return hasher.transform(chunk)


def _build_shard(codes: Codes, n_bits: int) -> _Shard:
    index = HammingIndex(n_bits, n_threads=1)
    index.add(codes)
    return _Shard(index)


def _search_top(shard: _Shard, start: int, allowed: Any, queries: Codes, k: int) -> Hits:
    distances, rows = shard.index.search(queries, k, allowed)
    return Hits(distances, rows + start)


def _search_within(
    shard: _Shard, start: int, allowed: Any, queries: Codes, limit: tuple[int, int]
) -> RadiusHits:
    offsets, distances, rows = shard.index.search_radius(
        queries, limit[0], allowed, max_hits=limit[1]
    )
    return RadiusHits(offsets, distances, rows + start)


# The parts come in the order of their rows, so a stable sort by distance breaks ties by row.
def _merge_top(parts: Sequence[Hits], limit: int) -> Hits:
    distances, ids = (np.hstack(field) for field in zip(*parts, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :limit]
    return Hits(np.take_along_axis(distances, order, 1), np.take_along_axis(ids, order, 1))


def _merge_within(parts: Sequence[RadiusHits], limit: tuple[int, int]) -> RadiusHits:
    offsets = np.sum([part.offsets for part in parts], axis=0)
    if offsets[-1] > limit[1]:
        raise ValueError(f"more than max_hits={limit[1]} codes are within max_distance={limit[0]}")
    queries = np.arange(len(offsets) - 1)
    owners = np.concatenate([np.repeat(queries, np.diff(part.offsets)) for part in parts])
    distances = np.concatenate([part.distances for part in parts])
    order = np.lexsort((distances, owners))
    return RadiusHits(
        offsets, distances[order], np.concatenate([part.ids for part in parts])[order]
    )
