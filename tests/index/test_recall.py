"""A search by true distance reaches its recall with no tuning."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import bitfold
from bitfold import ITQ, PropagationHash, VectorIndex
from tests.index import shapes
from tests.index.oracle import assert_same, recall, true_distances

METRICS = ["euclidean", "cosine", "dot"]
N_QUERIES = 150


def generated(shape, n, width, seed=0):
    rows = shape(np.random.default_rng(seed), n + N_QUERIES, width).astype(np.float32)
    return rows[:n], rows[n:]


def recall_of(index, rows, queries, k=10, among=None, **options):
    """`among` marks the rows that may be hits. The ids are the rows' numbers."""
    distances = true_distances(queries, rows, index.rerank)
    if among is not None:
        distances[:, ~among] = np.inf
    return recall(index.search(queries, k, **options).ids, distances)


def has_links(index):
    return any(len(part.structure.links) for part in index._store.items.built_parts.members)


@functools.cache
def walked():
    """An index large and hard enough to have links."""
    rows, queries = generated(shapes.decaying, 30_000, 48)
    index = VectorIndex().fit(rows)
    assert has_links(index)
    return index, rows, queries


@settings(max_examples=30)
@given(
    shape=st.sampled_from(shapes.SHAPES),
    metric=st.sampled_from(METRICS),
    n=st.sampled_from([1500, 9000, 17_000]),
    width=st.sampled_from([2, 3, 17, 64, 193]),
    k=st.sampled_from([1, 10, 35, 150]),
    wanted=st.sampled_from([0.8, 0.95, 0.99]),
    seed=st.integers(0, 99),
)
def test_any_shape(shape, metric, n, width, k, wanted, seed):
    rows, queries = generated(shape, n, width, seed)
    index = VectorIndex(rerank=metric, recall=wanted).fit(rows)
    assert recall_of(index, rows, queries, k) >= wanted
    if metric != "dot":
        own = rows[-N_QUERIES:][rows[-N_QUERIES:].any(axis=1)]
        assert not index.search(own, 1).distances.any()


@pytest.mark.parametrize("width", [449, 4096])
def test_wide_rows(simd_level, width):
    rows, queries = generated(shapes.topics, 1200, width)
    assert recall_of(VectorIndex().fit(rows), rows, queries[:20]) >= 0.95


def test_every_instruction_set_builds_and_finds_the_same():
    rows, queries = generated(shapes.long_tailed, 9000, 70)
    found = []
    for level in bitfold._core.simd_levels():
        bitfold._core.use_simd(level)
        found.append(VectorIndex(recall=0.7).fit(rows).search(queries, 10))
    for other in found[1:]:
        assert_same(other, found[0])


@settings(max_examples=10)
@given(
    shape=st.sampled_from(shapes.SHAPES),
    metric=st.sampled_from(METRICS),
    sizes=st.sampled_from([[1500], [9000, 2000, 30]]),
    width=st.sampled_from([3, 64, 193]),
    k=st.sampled_from([1, 40]),
    step=st.sampled_from([None, 2]),
)
def test_a_batch_finds_what_its_queries_find_alone(
    simd_level, shape, metric, sizes, width, k, step
):
    rows, queries = generated(shape, sum(sizes), width)
    queries[3] = 0
    queries = queries[:43]
    index = VectorIndex(rerank=metric, recall=0.6, n_threads=1)
    for some in np.split(rows, np.cumsum(sizes[:-1], dtype=int)):
        index.add(some)
    allowed = step and index.filter(np.arange(0, len(rows), step))
    together = index.search(queries, k, allowed=allowed)
    for query, ids in zip(queries, together.ids, strict=True):
        assert index.search(query[None], k, allowed=allowed).ids[0].tolist() == ids.tolist()
    if metric == "euclidean":
        options = {"radius": float(np.median(together.distances[:, -1])), "recall": 0.6}
        offsets, _, found = index.search_radius(queries, allowed=allowed, **options)
        for query, ids in zip(queries, np.split(found, offsets[1:-1]), strict=True):
            alone = index.search_radius(query[None], allowed=allowed, **options)
            assert alone.ids.tolist() == ids.tolist()


def test_a_batch_among_a_crowd_of_near_copies():
    rows, queries = generated(shapes.noise, 20_000, 16)
    rows[:12_000] = queries[0] + 1e-4 * rows[:12_000]
    found = VectorIndex(n_threads=1).fit(rows).search_radius(queries[:20], radius=0.01)
    assert found.offsets.tolist() == [0] + [12_000] * 20


@pytest.mark.parametrize(
    "change",
    [
        lambda Q, rng: Q * 0.1,
        lambda Q, rng: Q * 5,
        lambda Q, rng: Q + 1,
        lambda Q, rng: Q[:, ::-1],
        lambda Q, rng: rng.normal(size=Q.shape),
        lambda Q, rng: Q * 1e25,
    ],
)
def test_queries_unlike_the_rows(change):
    index, rows, queries = walked()
    assert recall_of(index, rows, change(queries, np.random.default_rng(1))) >= 0.95


def clusters_beside_a_bulk(size):
    """30,000 diffuse rows, then 10,000 in tight clusters; and queries that lean toward those."""
    rng = np.random.default_rng(1)

    def normal(n, decay):
        return (rng.normal(size=(n, 200)) * np.arange(1, 201) ** -decay).astype(np.float32)

    centres = normal(10_000 // size, 0.3)
    rows = np.vstack([normal(30_000, 0.5), centres.repeat(size, 0) + 0.05 * normal(10_000, 0.3)])
    return rows, 0.35 * centres[rng.integers(len(centres), size=300)] + normal(300, 0.5)


def test_tight_cells_are_scanned_though_wide_ones_have_nearer_centres():
    rows, queries = clusters_beside_a_bulk(1000)
    assert recall_of(VectorIndex(rerank="cosine").fit(rows), rows, queries) >= 0.95


def test_a_quick_build_never_links_and_keeps_the_recall(tmp_path):
    _, rows, queries = walked()
    bitfold.save(VectorIndex(quick_build=True).fit(rows[:20_000]), tmp_path / "index")
    index = bitfold.load(tmp_path / "index")
    index.add(rows[20_000:])
    assert index.quick_build and not has_links(index)
    assert recall_of(index, rows, queries) >= 0.95
    index.remove(np.arange(16_000))
    index.add(rows[:16_000])
    assert not has_links(index)


def test_links_lead_into_small_tight_clusters():
    rows, _ = clusters_beside_a_bulk(40)
    (part,) = VectorIndex().fit(rows)._store.items.built_parts.members
    cells = part.structure
    targets = cells.rows[cells.links[cells.rows < 30_000]]
    assert len(np.unique(targets[targets >= 30_000] // 40)) >= 0.95 * 250


@pytest.mark.parametrize("share", [0.001, 0.05, 0.3, 0.9])
@pytest.mark.parametrize("is_far", [False, True])
def test_filters(share, is_far):
    index, rows, queries = walked()
    scores = rows[:, 0] if is_far else np.random.default_rng(1).random(len(rows))
    among = scores <= np.quantile(scores, share)
    allowed = index.filter(np.flatnonzero(among))
    assert recall_of(index, rows, queries, among=among, allowed=allowed) >= 0.95


@pytest.mark.parametrize("shape", [shapes.blobs, shapes.curve, shapes.topics])
def test_a_filter_that_leaves_only_distant_cells(shape):
    rows, queries = generated(shape, 20_000, 24)
    among = rows[:, 0] < np.quantile(rows[:, 0], 0.3)
    among[::500] = True
    index = VectorIndex().fit(rows)
    assert recall_of(index, rows, queries, among=among, allowed=np.flatnonzero(among)) >= 0.95


@pytest.mark.parametrize("share", [0.12, 0.4])
@pytest.mark.parametrize("is_region", [False, True])
def test_removals_and_then_a_save_change_no_answer(tmp_path, share, is_region):
    index, rows, queries = walked()
    bitfold.save(index, tmp_path / "index")
    index = bitfold.load(tmp_path / "index")
    scores = rows[:, 0] if is_region else np.random.default_rng(1).random(len(rows))
    is_gone = scores <= np.quantile(scores, share)
    index.remove(np.flatnonzero(is_gone))
    queries = np.vstack([queries, rows[is_gone][:N_QUERIES]])
    assert recall_of(index, rows, queries[:N_QUERIES], among=~is_gone) >= 0.95
    assert recall_of(index, rows, queries[N_QUERIES:], among=~is_gone) >= 0.95
    bitfold.save(index, tmp_path / "index")
    loaded = bitfold.load(tmp_path / "index", mmap=True)
    for _ in range(2):
        for options in ({}, {"allowed": np.arange(0, 40_000, 3)}):
            expected = index.search(queries, 10, recall=0.6, **options)
            assert_same(loaded.search(queries, 10, recall=0.6, **options), expected)
        index.add(queries + 0.1)
        loaded.add(queries + 0.1)


@pytest.mark.parametrize("metric", METRICS)
def test_growth_from_one_row_with_drift(metric):
    rows, queries = generated(shapes.topics, 24_000, 32)
    drift = np.linspace(0, 30, len(rows), dtype=np.float32)[:, None]
    rows, queries = rows + drift, queries + drift[:: len(rows) // N_QUERIES]
    index = VectorIndex(rerank=metric)
    for batch in np.split(rows, [1, 2, 10, 300, 700, 9000, 18_000, 22_500, 23_500, 23_900]):
        index.add(batch)
    assert len(index._store.items.built_parts.members) > 2
    assert recall_of(index, rows, queries) >= 0.95


@pytest.mark.parametrize(
    "hasher",
    [
        lambda rows: ITQ(256, random_state=0).fit(rows[:2]),
        lambda rows: ITQ(256, random_state=0).fit(1000 * rows[:500]),
        lambda rows: PropagationHash(16, random_state=0).fit(rows[:300], np.arange(300) % 3),
    ],
)
def test_the_hasher_does_not_matter(hasher):
    rows, queries = generated(shapes.topics, 5000, 32)
    index = VectorIndex(hasher(rows), "cosine")
    index.add(rows)
    assert_same(
        index.search(queries, 10), VectorIndex(rerank="cosine").fit(rows).search(queries, 10)
    )


def test_projections_reach_the_recall():
    rows, queries = generated(shapes.topics, 10_000, 32)
    index = VectorIndex(ITQ(32, random_state=0), "projection").fit(rows)
    distances = true_distances(*map(index.hasher.project, (queries, rows)), "euclidean")
    assert recall(index.search(queries, 10).ids, distances) >= 0.95


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [shapes.copies, shapes.flags, shapes.outliers])
def test_a_recall_of_one_is_exact_alone_and_in_a_batch(metric, shape):
    rows, queries = generated(shape, 3000, 12)
    index = VectorIndex(rerank=metric, recall=1).fit(rows)
    index.remove(np.arange(100))
    assert recall_of(index, rows, queries, among=np.arange(3000) >= 100) == 1
    for search, asked in ((index.search, queries), (index.neighbors, np.arange(100, 250))):
        alone = [search(asked[[i]], 7) for i in range(len(asked))]
        assert_same(search(asked, 7), [np.vstack(part) for part in zip(*alone, strict=True)])


@pytest.mark.parametrize("metric", METRICS)
@given(
    n_words=st.sampled_from([0, 1, 3, 30]), k=st.sampled_from([1, 10, 400]), signed=st.booleans()
)
@settings(max_examples=12)
def test_sparse_rows_are_searched_exactly(metric, n_words, k, signed):
    rng = np.random.default_rng(n_words)

    def texts(n, size):
        words = rng.zipf(1.3, (n, size)) % 500
        weights = rng.normal(size=words.shape) if signed else rng.random(words.shape)
        return sparse.csr_array((weights.ravel(), words.ravel(), np.arange(n + 1) * size), (n, 500))

    rows, queries = sparse.vstack([texts(1500, 12), texts(5, 0)], "csr"), texts(20, n_words)
    index = VectorIndex(rerank=metric)
    for start, end in ((0, 1000), (1000, 1400), (1400, 1505)):
        index.add(rows[start:end])
    expected = np.sort(true_distances(queries, rows, metric))[:, :k]
    np.testing.assert_allclose(index.search(queries, k).distances, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(("name", "other"), [("news20_minilm", "dbpedia_minilm")])
def test_embeddings_and_queries_on_another_subject(data_dir, name, other):
    rows, strangers = (np.load(data_dir / f"{one}.npz")["X"] for one in (name, other))
    index = VectorIndex(rerank="cosine").fit(rows[300:])
    for queries in (rows[:300], strangers[:300]):
        assert recall_of(index, rows[300:], queries) >= 0.95


@pytest.mark.parametrize("metric", ["cosine", "dot"])
def test_noise_and_loose_thresholds_on_sentences(data_dir, metric):
    rows = np.load(data_dir / "sentences_minilm.npz")["X"][:40_300]
    index, noise = (
        VectorIndex(rerank=metric).fit(rows[300:]),
        np.random.default_rng(0).normal(size=(200, 384)),
    )
    for queries in (noise, -rows[:200], np.eye(200, 384)):
        assert recall_of(index, rows[300:], queries) >= 0.95
    distances = true_distances(rows[:300], rows[300:], "cosine")
    for least in (0.7, 0.5, 0.3):
        found = index.search_radius(rows[:300], min_similarity=least).ids
        assert len(found) >= 0.99 * np.sum(distances <= 1 - least)


@pytest.mark.parametrize(("metric", "scale"), [("dot", 1e-24), ("dot", 1e20), ("euclidean", 1e60)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_keep_their_order_where_distances_leave_float32(metric, scale, form):
    rows, queries = (part.astype(float) for part in generated(shapes.noise, 9000, 16))
    index, expected = (
        VectorIndex(rerank=metric).fit(form(scale * rows)),
        true_distances(queries, rows, metric),
    )
    assert recall(index.search(scale * queries, 10).ids, expected) >= 0.95
    assert recall(index.search(scale * queries, 10, recall=1).ids, expected) == 1
