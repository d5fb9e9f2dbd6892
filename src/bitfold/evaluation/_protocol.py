"""Fit, encode, search and score, for each hasher, length and seed."""

import inspect
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from bitfold import hamming
from bitfold._common.checks import check_codes, check_integer
from bitfold._common.progress import showing, track
from bitfold.evaluation._hashers import configured, fit_and_encode, last_step
from bitfold.evaluation._results import CURVES, SCORES
from bitfold.evaluation._task import Split, Task

T = TypeVar("T")


def evaluate(
    hashers: Mapping[str, Any],
    X: Any,
    y: Any = None,
    graph: Any = None,
    bits: int | Iterable[int] = (32,),
    seeds: int | Iterable[int] = range(5),
    *,
    train_on: str = "auto",
    relevance: str = "auto",
    query_links: bool = False,
    queries: Any = None,
    query_labels: Any = None,
    true_rows: Any = None,
    n_true: int = 10,
    metric: str = "euclidean",
    n_queries: int | None = None,
    n_base: int | None = None,
    k: int = 100,
    radius: int = 2,
    curves: bool = False,
    n_threads: int | None = None,
    verbose: bool = False,
) -> list[dict[str, Any]]:
    """Score hashers on queries that they were not trained on.

    Each seed shuffles the rows. The first tenth, at most 1,000, are the queries. The rest are both
    the training set and the base that is searched, and only the links among them are trained on.

    Parameters
    ----------
    hashers : mapping from names to hashers
        Subclasses of `Hasher`, pipelines that end in one, or any objects with `n_bits`, `fit` and
        a `transform` that gives packed codes. A copy is fitted, with `n_bits` and `random_state`
        set. The base is a hasher's `codes_`, if it has them.
    X : array or sparse matrix of shape (n, n_features)
    y : vector of classes, or 0/1 matrix, optional
        No hasher sees it unless ``train_on="labels"``. A row of class -1 is never a query or a hit.
    graph : sparse matrix of shape (n, n), optional
        Link weights, which count in both directions.
    bits : int or iterable of int
    seeds : int or iterable of int
        Each gives one split, and is the hashers' `random_state`.
    train_on : {"auto", "features", "graph", "labels"}
        What a hasher gets beside the features. "auto" is the graph, if there is one.
    relevance : {"auto", "labels", "links", "neighbors"}
        A hit shares a label with the query, is linked to it, or is among its `n_true` nearest rows.
        "auto" is the first of these that the arguments allow. With "links", only queries that have
        a link to find are scored.
    query_links : bool
        Give each query's links to the hashers whose `transform` takes them. With
        ``relevance="links"``, a random half of the links is given and the rest is to be found.
    queries, query_labels, true_rows : arrays, optional
        Queries of your own, which search all of `X`, with their labels or their true neighbours.
    n_true, metric : int, {"euclidean", "cosine"}
        How many true neighbours to compute, and by which distance.
    n_queries, n_base : int, optional
        Other sizes for the split.
    k, radius : int
        Of the scores at k, and of the precision within a radius.
    curves : bool
        Also return ``curve`` and ``pooled_curve``, for `bitfold.plot`.
    n_threads : int, optional
        For the search and the scores and, if given, for the hashers.
    verbose : bool
        Show progress.

    Returns
    -------
    list of dict
        One for each method, length and seed, in that order: ``method``, ``bits``, ``seed``,
        ``precision_at_k``, ``recall_at_k``, ``mean_average_precision``,
        ``precision_within_radius``, ``fit_seconds`` (with encoding the base), and
        ``encode_seconds`` and ``search_seconds`` (for all the queries).

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> lsh, itq = bitfold.evaluate({"LSH": bitfold.LSH(), "ITQ": bitfold.ITQ()}, X, y, seeds=[0])
    >>> lsh["precision_at_k"] < itq["precision_at_k"]
    True
    """
    _check_hashers(hashers)
    bits, seeds = _check_integers(bits, "bits", 1), _check_integers(seeds, "seeds", 0)
    k, radius = check_integer(k, "k", 1), check_integer(radius, "radius", 0)
    task = Task(
        X=X,
        y=y,
        graph=graph,
        train_on=train_on,
        relevance=relevance,
        query_links=query_links,
        queries=queries,
        query_labels=query_labels,
        true_rows=true_rows,
        n_true=n_true,
        metric=metric,
        n_queries=n_queries,
        n_base=n_base,
        n_threads=n_threads,
    )
    runs: dict[tuple[str, int], list[dict[str, Any]]] = {(m, b): [] for m in hashers for b in bits}
    with showing(verbose):
        for seed in track(seeds, "Splits"):
            split = task.split(seed)
            for method, n_bits in track(runs, "Methods"):
                hasher = configured(hashers[method], n_bits, seed, n_threads)
                row = {"method": method, "bits": n_bits, "seed": seed}
                runs[method, n_bits].append(row | _run(hasher, split, k, radius, curves, n_threads))
    return [row for rows in runs.values() for row in rows]


def _run(
    hasher: Any, split: Split, k: int, radius: int, curves: bool, n_threads: int | None
) -> dict[str, Any]:
    base, fit_seconds = _timed(fit_and_encode, hasher, split.base, split.labels, split.graph)
    takes_links = "links" in inspect.signature(hasher.transform).parameters
    links = {"links": split.query_links} if takes_links and split.query_links is not None else {}
    queries, encode_seconds = _timed(hasher.transform, split.queries, **links)
    final = last_step(hasher)
    name = f"the output of {type(final).__name__} at n_bits={final.n_bits}"
    queries, base = (check_codes(codes, name, -(-final.n_bits // 8)) for codes in (queries, base))
    _, search_seconds = _timed(hamming.topk, queries, base, k, n_threads=n_threads)
    summary = split.summarize(queries, base, k=k, radius=radius, n_threads=n_threads)
    return {key: getattr(summary, key) for key in SCORES + (CURVES if curves else ())} | {
        "fit_seconds": fit_seconds,
        "encode_seconds": encode_seconds,
        "search_seconds": search_seconds,
    }


def _timed(function: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[T, float]:
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start


def _check_hashers(hashers: Any) -> None:
    if not isinstance(hashers, Mapping):
        raise TypeError("hashers must map names to hashers, as {'ITQ': bitfold.ITQ()} does")
    for name, hasher in hashers.items():
        needs = ("n_bits", "fit", "transform")
        if isinstance(hasher, type) or not all(hasattr(last_step(hasher), x) for x in needs):
            raise TypeError(f"hashers[{name!r}] must be an instance with n_bits, fit and transform")


def _check_integers(values: int | Iterable[int], name: str, minimum: int) -> list[int]:
    checked = [
        check_integer(value, name, minimum)
        for value in (values if isinstance(values, Iterable) else [values])
    ]
    if not checked:
        raise ValueError(f"{name} is empty")
    return checked
