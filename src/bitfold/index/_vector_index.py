"""Vectors in, neighbours out."""

import contextlib
import copy
from dataclasses import replace as with_fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitfold import hashers
from bitfold._common.checks import (
    Codes,
    Features,
    as_rows,
    check_choice,
    check_features,
    check_flag,
    check_integer,
    check_recall,
)
from bitfold._common.ids import check_distinct, check_ids
from bitfold._common.progress import showing
from bitfold._common.results import Duplicates, Hits, RadiusHits, without_own_rows
from bitfold._common.state import State
from bitfold.hamming import MAX_HITS
from bitfold.index._base import Index, as_duplicates, check_max_hits, with_ids
from bitfold.index._encoder import RANKINGS, TRUE_DISTANCES, Encoder, Links
from bitfold.index._items import Items, NewRows, View
from bitfold.index._ranking import Wanted, check_candidates, nearest
from bitfold.index._schema import Schema, check_values
from bitfold.index._store import Store
from bitfold.index._thresholds import BitThreshold, Threshold, VectorThreshold
from bitfold.search import DEFAULT_RECALL, STORED_TYPES, Parts, Vectors

if TYPE_CHECKING:
    from bitfold.hashers import Hasher

_LEAST_THRESHOLD_RECALL = 0.99
_SAMPLED_ROWS = 1000


def _check_dtype(dtype: DTypeLike | None) -> np.dtype[Any] | None:
    try:
        if dtype is None or np.dtype(dtype) in STORED_TYPES:
            return None if dtype is None else np.dtype(dtype)
    except TypeError:
        pass
    raise ValueError(f"dtype must be one of {', '.join(map(str, STORED_TYPES))}, got {dtype!r}")


class VectorIndex(Index):
    """Search dense or sparse vectors: by true distance, by a hasher's codes, or by what it learned.

    Any number of threads may search while another writes, and a search never waits for a change.

    Parameters
    ----------
    hasher : Hasher, optional
        The index works with a copy. If it is fitted, or if there is none, the index is ready for
        `add`. A search by true distance has no need of one.
    rerank : {None, "euclidean", "cosine", "dot", "projection", "blend"}
        None ranks by the Hamming distance of the codes, or with no hasher means "euclidean". The
        next three keep the vectors, and return float32 distances: Euclidean, 1 - cosine, or the
        negated dot product. "projection" keeps the hasher's unrounded output instead, and returns
        Euclidean distances in it. "blend" keeps the vectors, and returns 1 - cosine of rows that
        join what the hasher learned to the features themselves.
    recall : float
        The mean share of the true nearest items that a rerank finds. 1 is exact.
    dtype : {uint8, int8, float16, float32, float64}, optional
        The type of the kept vectors. A float type rounds, and an integer type refuses what does not
        fit. By default nothing is rounded, and the type widens when it has to.
    quick_build : bool
        Whether to leave out the links between near rows, which take most of a large build. Pairs
        and thresholds do not use them. `search` keeps its recall without them, but is slower.
    n_threads : int, optional
        By default, the cores that this process may use.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 8))
    >>> index = VectorIndex(rerank="cosine")
    >>> index.add(X, ids=[f"page {i}" for i in range(100)])
    >>> index.search(X[7], k=1).ids.tolist()
    [['page 7']]
    """

    def __init__(
        self,
        hasher: "Hasher | None" = None,
        rerank: str | None = None,
        *,
        recall: float = DEFAULT_RECALL,
        dtype: DTypeLike | None = None,
        quick_build: bool = False,
        n_threads: int | None = None,
    ) -> None:
        if hasher is not None and not isinstance(hasher, hashers.Hasher):
            raise TypeError(f"hasher must be a bitfold.Hasher, such as ITQ(), got {hasher!r}")
        check_choice(rerank, "rerank", None, *RANKINGS)
        if hasher is None and rerank not in (None, *TRUE_DISTANCES):
            raise ValueError(f"rerank={rerank!r} needs a hasher, such as PropagationHash()")
        self._rerank = rerank or ("euclidean" if hasher is None else None)
        self._dtype, self.recall = _check_dtype(dtype), recall
        self._quick_build = check_flag(quick_build, "quick_build")
        encoder = Encoder.around(copy.deepcopy(hasher), self._rerank)
        if dtype is not None and "vectors" not in encoder.kept_names:
            raise ValueError(f"dtype has no use with rerank={rerank!r}, which keeps no vectors")
        self._store, self._threads = Store(self._no_items(encoder)), 0
        if n_threads is not None:
            self.n_threads = n_threads

    @property
    def hasher(self) -> "Hasher | None":
        """The index's own copy of the hasher, if it has one."""
        return self._store.items.encoder.hasher

    @property
    def rerank(self) -> str | None:
        """The distance that ranks the hits, unless it is that of the codes."""
        return self._rerank

    @property
    def recall(self) -> float:
        """The share of the true nearest items that a search finds, unless it is given its own."""
        return self._recall

    @recall.setter
    def recall(self, recall: float) -> None:
        self._recall = check_recall(recall)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The type that the kept vectors were fixed to, if any."""
        return self._dtype

    @property
    def quick_build(self) -> bool:
        """Whether the links between near rows are left out."""
        return self._quick_build

    @property
    def n_bits(self) -> int:
        """The length of a code."""
        hasher = self._hasher_for("n_bits")
        return getattr(hasher, "n_bits_", hasher.n_bits)

    @property
    def codes(self) -> Codes:
        """The codes, in order of insertion, read-only."""
        self._hasher_for("codes")
        return super().codes

    @property
    def n_features(self) -> int:
        """The width of a vector."""
        return _schema_of(self._store.items).n_features

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the features, if the first rows had any."""
        return _schema_of(self._store.items).columns

    @property
    def keeps_vectors(self) -> bool:
        """Whether `get`, `min_similarity` and `radius` can be used."""
        return "vectors" in self._store.items.kept

    @property
    def codes_keep_angles(self) -> bool:
        """Whether near codes mean near vectors. Learned codes gather a kind on purpose."""
        return self.hasher is not None and self.hasher.keeps_angles

    def __repr__(self) -> str:
        hasher = "" if self.hasher is None else f"{self.hasher!r}, "
        return f"<VectorIndex of {len(self):,} items, {hasher}rerank={self._rerank!r}>"

    def fit(self, X: Any, y: Any = None, graph: Any = None, ids: Any = None) -> Self:
        """Start afresh: train a clone of the hasher on `X`, if there is a hasher, and add `X`.

        `y` and `graph` go to the hasher, so `graph` names items by row. `ids` is as in `add`.
        """
        if ids is not None:
            ids = check_ids(ids, "ids")
            check_distinct(ids, "ids", as_rows(X, "X").shape[0])
        if self.hasher is None:
            if graph is not None:
                raise ValueError("graph cannot be used: an index with no hasher learns nothing")
            encoder = Encoder(None, self._rerank, Schema.of(X))
            new = encoder.encode(Schema.of(X).check(X, "X"), "X")
        else:
            from sklearn.base import clone

            encoder, new = Encoder.train(clone(self.hasher), self._rerank, X, y, graph)
        with self._store.writing():
            self._add(self._no_items(encoder), new, ids, False)
        return self

    def add(self, X: Any, ids: Any = None, links: Any = None, replace: bool = False) -> None:
        """Add vectors.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, n_features), or one vector
            A rerank keeps a copy, except that first rows which are mapped read-only from a file
            stay there.
        ids : array of n integers or of n strings, optional
            By default they count up from above the largest id ever added.
        links : list or sparse matrix, optional
            For a hasher that takes links, or a blend: for each row a list of ids, or a dict from id
            to weight; or a sparse matrix whose column numbers are ids. A target is in the index or
            in `X`.
        replace : bool
            Whether an id that is present takes the new vector, as if removed and added again.
            Otherwise it raises ValueError.
        """
        ids, replace = (
            None if ids is None else check_ids(ids, "ids"),
            check_flag(replace, "replace"),
        )
        with self._store.writing():
            items = self._ready_for(X)
            rows = _schema_of(items).check(X, "X")
            linked = (
                None if links is None else self._links(links, items, rows, adding=True, ids=ids)
            )
            self._add(items, items.encoder.encode(rows, "X", linked), ids, replace)

    def update_links(self, ids: Any, links: Any) -> None:
        """Replace all of some items' links, by adding their kept vectors with ``replace=True``."""
        with self._store.writing():
            self._vectors(self._store.items, "update_links")
            self.add(self.get(ids), ids, links, replace=True)

    def merge(self, other: "VectorIndex", replace: bool = False) -> None:
        """Add the items of `other`, with their ids. `replace` is as in `add`.

        If its hasher or rerank differs, it must have kept its vectors, which are encoded again
        without their links.
        """
        if not isinstance(other, VectorIndex):
            raise TypeError(f"other must be a VectorIndex, got {type(other).__name__}")
        theirs, replace = other._store.items, check_flag(replace, "replace")
        if theirs.encoder.schema is None and other.hasher is None:
            return
        schema, (new, ids) = _schema_of(theirs), theirs.live()
        with self._store.writing():
            items = self._store.items
            if items.encoder.schema is None and self.hasher is None:
                items = with_fields(items, encoder=with_fields(items.encoder, schema=schema))
            _schema_of(items).check_columns(schema.columns, "other")
            if not items.encoder.agrees_with(theirs.encoder):
                if "vectors" not in new.kept:
                    raise ValueError(
                        "other has another hasher or rerank, and no vectors to encode again"
                    )
                rows = new.kept["vectors"] if len(ids) else np.empty((0, schema.n_features))
                rows = _schema_of(items).check(rows, "other")
                items = with_fields(items, encoder=items.encoder.ready_for(rows))
                new = items.encoder.encode(rows, "other")
            self._add(items, new, ids, replace, "other", theirs.next_id)

    def get(self, ids: Any) -> Features:
        """Return the kept vectors of `ids`, as floats, dense or sparse as the first rows were."""
        items, _, rows = self._view_and_rows(None, ids)
        n_features = _schema_of(items).n_features
        return check_features(self._vectors(items, "get").take(rows, n_features), "vectors")

    def encode(self, X: Any, links: Any = None) -> Codes:
        """Return the codes that the index would store for `X`.

        They are the hasher's, but "cosine" and "dot" first bring the rows to a common length.
        """
        self._hasher_for("encode")
        items, _, rows, linked = self._asked(X, "X", None, links)
        return items.encoder.hash(rows, "X", linked)[0]

    def search(
        self,
        Q: Any,
        k: int,
        n_candidates: int | str = "auto",
        allowed: Any = None,
        links: Any = None,
        *,
        recall: float | None = None,
    ) -> Hits:
        """Find the `k` nearest items of each query.

        Parameters
        ----------
        Q : array or sparse matrix of shape (n_queries, n_features), or one vector
        k : int
        n_candidates : int or "auto"
            "auto" reaches `recall`. A number reranks that many of the hasher's nearest codes, at
            least `k`, and up to 10,000 more that tie with the last. For "dot", only a number that
            covers every item differs from "auto".
        allowed : array of ids, or what `filter` made, optional
            Search only these. Unknown ids are skipped.
        links : list or sparse matrix, optional
            The queries' links to items in the index, as in `add`.
        recall : float, optional
            In place of the index's own.

        Returns
        -------
        distances, ids : arrays of shape (n_queries, k)
            They have fewer columns when fewer items qualify.
        """
        wanted = self._wanted(k, n_candidates, recall)
        items, view, rows, linked = self._asked(Q, "Q", allowed, links)
        ranking, size = items.ranking, view.choice.size
        if size and ranking and ranking.name == "vectors" and not wanted.n_candidates:
            searcher = items.searcher(view, ranking, self._threads)
            distances, found = searcher.nearest(
                rows, min(wanted.k, size), wanted.recall, self._threads
            )
        else:
            check_values(rows, "Q")
            queries = items.encoder.encode(rows, "Q", linked)
            distances, found = nearest(items, view, queries, wanted, self._threads)
        return Hits(distances, items.ids.take(found))

    def neighbors(
        self,
        ids: Any,
        k: int,
        allowed: Any = None,
        *,
        n_candidates: int | str = "auto",
        recall: float | None = None,
    ) -> Hits:
        """As `search`, for stored items. Each is left out of its own result."""
        k, count, recall = self._wanted(k, n_candidates, recall)
        items, view, own = self._view_and_rows(allowed, ids)
        if self.hasher is not None:
            _schema_of(items)
        size, ranking = view.choice.size, items.ranking
        if ranking is not None and not count and k < size:
            searcher = items.searcher(view, ranking, self._threads)
            distances, found = searcher.nearest(own, k, recall, self._threads)
        else:
            kept = {} if ranking is None else {ranking.name: items.kept[ranking.name].take(own)}
            queries = NewRows(items.codes.values.take(own, axis=0), kept)
            one_more = Wanted(k + 1, count and count + 1, recall)
            hits = nearest(items, view, queries, one_more, self._threads)
            distances, found = without_own_rows(*hits, own, k)
        return Hits(distances, items.ids.take(found))

    def search_radius(
        self,
        Q: Any,
        max_distance: int | None = None,
        allowed: Any = None,
        links: Any = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
        max_hits: int = MAX_HITS,
    ) -> RadiusHits:
        """Find the items within a threshold of each query, as `pairs` takes it.

        More than `max_hits` hits in all raise ValueError.

        Returns
        -------
        offsets, distances, ids
            Query i's hits are at ``offsets[i]:offsets[i + 1]``, nearest first.
        """
        items, view, rows, linked = self._asked(Q, "Q", allowed, links)
        threshold = self._one_threshold(items, max_distance, min_similarity, radius, recall)
        queries = rows if max_distance is None else items.encoder.hash(rows, "Q", linked)[0]
        return with_ids(items, threshold.within(queries, view, check_max_hits(max_hits)))

    def duplicates_of(
        self,
        Q: Any,
        max_distance: int | None = None,
        allowed: Any = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
    ) -> Duplicates:
        """Find the rows of `Q` that repeat a stored item, within a threshold as `pairs` takes it.

        Returns
        -------
        ids, originals, distances
            Those rows' numbers, the nearest item to each, and the distance between the two.
        """
        items, view, rows, _ = self._asked(Q, "Q", allowed, None)
        threshold = self._one_threshold(items, max_distance, min_similarity, radius, recall)
        queries = rows if max_distance is None else items.encoder.hash(rows, "Q")[0]
        return as_duplicates(items, threshold.nearest_within(queries, view))

    def share_within(
        self, *, min_similarity: float | None = None, radius: float | None = None
    ) -> float:
        """Estimate the share of the pairs of unequal vectors that a threshold would pass.

        It compares up to 1,000 items. Much more than 0 means that the threshold does not tell
        duplicates from the rest, as a cosine does not in a table of unscaled columns.
        """
        items = self._store.items
        self._one_threshold(items, None, min_similarity, radius, None)
        rows = items.live_rows()
        rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLED_ROWS), replace=False)
        sample = VectorIndex(recall=1, n_threads=self.n_threads)
        sample.add(items.kept["vectors"].take(rows))
        equal, near = (
            left * len(rows) + right
            for left, right, _ in (
                sample.pairs(radius=0),
                sample.pairs(min_similarity=min_similarity, radius=radius),
            )
        )
        n_unequal = len(rows) * (len(rows) - 1) // 2 - len(equal)
        return len(np.setdiff1d(near, equal, assume_unique=True)) / max(n_unequal, 1)

    def _use_threads(self, n_threads: int | None) -> None:
        super()._use_threads(n_threads)
        if self.hasher is not None:
            self.hasher.n_threads = n_threads

    def _hasher_for(self, use: str) -> "Hasher":
        hasher = self.hasher
        if hasher is None:
            raise ValueError(f"{use} needs codes, and this index has no hasher")
        return hasher

    def _vectors(self, items: Items, use: str) -> Vectors:
        if "vectors" not in items.kept:
            raise ValueError(
                f"{use} needs the vectors, and rerank={self._rerank!r} keeps no vectors"
            )
        return items.kept["vectors"]

    def _no_items(self, encoder: Encoder) -> Items:
        kept = {name: Vectors(dtype=self._kept_type(name)) for name in encoder.kept_names}
        ranking = None if self._rerank is None else RANKINGS[self._rerank]
        parts = ranking and Parts(ranking.metric, may_link=not self._quick_build)
        return Items.empty(
            encoder.n_bytes, kept=kept, ranking=ranking, encoder=encoder, built_parts=parts
        )

    def _kept_type(self, name: str) -> np.dtype[Any] | None:
        return self._dtype if name == "vectors" else None

    def _ready_for(self, X: Any) -> Items:
        """The latest items, with an encoder that `X` has settled. While writing."""
        items = self._store.items
        encoder = items.encoder.ready_for(X)
        return items if encoder is items.encoder else with_fields(items, encoder=encoder)

    def _add(
        self,
        items: Items,
        new: NewRows,
        ids: NDArray[Any] | None,
        replace: bool,
        name: str = "ids",
        next_id: int = 0,
    ) -> None:
        if "vectors" in items.kept:
            check_values(new.kept["vectors"], "X")
        is_verbose = items.encoder.hasher is not None and items.encoder.hasher.verbose
        with showing(True) if is_verbose else contextlib.nullcontext():
            self._store.add(items, new, ids, replace, self._threads, name, next_id)

    def _links(self, links: Any, items: Items, rows: Features, **adding: Any) -> Links | None:
        from bitfold.index._links import resolve_links  # SciPy is slow to import.

        with self._store.lookups:
            return resolve_links(links, items, rows, **adding)

    def _asked(
        self, Q: Any, name: str, allowed: Any, links: Any
    ) -> tuple[Items, View, Features, Links | None]:
        """The latest items, the allowed ones, the checked queries, and their links."""
        if links is not None:
            with self._store.lookups:
                items, view, rows, _ = self._asked(Q, name, allowed, None)
                return items, view, rows, self._links(links, items, rows)
        items, view = self._view(allowed)
        schema = items.encoder.schema
        if schema is None:
            schema = Schema.of(Q) if self.hasher is None else _schema_of(items)
        return items, view, schema.check(Q, name), None

    def _wanted(self, k: Any, n_candidates: Any, recall: Any) -> Wanted:
        count = check_candidates(n_candidates)
        if count:
            self._hasher_for("a number for n_candidates")
        recall = self._recall if recall is None else check_recall(recall)
        return Wanted(check_integer(k, "k", 1), count, recall)

    def _threshold(self, items: Items, argument: str, value: Any, recall: Any) -> Threshold:
        if recall is None:
            recall = max(self._recall, _LEAST_THRESHOLD_RECALL)
        recall = check_recall(recall)
        if argument == "max_distance":
            self._hasher_for(argument)
            return BitThreshold(items, self.n_bits, check_integer(value, argument), self._threads)
        self._vectors(items, argument)
        return VectorThreshold(items, argument, value, recall, self._threads)

    def _export(self) -> State:
        items = self._store.items
        encoder = items.encoder
        state = {
            "hasher": encoder.hasher,
            "rerank": self._rerank,
            "recall": self._recall,
            "dtype": None if self._dtype is None else self._dtype.name,
            "quick_build": self._quick_build,
            "n_threads": self.n_threads,
        }
        if encoder.schema is None:
            return state
        form = {"length": encoder.length} if self.hasher is not None else encoder.schema._asdict()
        return state | form | items.export(self._threads)

    def __setstate__(self, state: State) -> None:
        hasher = state["hasher"]
        if hasher is not None and not isinstance(hasher, hashers.Hasher):
            raise ValueError("the index's hasher is not one")
        check_choice(state["rerank"], "rerank", *([None, *RANKINGS] if hasher else TRUE_DISTANCES))
        self._rerank, self.recall = state["rerank"], state["recall"]
        self._dtype = _check_dtype(state["dtype"])
        self._quick_build = check_flag(state["quick_build"], "quick_build")
        Index._use_threads(self, state["n_threads"])
        encoder = Encoder.around(hasher, self._rerank, state.get("length"))
        if hasher is None and "codes" in state:
            n_features = check_integer(state["n_features"], "n_features", 1, 2**31 - 1)
            encoder = Encoder(None, self._rerank, Schema(n_features, tuple(state["columns"])))
        items = self._no_items(encoder)
        if "codes" in state:
            n_bits = None if hasher is None else hasher.n_bits_
            widths = {
                "vectors": _schema_of(items).n_features,
                "projections": n_bits,
                "blends": None,
            }
            items = items.restored(state, widths)
        self._store = Store(items)


def _schema_of(items: Items) -> Schema:
    schema = items.encoder.schema
    if schema is not None:
        return schema
    from sklearn.exceptions import NotFittedError

    if items.encoder.hasher is None:
        raise NotFittedError("the index has had no vectors yet")
    raise NotFittedError("call fit first, or create the VectorIndex with a fitted hasher")
