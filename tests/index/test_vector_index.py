import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import bitfold
from bitfold import ITQ, LSH, VectorIndex, hamming
from tests.index.oracle import assert_same, recall, true_distances

METRICS = ["euclidean", "cosine", "dot"]
X = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)


def fitted(rerank="euclidean", rows=X, n_bits=32, **options):
    return VectorIndex(LSH(n_bits, random_state=0), rerank).fit(rows, **options)


class OneCode(bitfold.Hasher):
    def learn(self, X, y, graph, rng):
        pass

    def project_rows(self, rows):
        return np.ones((rows.shape[0], self.n_bits))


@pytest.mark.parametrize("metric", METRICS)
@given(
    width=st.integers(2, 140),
    stored=st.sampled_from([np.uint8, np.int16, np.float16, np.float32, np.float64]),
    asked=st.sampled_from([np.uint8, np.float32, np.float64]),
    forms=st.tuples(*[st.sampled_from([np.asarray, np.asfortranarray, sparse.coo_array])] * 2),
)
def test_distances_are_true(simd_level, metric, width, stored, asked, forms):
    rng = np.random.default_rng(width)
    rows = (rng.random((40, width)) * 255 * (rng.random((40, width)) < 0.7)).astype(stored)
    queries = (rng.random((4, width)) * 255).astype(asked)
    rows[0] = queries[0] = 0
    rows_given = rows if stored == np.float16 else forms[0](rows)
    distances, ids = fitted(metric, rows_given).search(forms[1](queries), 40)
    expected = true_distances(queries, rows, metric)
    assert distances.dtype == np.float32 and (np.diff(distances) >= 0).all()
    assert (np.sort(ids) == np.arange(40)).all()
    assert_allclose(distances, np.take_along_axis(expected, ids, 1), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [1e-28, 1e25])
def test_units_do_not_matter(metric, scale):
    scaled = X * np.float32(scale)
    found, expected = fitted(metric, scaled).search(scaled[:9], 5), fitted(metric).search(X[:9], 5)
    assert_array_equal(found.ids, expected.ids)
    unit = scale if metric == "euclidean" else 1
    assert_allclose(found.distances / unit, expected.distances, atol=1e-5)


def test_a_large_offset_costs_no_precision():
    rows = X.astype(float) + 1e9
    distances, _ = fitted(rows=rows).search(rows[:5], 300)
    assert_allclose(distances, np.sort(cdist(rows[:5], rows)), rtol=1e-6)


def test_without_a_rerank_it_is_a_search_of_the_codes():
    index = fitted(None)
    codes = index.hasher.transform(X)
    assert_array_equal(index.encode(X), codes)
    assert_same(index.search(X[:9], 5), hamming.topk(codes[:9], codes, 5))
    assert_same(index.search_radius(X[:9], 6), hamming.radius(codes[:9], codes, 6))
    assert index.nbytes == codes.nbytes


def test_projection_ranks_by_the_unrounded_output():
    index = fitted("projection")
    projections = index.hasher.project(X)
    expected = np.sort(cdist(projections[:9], projections))[:, :5]
    assert_allclose(index.search(X[:9], 5, 300).distances, expected, rtol=1e-5)


def test_three_rows_give_three_hits():
    assert fitted(rows=X[:3]).search(X[:1], 5).ids.shape == (1, 3)


def test_equal_codes_are_reordered_with_their_distances():
    index = VectorIndex(OneCode(8), "euclidean").fit([[2.0], [1.0]])
    distances, ids = index.search([[0.0]], 2)
    assert (ids.tolist(), distances.tolist()) == ([[1, 0]], [[1, 2]])


@pytest.mark.parametrize("n_candidates", [1, 50, "auto"])
@pytest.mark.parametrize("metric", METRICS)
def test_the_newest_item_wins_a_tie_at_the_cut_off(metric, n_candidates):
    rows = np.vstack([np.tile([1.0, 0], (9999, 1)), [0, 1]])
    index = VectorIndex(OneCode(8), metric).fit(rows)
    assert index.search([[0, 1]], 1, n_candidates).ids.item() == 9999


def test_near_copies_with_one_code_are_all_measured():
    rng = np.random.default_rng(0)
    rows = np.vstack([X, X[0] + 1e-4 * rng.normal(size=(3000, 12))])
    assert_array_equal(fitted(rows=rows).search(rows[-20:], 1).ids.ravel(), np.arange(3280, 3300))


@pytest.mark.parametrize("ordered", [False, True])
def test_counted_candidates_are_exact_in_any_order_of_the_rows(simd_level, ordered):
    rows = np.random.default_rng(0).normal(size=(4000, 30))
    rows = rows[np.argsort(rows[:, 0])] * np.r_[9, np.ones(29)] if ordered else rows
    index, queries = fitted(rows=rows, n_bits=100), rows[::20]
    bits = hamming.pairwise(index.codes[::20], index.codes)
    expected = np.where(bits <= np.sort(bits)[:, [39]], cdist(queries, rows), np.inf).argsort()
    assert_array_equal(index.search(queries, 40, 40).ids, expected[:, :40])


def test_ties_are_capped():
    index = VectorIndex(OneCode(8), "euclidean").fit(np.arange(30_000)[:, None])
    assert index.search([[30_000]], 1, n_candidates=5).ids.item() == 10_004


@given(st.integers(1, 320), st.integers(1, 20))
def test_a_count_of_candidates_means_those_and_their_ties(n_candidates, k):
    index = fitted(n_bits=6)
    bits = hamming.pairwise(index.codes[:8], index.codes)
    cut_off = np.sort(bits)[:, [min(max(n_candidates, k), 300) - 1]]
    expected = np.where(bits <= cut_off, cdist(X[:8], X), np.inf).argsort()[:, :k]
    assert_array_equal(index.search(X[:8], k, n_candidates).ids, expected)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("recall", [0.8, 1])
def test_results_ignore_threads_and_batches(metric, recall):
    rows = np.random.default_rng(1).normal(size=(9000, 20)).astype(np.float32)
    alone, shared = (
        VectorIndex(rerank=metric, recall=recall, n_threads=n).fit(rows) for n in (1, 3)
    )
    whole = alone.search(rows[:150] + 0.5, 10)
    assert_same(shared.search(rows[:150] + 0.5, 10), whole)
    for query in range(0, 150, 7):
        assert_same(shared.search(rows[query] + 0.5, 10), [part[[query]] for part in whole])


@pytest.mark.parametrize("rerank", [None, *METRICS])
def test_fewer_hits_begin_more_where_the_search_is_exact(rerank):
    rows = np.random.default_rng(1).integers(0, 3, (3000, 8))  # with many ties
    index = fitted(rerank, rows)
    whole = index.search(rows[:150], 300, recall=1)
    for k in (1, 3, 40):
        assert_same(index.search(rows[:150], k, recall=1), [part[:, :k] for part in whole])


@pytest.mark.parametrize("rerank", [None, "projection", *METRICS])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_neighbors_with_string_ids_removal_and_a_filter(rerank, form):
    names = np.array([f"{i:03}" for i in range(300)])
    index = fitted(rerank, form(X), ids=names)
    index.remove(names[100:])
    found = index.neighbors(["007"], 5, allowed=names[1::2])
    assert_same(found, index.search(form(X[[7]]), 5, allowed=np.delete(names[1:100:2], 3)))
    assert index.neighbors([], 5).ids.shape == (0, 5)


def test_the_given_hasher_is_left_alone():
    hasher = ITQ(16, random_state=0)
    VectorIndex(hasher).fit(X)
    assert not hasattr(hasher, "n_bits_")
    index = VectorIndex(hasher.fit(X))
    codes = hasher.transform(X)
    hasher.fit(X[:20])
    index.add(X)
    assert_array_equal(index.codes, codes)
    assert list(index.fit(X[:3])) == [0, 1, 2]


def test_rows_are_copied_unless_they_are_mapped(tmp_path):
    rows = X.copy()
    index = fitted(rows=rows)
    rows[:] = 0
    assert_array_equal(index.get([5]), X[[5]])
    np.save(tmp_path / "rows.npy", X)
    index = fitted(rows=np.load(tmp_path / "rows.npy", mmap_mode="r"))
    index.add(X[:2] + 1)
    index.remove(np.arange(10, 290))
    assert index._store.items.kept["vectors"].n_mapped == 300
    assert_array_equal(index.get([301, 5]), [X[1] + 1, X[5]])
    assert index.search([X[1] + 1, X[5]], 1).ids.tolist() == [[301], [5]]


def test_later_rows_may_have_another_form():
    index = fitted(rows=np.eye(3, dtype=np.uint8))
    index.add([[-0.5, 300, 0]])
    index.add(sparse.csr_array([[0, 0, 7]]))
    assert index.get([0, 3, 4]).tolist() == [[1, 0, 0], [-0.5, 300, 0], [0, 0, 7]]


def test_merging_encodes_again_if_the_hashers_differ():
    index = fitted("cosine", X[:100])
    index.merge(fitted("dot", X[100:], n_bits=8, ids=np.arange(100, 300)))
    assert_array_equal(index.codes, index.encode(X))
    with pytest.raises(ValueError, match="no vectors to encode again"):
        fitted(None, X[:100]).merge(fitted(None, X[100:], ids=np.arange(100, 300)))


@pytest.mark.parametrize("rerank", [None, "cosine"])
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda i: i.add(X[:2] * np.nan), ValueError, "X contains NaN"),
        (lambda i: i.add(X[:2, :5]), ValueError, "X has 5 features"),
        (lambda i: i.add(X[:2], [500, 0]), ValueError, "already in"),
        (lambda i: i.add(X[:1], links=[[0]]), ValueError, "LSH takes none"),
        (lambda i: i.fit(X, ids=[1]), ValueError, "1 ids for 300 rows"),
        (lambda i: i.fit(X * np.nan), ValueError, "NaN"),
        (lambda i: i.search(X[None], 1), ValueError, "Q must be 2-D"),
        (lambda i: i.search(X * np.inf, 1), ValueError, "Q contains infinity"),
        (lambda i: i.search(X, 1, 0), ValueError, "n_candidates"),
        (lambda i: i.search(X, 1, "all"), ValueError, "n_candidates"),
        (lambda i: i.add(X[:1], [0], replace="no"), TypeError, "replace must be True or False"),
        (lambda i: i.merge(i, replace="no"), TypeError, "replace must be True or False"),
        (lambda i: i.search(X, 1, recall=0), ValueError, "recall must be above 0"),
        (lambda i: i.search(X, 1, recall=95), ValueError, "recall must be at most 1"),
        (lambda i: i.search(X[0] * np.nan, 1), ValueError, "Q contains NaN"),
        (lambda i: i.pairs(), ValueError, "give one of"),
        (lambda i: i.pairs(3, radius=1), ValueError, "max_distance and radius"),
        (lambda i: VectorIndex(LSH(), "l2"), ValueError, "rerank must be"),
        (lambda i: VectorIndex(LSH), TypeError, "hasher must be"),
        (lambda i: VectorIndex(LSH()).add(X), NotFittedError, "call fit"),
    ],
)
def test_bad_input_changes_nothing(rerank, call, error, message):
    index = fitted(rerank)
    before = index.search(X[:5], 400)
    with pytest.raises(error, match=message):
        call(index)
    assert_same(index.search(X[:5], 400), before)


def unequal(rows, rng):
    return rows * rng.lognormal(0, 0.7, (len(rows), 1)).astype(np.float32)


def assert_recall(rows, queries, metric, prefit=False):
    if metric != "euclidean" and rows.dtype != np.uint8:  # Images differ in length as they are.
        rng = np.random.default_rng(0)
        rows, queries = unequal(rows, rng), unequal(queries, rng)
    hasher = ITQ(256, random_state=0)
    index = VectorIndex(hasher.fit(rows) if prefit else hasher, metric)
    index.add(rows) if prefit else index.fit(rows)
    assert recall(index.search(queries, 10).ids, true_distances(queries, rows, metric)) >= 0.95


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("offset", [0, 3])
def test_recall_on_a_decaying_spectrum(metric, offset):
    rows = np.random.default_rng(0).normal(size=(6100, 64)) / np.arange(1, 65) ** 0.5 + offset / 8
    assert_recall(rows[100:], rows[:100], metric, prefit=offset > 0)


@pytest.mark.parametrize("metric", METRICS)
def test_recall_on_siftsmall(data_dir, metric):
    base, queries = (
        np.fromfile(data_dir / f"siftsmall_{part}.fvecs", np.float32).reshape(-1, 129)[:, 1:]
        for part in ("base", "query")
    )
    assert_recall(base, queries, metric)


@pytest.mark.parametrize("metric", ["euclidean", "dot"])
def test_recall_on_mnist(data_dir, metric):
    images = np.load(data_dir / "mnist.npz")["X"]
    assert_recall(images[:20_000], images[-100:], metric)


def test_a_merge_that_encodes_again_frees_no_removed_id():
    other, index = fitted(), VectorIndex(ITQ(8, random_state=0).fit(X), "euclidean")
    other.remove([len(X) - 1])
    index.merge(other)
    index.add(X[:1])
    assert index.ids[-1] == len(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_later_rows_are_never_rounded(form):
    X = np.random.default_rng(0).normal(size=(50, 4))
    index = bitfold.VectorIndex(bitfold.LSH(16, random_state=0), "euclidean")
    index.fit(form(X.astype(np.float32)))
    index.add(form(X[:3] + 1e9), ids=[100, 101, 102])
    distances, ids = index.search(X[:3] + 1e9, 1, n_candidates=53)
    assert (distances.tolist(), ids.tolist()) == ([[0]] * 3, [[100], [101], [102]])


def test_a_shared_large_column_costs_sparse_rows_no_precision():
    rows = np.where(np.abs(X) > 1, X, 0).astype(float)
    rows[:, 0] = 1.7e9
    index = fitted(rows=sparse.csr_array(rows))
    expected = np.sort(cdist(rows[:30], rows))[:, :10]
    for n_candidates in ("auto", 300):
        found = index.search(sparse.csr_array(rows[:30]), 10, n_candidates)
        assert_allclose(found.distances, expected, rtol=1e-6)


def test_a_count_of_candidates_keeps_long_rows_for_the_dot_product():
    rows = unequal(np.random.default_rng(0).normal(size=(3000, 20)), np.random.default_rng(1))
    found = fitted("dot", rows).search(rows[:50], 10, n_candidates=30).ids
    assert recall(found, true_distances(rows[:50], rows, "dot")) >= 0.95
