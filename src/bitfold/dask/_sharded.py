"""An index whose shards stay on the workers."""

import copy
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitfold import _core
from bitfold._common.checks import check_codes
from bitfold._common.extras import require
from bitfold._common.ids import check_ids
from bitfold._common.ragged import Ragged, from_hits
from bitfold._common.results import Hits, RadiusHits
from bitfold.dask import _shard_files
from bitfold.dask._arrays import as_rows, by_rows
from bitfold.hamming import MAX_HITS
from bitfold.index import Filter, HammingIndex, VectorIndex
from bitfold.search import DEFAULT_RECALL
from bitfold.storage import load, save

dask = require("dask", "dask")
distributed = require("distributed", "dask")

# Hits are merged on the workers, this many shards at a time, so the client gets only the answer.
_FAN_IN = 16


class ShardedIndex:
    """Search a Dask array of codes or of vectors, with one index a chunk.

    The shards stay on the workers, and the ids are row numbers. For codes, and for vectors at
    ``recall=1``, results equal those of one index that holds all the rows, ties included. If a
    worker dies, Dask builds its shards again from their source, and repeats their part of a search.

    Parameters
    ----------
    codes : Dask array of shape (n, n_bytes) or (n, n_features)
        uint8 codes; or, with a `rerank`, vectors in dense or sparse chunks.
    n_bits : int, optional
        For codes. By default, 8 for each byte.
    rerank : {None, "euclidean", "cosine", "dot"}
    recall, dtype
        For vectors, as in `VectorIndex`.
    client : distributed.Client, optional
        By default, the current one.
    """

    def __init__(
        self,
        codes: Any,
        n_bits: int | None = None,
        *,
        rerank: str | None = None,
        recall: float = DEFAULT_RECALL,
        dtype: DTypeLike | None = None,
        client: Any = None,
    ) -> None:
        rows = by_rows(codes, "codes")
        no_rows = np.empty((0, rows.shape[1]), rows.dtype)
        empty: HammingIndex | VectorIndex
        if rerank is not None:
            if n_bits is not None:
                raise ValueError("n_bits is for codes, and with a rerank the rows are vectors")
            empty = VectorIndex(rerank=rerank, recall=recall, dtype=dtype)
        elif dtype is not None or rows.dtype.kind == "f":
            raise TypeError("codes must be uint8; for vectors, give a rerank, such as 'cosine'")
        else:
            n_bytes = check_codes(no_rows, "codes").shape[1]
            empty = HammingIndex(8 * n_bytes if n_bits is None else n_bits)
        empty.add(no_rows)
        build, like = dask.delayed(_build_shard), dask.delayed(_Shard(empty), traverse=False)
        self._start(empty, [build(chunk, like) for chunk in rows.to_delayed().ravel()], client)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, client: Any = None) -> Self:
        """Open what `save` wrote. The workers map the shards, and map them again if one dies."""
        index = cls.__new__(cls)
        empty, paths = _shard_files.read_list(Path(folder).resolve())
        index._start(empty, [dask.delayed(_open_shard)(path) for path in paths], client)
        index._paths = paths
        return index

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a file for each shard to a folder that this process and every worker can reach.

        It is made if need be. An index that was saved there stays whole until this one is.
        """
        self._check_open()
        folder = Path(folder).resolve()
        if self._paths and _shard_files.listed_paths(folder) == self._paths:
            return  # The index cannot have changed, and a lost worker will need these files.
        with _shard_files.replacing_shards(folder, self._empty, len(self._shards)) as paths:
            writes = self._on_shards(_save_shard, [(path,) for path in paths])
            for write in writes:
                write.exception()  # None may still be writing when a failure is cleaned up.
            self._client.gather(writes)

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
        self._shards: list[Any] = []

    def search(
        self, queries: Any, k: int, allowed: Any = None, *, recall: float | None = None
    ) -> Hits:
        """Find the `k` nearest rows of each query, as one index's `search` does."""
        by_vectors = isinstance(self._empty, VectorIndex)
        options = {"k": k, "recall": recall} if by_vectors else {"k": k}
        self._empty.search(queries, **options)
        return self._search(_search_top, _merge_top, queries, allowed, options)

    def search_radius(
        self,
        queries: Any,
        max_distance: int | None = None,
        allowed: Any = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
        max_hits: int = MAX_HITS,
    ) -> RadiusHits:
        """Find the rows within a threshold, as one index's `search_radius` does."""
        given = {"min_similarity": min_similarity, "radius": radius, "recall": recall}
        options: dict[str, Any] = {name: one for name, one in given.items() if one is not None}
        options |= {"max_distance": max_distance, "max_hits": max_hits}
        self._empty.search_radius(queries, **options)
        return RadiusHits(*self._search(_search_within, _merge_within, queries, allowed, options))

    def _start(self, empty: Any, shards: list[Any], client: Any) -> None:
        # An empty index refuses the same arguments as the shards would, and does so at once.
        self._empty = empty
        self._paths: list[Path] = []  # of the files that the shards are mapped from
        self._client = client or distributed.get_client()
        self._shards = self._client.compute(shards)
        sizes = self._client.gather(self._on_shards(len, [()] * len(self._shards)))
        self._starts = [0, *accumulate(sizes)]

    def _check_open(self) -> None:
        if not self._shards:
            raise ValueError("the index is closed")

    def _search(
        self,
        search: Callable[..., Any],
        merge: Callable[..., Any],
        queries: Any,
        allowed: Any,
        options: dict[str, Any],
    ) -> Any:
        self._check_open()
        is_codes = isinstance(self._empty, HammingIndex)
        queries = check_codes(queries, "queries") if is_codes else as_rows(queries)
        # The scheduler keeps a task's input, which scattered data would lose with its worker.
        shared = self._client.submit(as_rows, queries, pure=False)
        arguments = zip(self._starts, self._split(allowed), strict=False)
        parts = self._on_shards(search, [(*own, shared, options) for own in arguments])
        while len(parts) > 1:
            groups = [parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN)]
            parts = self._client.map(merge, groups, options=options, pure=False)
        return parts[0].result()

    def _split(self, allowed: Any) -> Sequence[NDArray[np.int64] | None]:
        """Return each shard's own allowed rows."""
        if allowed is None:
            return [None] * len(self._shards)
        allowed = allowed.ids if isinstance(allowed, Filter) else check_ids(allowed, "allowed")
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

    index: Any

    def __len__(self) -> int:
        return len(self.index)

    def __sizeof__(self) -> int:
        return self.index.nbytes


def _build_shard(chunk: Any, like: _Shard) -> _Shard:
    index = copy.deepcopy(like.index)
    index.n_threads = 1  # Dask already runs one task on each core.
    index.add(as_rows(chunk))
    return _Shard(index)


def _open_shard(path: Path) -> _Shard:
    return _Shard(load(path, mmap=True))


def _save_shard(shard: _Shard, path: Path) -> None:
    save(shard.index, path)


def _search_top(shard: _Shard, start: int, allowed: Any, queries: Any, options: Any) -> Hits:
    distances, rows = shard.index.search(queries, allowed=allowed, **options)
    return Hits(distances, rows + start)


def _search_within(shard: _Shard, start: int, allowed: Any, queries: Any, options: Any) -> Ragged:
    offsets, distances, rows = shard.index.search_radius(queries, allowed=allowed, **options)
    return Ragged(offsets, distances, rows + start)


# The parts come in the order of their rows, so a stable sort by distance breaks ties by row.
def _merge_top(parts: Sequence[Hits], options: dict[str, Any]) -> Hits:
    distances, ids = (np.hstack(field) for field in zip(*parts, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, : options["k"]]
    return Hits(np.take_along_axis(distances, order, 1), np.take_along_axis(ids, order, 1))


def _merge_within(parts: Sequence[Ragged], options: dict[str, Any]) -> Ragged:
    if sum(len(part.rows) for part in parts) > options["max_hits"]:
        raise _core.TooManyHits(f"more than max_hits={options['max_hits']} rows are that near")
    fields = zip(*((part.owners(), part.rows, part.distances) for part in parts), strict=True)
    return from_hits(len(parts[0].offsets) - 1, *map(np.concatenate, fields))
