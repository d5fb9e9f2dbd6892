"""Search by true distance with our defaults, beside peers that are tuned to the recall we reach."""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import bitfold
from bench.harness import Case, Contest
from bench.vector_peers import SETS, Problem, Rows, build_symphony

RECALL = 0.95
SIMILARITY, PAIR_RECALL = 0.95, 0.99


@functools.lru_cache(1)
def prepared(name: str) -> tuple[Problem, bitfold.VectorIndex]:
    problem = Problem(name)
    return problem, bitfold.VectorIndex().fit(problem.base)


def one_at_a_time(search: Callable[[Rows], Any], queries: Rows) -> Any:
    return np.concatenate([search(queries[i : i + 1]) for i in range(len(queries))])


def _at_once(search: Callable[[Rows], Any], queries: Rows) -> Any:
    return search(queries)


def _searching(index: Any, queries: Rows, run: Any, k: int, **options: Any) -> Callable[[int], Any]:
    def ours(n_threads: int) -> Any:
        index.n_threads = n_threads
        return run(lambda some: index.search(some, k, **options).ids, queries)

    return ours


def searches(name: str, run: Any, k: int, recall: float) -> Contest:
    problem, index = prepared(name)
    ours = _searching(index, problem.queries, run, k, recall=recall)
    # Past this the peers would be tuned to a handful of hits.
    reached = min(problem.recall(ours(1)), 0.999)
    peers = {
        f"{label}, at {reached:.3f}": partial(run, search, problem.queries)
        for label, search in problem.tuned(k, reached)
    }

    def check(found: Any, theirs: Any) -> None:
        assert problem.recall(found) >= recall and problem.recall(theirs) >= reached - 0.001

    return Contest(ours, peers, check)


def build(name: str) -> Contest:
    problem, _ = prepared(name)

    def check(index: Any, theirs: Any) -> None:
        assert problem.recall(index.search(problem.queries, 10).ids) >= RECALL
        assert problem.recall(theirs.search(problem.queries, 10, 400)[0]) >= RECALL

    return Contest(
        lambda n_threads: bitfold.VectorIndex(n_threads=n_threads).fit(problem.base),
        {"SymphonyQG, degree 32": partial(build_symphony, problem.base)},
        check,
    )


@functools.cache
def _named(name: str) -> bitfold.VectorIndex:
    base = prepared(name)[0].base
    return bitfold.VectorIndex().fit(base, ids=[f"item {row}" for row in range(len(base))])


def _checker(index: Any, queries: Rows, **options: Any) -> Callable[[Any, Any], None]:
    def check(found: Any, _: Any) -> None:
        exact = index.search(queries, 10, recall=1, **options).ids
        assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() >= RECALL

    return check


def filtered(name: str, share: float) -> Contest:
    index, queries = _named(name), prepared(name)[0].queries
    allowed = index.filter(index.ids[np.random.default_rng(0).random(len(index)) < share])
    return Contest(
        _searching(index, queries, one_at_a_time, 10, allowed=allowed),
        {"bitfold with no filter": partial(_searching(index, queries, one_at_a_time, 10), 1)},
        _checker(index, queries, allowed=allowed),
    )


def growth(name: str) -> Contest:
    problem, index = prepared(name)
    tenth = bitfold.VectorIndex().fit(problem.base[: len(problem.base) // 10])
    return Contest(
        _searching(index, problem.queries, _at_once, 10),
        {
            "bitfold on a tenth of the rows": partial(
                _searching(tenth, problem.queries, _at_once, 10), 1
            )
        },
        _checker(index, problem.queries),
    )


def pairs(name: str) -> Contest:
    """A twentieth of the rows become noisy copies of others. Both sides build their index."""
    import faiss

    X, rng = SETS[name](), np.random.default_rng(0)
    (n, width), n_copies = X.shape, len(X) // 20
    noise = rng.standard_normal((n_copies, width), np.float32) * rng.uniform(0, 0.4, (n_copies, 1))
    X[-n_copies:] = X[:n_copies] + noise / np.sqrt(width)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    sample = np.sort(rng.choice(n, 5000, replace=False))
    offsets, _, near = bitfold.graph.radius_neighbors(X, 1 - SIMILARITY, X[sample], metric="cosine")
    asked = np.repeat(sample, np.diff(offsets))
    true = (np.minimum(asked, near) * n + np.maximum(asked, near))[asked != near]

    def ours(n_threads: int) -> Any:
        index = bitfold.VectorIndex(rerank="cosine", n_threads=n_threads).fit(X)
        return index.pairs(min_similarity=SIMILARITY)[:2]

    def peer(n_lists: int, n_probes: int) -> Any:
        index = faiss.index_factory(width, f"IVF{n_lists},Flat", faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.nprobe = 5, n_probes
        index.train(X[: 40 * n_lists])
        index.add(X)
        offsets, _, found = index.range_search(X, SIMILARITY)
        return np.repeat(np.arange(n), np.diff(offsets.astype(np.int64))), found

    def recall(found: Any) -> float:
        return float(np.isin(true, np.minimum(*found) * n + np.maximum(*found)).mean())

    def check(found: Any, theirs: Any) -> None:
        assert min(recall(found), recall(theirs)) >= PAIR_RECALL

    n_probes = next(count for count in range(2, 99) if recall(peer(2048, count)) >= PAIR_RECALL)
    return Contest(
        ours, {f"faiss IVF2048,Flat, nprobe={n_probes}": partial(peer, 2048, n_probes)}, check
    )


def _cases(name: str) -> list[Case]:
    cases = [
        Case(f"{name}: top 10, a batch", 2, partial(searches, name, _at_once, 10, RECALL), True),
        Case(f"{name}: top 10, one query", 1.5, partial(searches, name, one_at_a_time, 10, RECALL)),
        Case(f"{name}: top 100", 1.5, partial(searches, name, _at_once, 100, RECALL)),
        Case(f"{name}: `recall=0.99`", 1.5, partial(searches, name, _at_once, 10, 0.99)),
    ]
    if name in ("MNIST", "sentences", "dictionary"):
        cases.append(Case(f"{name}: the build", 4, partial(build, name), threaded=True))
    if name == "dictionary":
        cases += [
            Case(
                f"{name}: one query among {share:.1%} of the ids",
                0.5,
                partial(filtered, name, share),
            )
            for share in (0.001, 0.1, 0.9)
        ]
        cases.append(Case(f"{name}: ten times the rows", 0.5, partial(growth, name)))
        cases.append(Case(f"{name}: pairs at cosine 0.95, with the build", 2, partial(pairs, name)))
    return cases


CASES = [case for name in SETS for case in _cases(name)]
