"""An index whose shards stay on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import Codes, check_codes
from bitfold._common.extras import require
from bitfold._common.ids import check_ids
from bitfold._common.results import Hits, RadiusHits
from bitfold.dask._arrays import by_rows
from bitfold.hamming import MAX_HITS
from bitfold.index import HammingIndex

dask = require("dask", "dask")
distributed = require("distributed", "dask")

# Hits are merged on the workers, this many shards at a time, so the client gets only the answer.
_FAN_IN = 16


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
        codes = by_rows(codes, "codes")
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
        allowed = None if allowed is None else check_ids(allowed, "allowed")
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
