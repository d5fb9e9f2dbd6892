import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from bitfold import metrics
from bitfold.metrics import _tally


def codes(*values):
    return np.array(values, dtype=np.uint8).reshape(len(values), 1)


def distances(queries, base):
    return np.bitwise_count(queries[:, None] ^ base[None]).sum(axis=2)


def over_every_order(distance, relevant, k):
    """Precision at k, recall at k and average precision of one query, by brute force."""
    scores = []
    for order in map(list, itertools.permutations(range(len(distance)))):
        hits = relevant[order][np.argsort(distance[order], kind="stable")]
        at_hits = (np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits]
        n_relevant = max(hits.sum(), 1)
        scores.append((hits[:k].mean(), hits[:k].sum() / n_relevant, at_hits.sum() / n_relevant))
    return np.mean(scores, axis=0)


def assert_same(summary, other):
    assert_allclose(summary[:4], other[:4], atol=1e-12)
    assert_allclose(summary[4:], other[4:], atol=1e-12)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    base = rng.integers(0, 256, (300, 2), dtype=np.uint8)
    return base[:20] ^ 1, base, rng.integers(0, 4, 20), rng.integers(0, 5, 300)


@given(
    st.lists(st.tuples(st.integers(0, 7), st.booleans()), min_size=1, max_size=5), st.integers(1, 6)
)
def test_scores_are_the_mean_over_every_order_of_the_ties(rows, k):
    base, relevant = codes(*(code for code, _ in rows)), np.array([hit for _, hit in rows])
    expected = over_every_order(distances(codes(0), base)[0], relevant, k)
    assert_allclose(
        metrics.summarize(codes(0), base, [True], relevant, k)[:3], expected, atol=1e-12
    )
    pairs = np.flatnonzero(relevant)[None]
    assert_allclose(metrics.summarize_pairs(codes(0), base, pairs, k)[:3], expected, atol=1e-12)


@pytest.mark.parametrize("n_bytes", [1, 3, 4, 8, 13, 65])
@pytest.mark.parametrize("n_base", [1, 63, 1030])
def test_curves_match_counting_each_radius(simd_level, n_bytes, n_base):
    rng = np.random.default_rng(n_bytes)
    queries, base = (rng.integers(0, 256, (n, n_bytes), dtype=np.uint8) for n in (19, n_base))
    query_labels, base_labels = (rng.random((n, 70)) < 0.1 for n in (19, n_base))
    relevant = query_labels @ base_labels.T
    within = distances(queries, base) <= np.arange(8 * n_bytes + 1)[:, None, None]
    hits, found, wanted = (within & relevant).sum(axis=2), within.sum(axis=2), relevant.sum(axis=1)

    mean = metrics.precision_recall_curve(queries, base, query_labels, base_labels, n_threads=2)
    assert_allclose(mean.precision, (hits / np.maximum(found, 1)).mean(axis=1))
    assert_allclose(mean.recall, (hits / np.maximum(wanted, 1)).mean(axis=1))
    assert mean.radius.tolist() == list(range(8 * n_bytes + 1))
    pooled = metrics.precision_recall_curve(queries, base, query_labels, base_labels, pooled=True)
    assert_allclose(pooled.precision, hits.sum(axis=1) / np.maximum(found.sum(axis=1), 1))
    assert_allclose(pooled.recall, hits.sum(axis=1) / max(wanted.sum(), 1))


def test_a_query_with_no_hit_counts_as_zero():
    arguments = codes(0, 255), codes(0), [1, 2], [1]
    assert metrics.precision_at_k(*arguments, k=1) == 0.5
    assert metrics.precision_within_radius(*arguments) == 0.5
    assert metrics.mean_average_precision(*arguments) == pytest.approx(0.5)


def test_map_is_not_an_area_under_the_radius_curve():
    value = metrics.mean_average_precision(codes(0), codes(0, 1, 3, 7), [1], [1, 0, 0, 1])
    assert value == pytest.approx(0.75)


@pytest.mark.parametrize(("radius", "expected"), [(0, 1), (1, 1 / 2), (2, 1 / 3), (99, 1 / 2)])
def test_the_radius_is_inclusive(radius, expected):
    base = codes(0, 1, 3, 7)
    assert metrics.precision_within_radius(codes(0), base, [1], [1, 0, 0, 1], radius) == expected


def test_an_empty_base_scores_zero():
    assert metrics.summarize(codes(0), codes(), ["a"], [])[:4] == (0, 0, 0, 0)


def test_unlabelled_rows_do_not_match_each_other():
    assert metrics.precision_at_k(codes(0, 0), codes(0, 0), [-1, 3], [-1, 3]) == 0.25


def test_average_precision_stays_accurate_deep_in_a_large_base():
    tally = _tally.Tally(np.array([[10**7, 3]]), np.array([[0, 3]]))
    expected = np.mean([i / (10**7 + i) for i in (1, 2, 3)])
    assert tally.average_precision()[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: [f"class {label}" for label in y],
        lambda y: np.array(["b", "a", 2, 2.5, b"a"], dtype=object)[y],
        lambda y: y + 2**62,
        lambda y: y / 4,
        lambda y: y[:, None],
        lambda y: np.eye(5)[y],
        lambda y: sparse.coo_matrix(np.eye(5, dtype=int)[y]),
    ],
)
def test_the_form_of_the_labels_does_not_matter(problem, convert):
    queries, base, query_labels, base_labels = problem
    converted = metrics.summarize(queries, base, convert(query_labels), convert(base_labels))
    assert_same(converted, metrics.summarize(*problem))


def test_order_chunks_and_threads_do_not_matter(problem, monkeypatch):
    queries, base, query_labels, base_labels = problem
    expected = metrics.summarize(*problem, n_threads=1)
    monkeypatch.setattr(_tally, "_ROWS_PER_CHUNK", 70)
    monkeypatch.setattr(_tally, "_COUNTS_PER_BLOCK", 120)
    order = np.argsort(base_labels)
    shuffled = np.asfortranarray(base[order])
    assert_same(metrics.summarize(queries, shuffled, query_labels, base_labels[order]), expected)
    pairs = sparse.csr_array(query_labels[:, None] == base_labels)
    assert_same(metrics.summarize_pairs(queries, base, pairs, n_threads=3), expected)


def test_leave_one_out_matches_removing_each_row(problem):
    base, labels = problem[1][:40] & 7, problem[3][:40] - 1
    each = [
        metrics.summarize(base[[i]], np.delete(base, i, 0), labels[[i]], np.delete(labels, i), 5)[
            :4
        ]
        for i in range(40)
    ]
    together = metrics.summarize(base, base, labels, labels, 5, leave_one_out=True)
    assert_allclose(together[:4], np.mean(each, axis=0))


def test_a_true_row_counts_once():
    assert metrics.recall_at_k(codes(0), codes(0, 1, 3), [[0, 0, 2]], k=1) == 0.5


def test_memory_does_not_grow_with_the_base():
    def peak(n):
        base, labels = np.zeros((n, 4), np.uint8), np.arange(n) % 10
        tracemalloc.start()
        metrics.mean_average_precision(base[:4], base, labels[:4], labels)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(600_000) < 1.1 * peak(100_000)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"query_codes": np.zeros((1, 1), np.int8)}, TypeError, "query_codes"),
        ({"query_codes": np.zeros((1, 2), np.uint8)}, ValueError, "query_codes"),
        ({"query_codes": codes(), "query_labels": []}, ValueError, "query_codes is empty"),
        ({"base_labels": [1]}, ValueError, "base_labels has 1 rows"),
        ({"base_labels": [1, np.nan]}, ValueError, "base_labels contains NaN"),
        ({"base_labels": ["1", "2"]}, TypeError, "never equal"),
        ({"base_labels": np.eye(2)}, ValueError, "both be classes"),
        ({"query_labels": [[1, 0]], "base_labels": [[1, 0], [2, 0]]}, ValueError, "only 0 and 1"),
        ({"query_labels": None}, ValueError, "query_labels must be"),
        ({"k": 0}, ValueError, "k"),
        ({"radius": -1}, ValueError, "radius"),
        ({"leave_one_out": True}, ValueError, "same codes"),
    ],
)
def test_bad_input_is_named(change, error, message):
    good = {"query_codes": codes(0), "base_codes": codes(0, 1)}
    with pytest.raises(error, match=message):
        metrics.summarize(**good | {"query_labels": [1], "base_labels": [1, 2]} | change)


@pytest.mark.parametrize("true_rows", [[[-1]], [[2]], [[0], [1]], [0], sparse.csr_array((1, 3))])
def test_bad_true_rows_are_named(true_rows):
    with pytest.raises(ValueError, match="true_rows"):
        metrics.recall_at_k(codes(0), codes(0, 1), true_rows, k=1)
