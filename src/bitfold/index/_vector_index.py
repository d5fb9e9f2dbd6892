"""A hasher and an index together: vectors in, neighbours out."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from bitfold import _core
from bitfold._common.checks import (
    Codes,
    Features,
    as_matrix,
    check_choice,
    check_features,
    check_integer,
)
from bitfold._common.ids import check_distinct, check_ids
from bitfold._common.results import Hits, RadiusHits, without_own_rows
from bitfold._common.state import State
from bitfold.hamming import MAX_HITS
from bitfold.hashers import Hasher
from bitfold.index._base import Index, check_allowed
from bitfold.index._cells import Partition
from bitfold.index._encoder import Encoded, Encoder
from bitfold.index._links import resolve_links
from bitfold.index._store import Snapshot, Store
from bitfold.index._vectors import Vectors, as_native

# For each rerank, the kept rows that it compares, and by which distance.
_RERANKS = {
    "euclidean": ("vectors", _core.index.Metric.euclidean),
    "cosine": ("vectors", _core.index.Metric.cosine),
    "dot": ("vectors", _core.index.Metric.dot),
    "projection": ("projections", _core.index.Metric.euclidean),
}


class _Fitted(NamedTuple):
    """Replaced as one, so that a search never pairs a hasher with another's codes."""

    hasher: Hasher
    encoder: Encoder | None
    store: Store


def _empty_store(encoder: Encoder) -> Store:
    kept = dict.fromkeys(encoder.kept_widths, Vectors())
    return Store.empty((encoder.n_bits + 7) // 8, kept, Partition() if encoder.rerank else None)


def _encode_queries(encoder: Encoder, store: Store, X: Any, name: str, links: Any) -> Encoded:
    linked = resolve_links(links, encoder, store, X)
    return encoder.encode(X, name, *linked, project=encoder.rerank is not None)


def _check_candidates(n_candidates: int | str) -> int:
    """The count, or 0 for "auto"."""
    if not isinstance(n_candidates, str):
        return check_integer(n_candidates, "n_candidates", 1)
    if n_candidates != "auto":
        raise ValueError(f"n_candidates must be 'auto' or an integer, got {n_candidates!r}")
    return 0


class VectorIndex(Index):
    """Search dense or sparse vectors by their codes, and optionally rerank by true distance.

    Parameters
    ----------
    hasher : Hasher
        The index works with a copy. If it is fitted, the index is ready for `add`.
    rerank : {None, "euclidean", "cosine", "dot", "projection"}
        None ranks by Hamming distance. The next three keep the vectors, and return float32
        distances: Euclidean, 1 - cosine, or the negated dot product. "projection" keeps the
        hasher's unrounded output instead, and returns Euclidean distances in it.
    n_threads : int, optional
        By default, the cores that this process may use.

    Examples
    --------
    >>> import numpy as np
    >>> from bitfold import ITQ
    >>> X = np.random.default_rng(0).normal(size=(100, 8))
    >>> index = VectorIndex(ITQ(n_bits=64, random_state=0), rerank="euclidean")
    >>> index = index.fit(X, ids=[f"page {i}" for i in range(100)])
    >>> index.search(X[[7]], k=1).ids.tolist()
    [['page 7']]
    """

    def __init__(
        self, hasher: Hasher, rerank: str | None = None, *, n_threads: int | None = None
    ) -> None:
        if not isinstance(hasher, Hasher):
            raise TypeError(f"hasher must be a bitfold.Hasher, such as ITQ(), got {hasher!r}")
        check_choice(rerank, "rerank", None, *_RERANKS)
        self._rerank = rerank
        self.n_threads = n_threads
        hasher = self._with_threads(copy.deepcopy(hasher))
        if hasattr(hasher, "n_bits_"):
            encoder = Encoder(hasher, rerank)
            self._fitted = _Fitted(hasher, encoder, _empty_store(encoder))
        else:
            self._fitted = _Fitted(hasher, None, Store.empty(1))

    @property
    def hasher(self) -> Hasher:
        """The index's own copy of the hasher."""
        return self._fitted.hasher

    @property
    def rerank(self) -> str | None:
        """The distance by which candidates are reranked, if any."""
        return self._rerank

    @property
    def n_bits(self) -> int:
        """The length of a code."""
        encoder = self._fitted.encoder
        return self.hasher.n_bits if encoder is None else encoder.n_bits

    @property
    def n_features(self) -> int:
        """The width of a vector."""
        return self._ready()[0].n_features

    @property
    def _store(self) -> Store:  # type: ignore[override]
        return self._fitted.store

    def __repr__(self) -> str:
        return f"<VectorIndex of {len(self):,} items, {self.hasher!r}, rerank={self._rerank!r}>"

    def fit(self, X: Any, y: Any = None, graph: Any = None, ids: Any = None) -> Self:
        """Start afresh: train a clone of the hasher on `X`, and add `X`.

        `y` and `graph` go to the hasher, so `graph` names items by row. `ids` is as in `add`.
        """
        if ids is not None:
            ids = check_ids(ids, "ids")
            check_distinct(ids, "ids", as_matrix(X, "X").shape[0])
        hasher = self._with_threads(clone(self.hasher))
        encoder, (codes, kept) = Encoder.train(hasher, self._rerank, X, y, graph)
        store = _empty_store(encoder)
        store.add(codes, ids, False, kept, n_threads=self._threads)
        self._fitted = _Fitted(hasher, encoder, store)
        return self

    def add(self, X: Any, ids: Any = None, links: Any = None, replace: bool = False) -> None:
        """Encode and add vectors.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, n_features)
            A rerank keeps a copy, except that first rows which are mapped read-only from a file
            stay there.
        ids : array of n integers or of n strings, optional
            By default they count up from above the largest id ever added.
        links : list or sparse matrix, optional
            For a hasher that takes links: for each row a list of ids, or a dict from id to weight;
            or a sparse matrix whose column numbers are ids. A target is in the index or in `X`.
        replace : bool
            Whether an id that is present takes the new vector, as if removed and added again.
            Otherwise it raises ValueError.
        """
        encoder, store = self._ready()
        ids = None if ids is None else check_ids(ids, "ids")
        with encoder.taking_length_of(X):
            linked = resolve_links(links, encoder, store, X, adding=True, ids=ids)
            codes, kept = encoder.encode(X, "X", *linked)
            store.add(codes, ids, replace, kept, n_threads=self._threads)

    def merge(self, other: "VectorIndex", replace: bool = False) -> None:
        """Add the items of `other`, with their ids. `replace` is as in `add`.

        If its hasher or rerank differs, it must have kept its vectors, which are encoded again.
        """
        if not isinstance(other, VectorIndex):
            raise TypeError(f"other must be a VectorIndex, got {type(other).__name__}")
        (encoder, store), (other_encoder, other_store) = self._ready(), other._ready()
        encoder.check_columns(other_encoder.columns, "other")
        if self._rerank == other.rerank and encoder.agrees_with(other_encoder):
            store.merge(other_store, replace, self._threads)
        elif "vectors" in other_encoder.kept_widths:
            snapshot = other_store.snapshot()
            items, rows = snapshot.items, snapshot.eligible_rows()
            vectors = items.kept["vectors"].take(rows, other_encoder.n_features)
            with encoder.taking_length_of(vectors):
                codes, kept = encoder.encode(vectors, "other")
                ids = items.ids.take(rows)
                store.add(codes, ids, replace, kept, "other", items.next_id, self._threads)
        else:
            raise ValueError("other has another hasher or rerank, and no vectors to encode again")

    def get(self, ids: Any) -> Features:
        """Return the kept vectors of `ids`, as floats, dense or sparse as the first rows were."""
        encoder, store = self._ready()
        if "vectors" not in encoder.kept_widths:
            raise ValueError(f"an index with rerank={self._rerank!r} keeps no vectors")
        items, rows = store.locate(check_ids(ids, "ids"), "ids")
        return check_features(items.kept["vectors"].take(rows, encoder.n_features), "vectors")

    def encode(self, X: Any, links: Any = None) -> Codes:
        """Return the codes that `search` would use for `X`.

        They are the hasher's, but "cosine" and "dot" first bring the rows to a common length.
        """
        return _encode_queries(*self._ready(), X, "X", links).codes

    def search(
        self,
        Q: Any,
        k: int,
        n_candidates: int | str = "auto",
        allowed: Any = None,
        links: Any = None,
    ) -> Hits:
        """Find the `k` nearest items of each query.

        Parameters
        ----------
        Q : array or sparse matrix of shape (n_queries, n_features)
        k : int
        n_candidates : int or "auto"
            How many of the nearest codes are reranked; at least `k` are. Up to 10,000 more that
            tie with the last are reranked too. With "auto", each query goes on for as long as its
            candidates keep improving the result, and scans only part of a large index.
        allowed : array of ids, optional
            Search only these. Unknown ids are skipped.
        links : list or sparse matrix, optional
            The queries' links to items in the index, as in `add`.

        Returns
        -------
        distances, ids : arrays of shape (n_queries, k)
            They have fewer columns when fewer items qualify.
        """
        encoder, store = self._ready()
        k, count = check_integer(k, "k", 1), _check_candidates(n_candidates)
        allowed = check_allowed(allowed)
        queries = _encode_queries(encoder, store, Q, "Q", links)
        snapshot = store.snapshot(allowed)
        distances, rows = self._nearest(encoder, snapshot, queries, k, count)
        return Hits(distances, snapshot.items.ids.take(rows))

    def neighbors(
        self, ids: Any, k: int, allowed: Any = None, *, n_candidates: int | str = "auto"
    ) -> Hits:
        """As `search`, for stored items. Each is left out of its own result."""
        encoder, store = self._ready()
        k, count = check_integer(k, "k", 1), _check_candidates(n_candidates)
        snapshot, own = store.snapshot_with(check_ids(ids, "ids"), check_allowed(allowed))
        kept = {name: vectors.take(own) for name, vectors in snapshot.items.kept.items()}
        if self._rerank is not None and "projections" not in kept:
            vectors = kept["vectors"] if len(own) else np.empty((0, encoder.n_features))
            kept = encoder.encode(vectors, "vectors", project=True).kept
        queries = Encoded(snapshot.codes.take(own, axis=0), kept)
        distances, rows = self._nearest(encoder, snapshot, queries, k + 1, count and count + 1)
        distances, rows = without_own_rows(distances, rows, own, k)
        return Hits(distances, snapshot.items.ids.take(rows))

    def search_radius(
        self,
        Q: Any,
        max_distance: int,
        allowed: Any = None,
        links: Any = None,
        *,
        max_hits: int = MAX_HITS,
    ) -> RadiusHits:
        """As `HammingIndex.search_radius`, on the queries' codes. Distances are in bits."""
        encoder, store = self._ready()
        codes, _ = _encode_queries(encoder, store, Q, "Q", links)
        return self._search_radius(store, codes, max_distance, allowed, max_hits)

    def _ready(self) -> tuple[Encoder, Store]:
        _, encoder, store = self._fitted
        if encoder is None:
            raise NotFittedError("call fit first, or create the VectorIndex with a fitted hasher")
        return encoder, store

    def _with_threads(self, hasher: Hasher) -> Hasher:
        if self.n_threads is not None:
            hasher.n_threads = self.n_threads
        return hasher

    def _nearest(
        self, encoder: Encoder, snapshot: Snapshot, queries: Encoded, k: int, n_candidates: int
    ) -> tuple[Any, Any]:
        items, codes, rows, mask, size = snapshot
        k = min(k, size)
        if self._rerank is None:
            return _core.hamming.topk(queries.codes, codes, k, rows, mask, self._threads)
        name, metric = _RERANKS[self._rerank]
        sizes = items.kept.get("sizes") or Vectors()
        return _core.index.rerank(
            queries.codes,
            queries.kept["projections"].astype(np.float32, copy=False),
            as_native(queries.kept[name]),
            as_native(queries.kept["sizes"]) if len(sizes) else None,
            codes,
            rows,
            mask,
            items.kept[name].native,
            sizes.native,
            sizes.as_sizes if self._rerank == "dot" else None,
            items.partition.cells if items.partition else None,
            metric,
            k,
            min(n_candidates, size),
            self._threads,
        )

    def _export(self) -> State:
        hasher, encoder, store = self._fitted
        state = {"hasher": hasher, "rerank": self._rerank, "n_threads": self.n_threads}
        return state if encoder is None else state | store.export() | {"length": encoder.length}

    def __setstate__(self, state: State) -> None:
        hasher, rerank = state["hasher"], state["rerank"]
        VectorIndex.__init__(self, clone(hasher), rerank, n_threads=state["n_threads"])
        if "codes" in state:
            encoder = Encoder(hasher, rerank, state["length"])
            widths = encoder.kept_widths.items()
            kept = {
                name: Vectors.restore(state[name], width, name == "vectors")
                for name, width in widths
            }
            store = Store.restore(state, (encoder.n_bits + 7) // 8, kept)
            self._fitted = _Fitted(hasher, encoder, store)
