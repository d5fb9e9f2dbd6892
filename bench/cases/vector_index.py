"""Search by true distance with our defaults, beside peers that are tuned to the recall we reach."""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import bitfold
from bench.datasets import made_embeddings
from bench.harness import Case, Contest
from bench.vector_peers import N_QUERIES, SETS, Problem, Rows, build_symphony

RECALL = 0.95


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


def growth() -> Contest:
    base, queries = np.split(made_embeddings("million"), [-N_QUERIES])
    whole, tenth = (bitfold.VectorIndex().fit(rows) for rows in (base, base[: len(base) // 10]))
    return Contest(
        _searching(whole, queries, one_at_a_time, 10),
        {"bitfold on 100,000": partial(_searching(tenth, queries, one_at_a_time, 10), 1)},
        _checker(whole, queries),
    )


def _cases(name: str) -> list[Case]:
    cases = [
        Case(f"{name}: top 10, a batch", 2, partial(searches, name, _at_once, 10, RECALL), True),
        Case(f"{name}: top 10, one query", 1.5, partial(searches, name, one_at_a_time, 10, RECALL)),
        Case(f"{name}: top 100", 1.5, partial(searches, name, _at_once, 100, RECALL)),
        Case(f"{name}: `recall=0.99`", 1.5, partial(searches, name, _at_once, 10, 0.99)),
        Case(f"{name}: the build", 4, partial(build, name), threaded=name == "sentences"),
    ]
    if name == "dictionary":
        cases += [
            Case(
                f"{name}: one query among {share:.1%} of the ids",
                0.5,
                partial(filtered, name, share),
            )
            for share in (0.001, 0.1, 0.9)
        ]
    return cases


CASES = [case for name in SETS for case in _cases(name)]
CASES.append(Case("One query in 1M embeddings", 0.5, growth))
