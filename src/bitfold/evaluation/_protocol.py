"""Fit, encode, search and score, for each hasher, length and seed."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from bitfold import hamming
from bitfold._common.checks import check_choice, check_codes, check_flag, check_integer
from bitfold._common.progress import showing, track
from bitfold._common.threads import limit_blas, resolve_threads
from bitfold.evaluation._exact import bits_per_row
from bitfold.evaluation._hashers import configured, encode, fit_and_encode, last_step
from bitfold.evaluation._judge import Judge
from bitfold.evaluation._results import CURVES, EXACT
from bitfold.evaluation._task import Task
from bitfold.hashers import Hasher
from bitfold.index import Encoder, Links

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
    rerank: str | None = None,
    queries: Any = None,
    query_labels: Any = None,
    true_rows: Any = None,
    n_true: int = 10,
    metric: str = "auto",
    n_queries: int | None = None,
    n_base: int | None = None,
    k: int = 100,
    radius: int = 2,
    curves: bool = False,
    exact: bool = True,
    n_threads: int | None = None,
    verbose: bool = False,
) -> list[dict[str, Any]]:
    """Score hashers on queries that they were not trained on, beside exact search on the features.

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
        No hasher sees it unless ``train_on="labels"``. An unlabelled row is never a query or a hit.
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
    rerank : {None, "blend"}
        "blend" ranks as ``VectorIndex(hasher, rerank="blend", recall=1)`` does, and not by codes.
        Every hasher then takes the queries' links, and ``precision_within_radius`` is NaN.
    queries, query_labels, true_rows : arrays, optional
        Queries of your own, which search all of `X`, with their labels or their true neighbours.
    n_true : int
        How many true neighbours a query has.
    metric : {"auto", "euclidean", "cosine"}
        Of exact search and the true neighbours. "auto" is Euclidean where those are the hits, and
        otherwise whichever finds more hits on the first split.
    n_queries, n_base : int, optional
        Other sizes for the split.
    k, radius : int
        Of the scores at k, and of the precision within a radius.
    curves : bool
        Also return ``curve`` and ``pooled_curve``, for `bitfold.plot`.
    exact : bool
        False leaves out exact search, and ``near``, which needs it. It saves a scan for each seed.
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

        ``near`` is the share of a query's true neighbours in its top k. With a graph, ``links`` is
        the same for its held-out links to rows that have at most 100. Keys that begin with
        ``exact_`` describe exact search on the same split, and `average` makes a row of them.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> lsh, itq = bitfold.evaluate({"LSH": bitfold.LSH(), "ITQ": bitfold.ITQ()}, X, y, seeds=[0])
    >>> lsh["precision_at_k"] < itq["precision_at_k"]
    True
    """
    check_choice(rerank, "rerank", None, "blend")
    _check_hashers(hashers, rerank)
    run = _run_blend if rerank else _run
    bits, seeds = _check_integers(bits, "bits", 1), _check_integers(seeds, "seeds", 0)
    k, radius = check_integer(k, "k", 1), check_integer(radius, "radius", 0)
    n_true = check_integer(n_true, "n_true", 1)
    check_choice(metric, "metric", "auto", "euclidean", "cosine")
    for name, flag in (("curves", curves), ("exact", exact), ("verbose", verbose)):
        check_flag(flag, name)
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
        n_queries=n_queries,
        n_base=n_base,
    )
    runs: dict[tuple[str, int], list[dict[str, Any]]] = {(m, b): [] for m in hashers for b in bits}
    metrics = [metric]
    if metric == "auto":
        metrics = ["euclidean"] if task.relevance == "neighbors" else ["cosine", "euclidean"]
    judge = None
    with showing(verbose):
        for seed in track(seeds, "Splits"):
            if judge is None or task.queries is None:  # Given queries make only one split.
                split = task.split(seed)
                judges = (Judge(split, name, n_true, k, radius, n_threads) for name in metrics)
                judge, baseline = _strongest(judges, task) if exact else (next(judges), {})
                metrics = [judge.metric]
            for method, n_bits in track(runs, "Methods"):
                hasher = configured(hashers[method], n_bits, seed, n_threads)
                row = {"method": method, "bits": n_bits, "seed": seed}
                runs[method, n_bits].append(row | run(hasher, judge, exact) | baseline)
    return [
        {key: value for key, value in row.items() if curves or not key.endswith(CURVES)}
        for rows in runs.values()
        for row in rows
    ]


def _strongest(judges: Iterable[Judge], task: Task) -> tuple[Judge, dict[str, Any]]:
    """The judge whose exact search finds the most, so that a poor metric flatters no hasher."""
    score = "precision_at_k" if task.relevance == "labels" else "recall_at_k"

    def strength(judge: Judge) -> float:
        with limit_blas(resolve_threads(judge.n_threads)):
            return judge.exact_scores[score]

    judge = max(judges, key=strength)
    row = {"method": f"exact {judge.metric}", "bits": bits_per_row(task.X)} | judge.exact_scores
    del row["precision_within_radius"]
    return judge, {EXACT + key: value for key, value in row.items()}


def _run(hasher: Any, judge: Judge, near: bool) -> dict[str, Any]:
    split = judge.split
    base, fit_seconds = _timed(fit_and_encode, hasher, split.base, split.labels, split.graph)
    queries, encode_seconds = _timed(encode, hasher, split.queries, split.query_links)
    final = last_step(hasher)
    name = f"the output of {type(final).__name__} at n_bits={final.n_bits}"
    queries, base = (check_codes(codes, name, -(-final.n_bits // 8)) for codes in (queries, base))
    if (len(queries), len(base)) != (split.queries.shape[0], split.base.shape[0]):
        raise ValueError(f"{name} does not have one code for each row")
    _, search_seconds = _timed(hamming.topk, queries, base, judge.k, n_threads=judge.n_threads)
    return judge.score_codes(queries, base, near) | {
        "fit_seconds": fit_seconds,
        "encode_seconds": encode_seconds,
        "search_seconds": search_seconds,
    }


def _run_blend(hasher: Hasher, judge: Judge, near: bool) -> dict[str, Any]:
    split = judge.split
    (encoder, base), fit_seconds = _timed(
        Encoder.train, hasher, "blend", split.base, split.labels, split.graph
    )
    links = None
    if split.query_links is not None:
        links = Links(split.query_links, base.kept["projections"], split.base)
    queries, encode_seconds = _timed(encoder.encode, split.queries, "queries", links)
    scores = judge.score_rows(queries.kept["blends"], base.kept["blends"], near)
    return scores | {"fit_seconds": fit_seconds, "encode_seconds": encode_seconds}


def _timed(function: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[T, float]:
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start


def _check_hashers(hashers: Any, rerank: str | None) -> None:
    if not isinstance(hashers, Mapping):
        raise TypeError("hashers must map names to hashers, as {'ITQ': bitfold.ITQ()} does")
    for name, hasher in hashers.items():
        needs = ("n_bits", "fit", "transform")
        if isinstance(hasher, type) or not all(hasattr(last_step(hasher), x) for x in needs):
            raise TypeError(f"hashers[{name!r}] must be an instance with n_bits, fit and transform")
        if rerank and not isinstance(hasher, Hasher):
            raise TypeError(f"hashers[{name!r}] must be a bitfold.Hasher for rerank={rerank!r}")


def _check_integers(values: int | Iterable[int], name: str, minimum: int) -> list[int]:
    checked = [
        check_integer(value, name, minimum)
        for value in (values if isinstance(values, Iterable) else [values])
    ]
    if not checked:
        raise ValueError(f"{name} is empty")
    return checked
