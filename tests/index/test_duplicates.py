"""Thresholds, pairs, groups and duplicates, against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from bitfold import ITQ, HammingIndex, VectorIndex, load, save
from bitfold.index import _thresholds
from bitfold.search._pairs import PairSearch
from tests.index import shapes
from tests.index.oracle import (
    as_dict,
    as_lists,
    assert_same,
    bit_distances,
    clustered_codes,
    duplicates_where,
    groups_where,
    pairs_where,
    true_distances,
)


@pytest.fixture(params=["from pairs", "by peeling"])
def route(request, monkeypatch):
    monkeypatch.setattr(_thresholds, "_PAIRS_PER_ROW", 10**6 * (request.param == "from pairs"))


def with_near_copies(rng, n, width, shape=shapes.topics):
    rows = shape(rng, n, width)
    copied = rng.choice(n, n // 4, replace=False)
    noise = rng.normal(size=(len(copied), width)) * rng.random((len(copied), 1))
    rows[copied] = rows[rng.integers(n, size=len(copied))] + 0.45 * rows.std() * noise
    return rows.astype(np.float32)


def as_set(left, right):
    return set(zip(left.tolist(), right.tolist(), strict=True))


def assert_exact(index, queries, is_near, distances, **threshold):
    """Over the index's items. `queries` are its first 20, as a search takes them."""
    ids = index.ids
    left, right, found = index.pairs(**threshold)
    expected = pairs_where(is_near, distances, ids)
    assert as_set(left, right) == as_set(*expected[:2]) and len(left) == len(expected[0]) > 0
    assert_allclose(found, expected[2], rtol=1e-6, atol=1e-12)
    assert as_lists(index.groups(**threshold)) == groups_where(is_near, ids)
    duplicates, rows = (
        index.duplicates(**threshold),
        {id: row for row, id in enumerate(ids.tolist())},
    )
    assert list(as_dict(duplicates).items()) == list(duplicates_where(is_near, ids).items())
    between = [distances[rows[a], rows[b]] for a, b in as_dict(duplicates).items()]
    assert_allclose(duplicates.distances, between, rtol=1e-6, atol=1e-12)
    for hits, wanted in (
        (index.search_radius(queries, **threshold), is_near[:20]),
        (
            index.neighbors_radius(ids[:20], **threshold),
            is_near[:20] & ~np.eye(20, len(ids), dtype=bool),
        ),
    ):
        found = [sorted(some.tolist()) for some in np.split(hits.ids, hits.offsets[1:-1])]
        assert found == [sorted(ids[near].tolist()) for near in wanted]
    repeats = index.duplicates_of(queries, allowed=ids[20:], **threshold)
    least = np.where(is_near[:20, 20:], distances[:20, 20:], np.inf).min(axis=1)
    assert repeats.ids.tolist() == np.flatnonzero(least < np.inf).tolist()
    assert_allclose(repeats.distances, least[least < np.inf], rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("rerank", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("threshold", [{"min_similarity": 0.93}, {"radius": 7}])
def test_vectors_at_a_recall_of_one(route, rerank, form, threshold):
    rows = with_near_copies(np.random.default_rng(0), 1400, 24)
    rows[np.abs(rows) < 2] = 0
    rows[[55, 90]], rows[[60, 700]] = 0, rows[70]
    index = VectorIndex(rerank=rerank, recall=1).fit(form(rows), ids=[f"{i}" for i in range(1400)])
    index.remove([f"{i}" for i in range(50)])
    ((name, value),) = threshold.items()
    distances = true_distances(rows[50:], rows[50:], "euclidean" if name == "radius" else "cosine")
    is_near = distances <= (value if name == "radius" else 1 - value)
    assert_exact(index, form(rows[50:70]), is_near, distances, **threshold)


@pytest.mark.parametrize(
    ("n_bits", "max_distance"), [(64, 0), (64, 3), (77, 5), (256, 16), (20, 7)]
)
def test_bits(route, n_bits, max_distance):
    codes = clustered_codes(np.random.default_rng(0), 2000, n_bits, 300, flips=1 + max_distance / 2)
    index = HammingIndex(n_bits)
    index.add(codes, np.arange(2000) * 3)
    index.remove(np.arange(50) * 3)
    distances = bit_distances(codes[50:], codes[50:])
    assert_exact(
        index, codes[50:70], distances <= max_distance, distances, max_distance=max_distance
    )


@pytest.mark.parametrize("least", [0.6, 0.7, 1])
def test_jaccard(route, least):
    codes = clustered_codes(np.random.default_rng(0), 2200, 24, 400) & 0b01110111
    codes[[3, 9]] = 0
    index = HammingIndex(24, "jaccard")
    index.add(codes)
    bits = np.unpackbits(codes, axis=1).astype(int)
    shared = bits @ bits.T
    joined = bits.sum(axis=1) + bits.sum(axis=1)[:, None] - shared
    distances = (joined - shared) / np.maximum(joined, 1)
    is_near = 10 * shared >= round(10 * least) * joined
    assert_exact(index, codes[:20], is_near, distances, min_similarity=least)


@settings(max_examples=8)
@given(
    shape=st.sampled_from([shapes.topics, shapes.decaying, shapes.noise, shapes.blobs]),
    width=st.sampled_from([6, 40, 200]),
    rerank=st.sampled_from(["euclidean", "cosine"]),
    seed=st.integers(0, 99),
)
def test_the_default_finds_99_percent_and_nothing_false(shape, width, rerank, seed):
    rows = with_near_copies(np.random.default_rng(seed), 9000, width, shape)
    index = VectorIndex(rerank=rerank).fit(rows)
    nearest = index.neighbors(np.arange(300), 1, recall=1).distances
    limit = float(np.quantile(nearest, 0.3))
    threshold = {"radius": limit} if rerank == "euclidean" else {"min_similarity": 1 - limit}
    found, true = (as_set(*index.pairs(**threshold, recall=r)[:2]) for r in (None, 1))
    assert found <= true and len(found) >= 0.99 * len(true) > 0
    n_found, n_true = (
        len(index.neighbors_radius(index.ids, **threshold, recall=r).ids) for r in (None, 1)
    )
    assert n_true >= n_found >= 0.99 * n_true


@pytest.mark.parametrize("share", [0.02, 0.15])
def test_99_percent_where_a_few_rows_have_most_of_the_pairs(share):
    index = VectorIndex(rerank="cosine").fit(
        shapes.table(np.random.default_rng(1), 20_000, 48).astype(np.float32)
    )
    asked = index.ids[::3]
    limit = float(np.quantile(index.neighbors(asked, 1, recall=1).distances, share))
    n_found, n_true = (
        len(index.neighbors_radius(asked, min_similarity=1 - limit, recall=r).ids)
        for r in (None, 1)
    )
    assert n_found >= 0.99 * n_true > 0


@pytest.mark.parametrize("n_copies", [0, 600])
@pytest.mark.parametrize(("shape", "rerank"), [(shapes.noise, "cosine"), (shapes.decaying, None)])
def test_a_narrowed_search_finds_99_percent(monkeypatch, tmp_path, shape, rerank, n_copies):
    """A crowd has nearly all of the pairs, and must not hide the misses among the others."""
    rows = with_near_copies(np.random.default_rng(0), 25_000, 40, shape)
    rows[len(rows) - n_copies :] = rows[-1]
    index = VectorIndex(rerank=rerank, quick_build=True)
    index.add(rows[:-300])
    index.add(rows[-300:])
    index.remove(np.arange(0, 9000, 9))
    limit = float(np.quantile(index.neighbors(index.ids[:300], 1, recall=1).distances, 0.3))
    threshold = {"min_similarity": 1 - limit} if rerank else {"radius": limit}
    widths, keep = [], PairSearch._keep
    monkeypatch.setattr(PairSearch, "_keep", lambda *given: widths.append(given[2]) or keep(*given))
    found = index.pairs(**threshold)
    assert widths[-1] < 0.9
    true = as_set(*index.pairs(**threshold, recall=1)[:2])
    scattered = {pair for pair in true if pair[0] < len(rows) - n_copies}
    assert as_set(*found[:2]) <= true
    assert len(as_set(*found[:2]) & scattered) >= 0.99 * len(scattered) > 2000
    save(index, tmp_path / "index")
    loaded = load(tmp_path / "index")
    loaded.n_threads = 1
    assert_same(loaded.pairs(**threshold), found)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("recall", [None, 1])
@pytest.mark.parametrize("threshold", [{"min_similarity": 0.995}, {"radius": 0.1}])
def test_chains_lead_out_of_a_crowd_from_any_member(form, recall, threshold):
    """Rays of rows, 0.09 apart, start at the first row, which also has 1,500 near copies."""
    rng = np.random.default_rng(0)
    rays = np.eye(101)[1:, None] * 0.09 * np.arange(1, 4)[:, None]
    rays[::2, 1] *= 1.07  # This breaks the ray.
    crowd = np.vstack([1e-4 * rng.normal(size=(1500, 101)), *rays]) + np.eye(101)[0]
    rows = np.vstack([crowd, rng.normal(size=(300, 101))])
    ((name, value),) = threshold.items()
    metric = "euclidean" if name == "radius" else "cosine"
    is_near = true_distances(rows, rows, metric) <= (value if name == "radius" else 1 - value)
    index = VectorIndex(rerank=metric).fit(form(rows))
    groups = as_lists(index.groups(**threshold, recall=recall))
    assert groups == groups_where(is_near, index.ids) and len(groups) == 51


def test_copies_that_drift_straight_out_of_a_crowd():
    """They are too few for the trial to meet, and cross into other cells head on."""
    rng = np.random.default_rng(0)
    rows, ways = rng.normal(size=(20_000, 64)), rng.normal(size=(30, 1, 64))
    rows[:1500] = 1.5 * rows[0] + 1e-3 * rng.normal(size=(1500, 64))
    ways /= np.linalg.norm(ways, axis=2, keepdims=True)
    rows[-360:] = (rows[0] + 0.95 * ways * np.arange(1, 13)[:, None]).reshape(-1, 64)
    left, right, _ = VectorIndex(quick_build=True).fit(rows).pairs(radius=1)
    steps = {(row, row + 1) for row in range(19_640, 20_000) if (row - 19_640) % 12 < 11}
    assert steps <= as_set(left[left >= 1500], right[left >= 1500])


@settings(max_examples=12)
@given(
    shape=st.sampled_from(shapes.SHAPES),
    width=st.sampled_from([3, 40]),
    rerank=st.sampled_from(["euclidean", "cosine"]),
    seed=st.integers(0, 99),
)
def test_peeling_at_a_recall_of_one_agrees_with_the_pairs(shape, width, rerank, seed):
    index = VectorIndex(rerank=rerank, recall=1)
    index.add(shape(np.random.default_rng(seed), 3000, width))
    limit = 1.001 * float(np.median(index.neighbors(np.arange(100), 1).distances))
    threshold = {"radius": limit} if rerank == "euclidean" else {"min_similarity": 1 - limit}
    answers = []
    for most in (0, 10**6):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_thresholds, "_PAIRS_PER_ROW", most)
            answers.append((*index.groups(**threshold), *index.duplicates(**threshold)))
    assert_same(*answers)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_crowd_of_near_copies_is_no_obstacle(form):
    rng = np.random.default_rng(0)
    rows, templates = rng.normal(size=(30_000, 24)), rng.integers(3, size=20_000)
    rows[10_000:] = rows[templates] + 1e-3 * rng.normal(size=(20_000, 24))
    if form is sparse.csr_array:
        rows, templates = np.vstack([rows[:300], rows[-6000:]]), templates[-6000:]
    index = VectorIndex(rerank="cosine").fit(form(rows))
    with pytest.raises(ValueError, match="max_pairs=1000 pairs"):
        index.pairs(min_similarity=0.99, max_pairs=1000)
    assert index.duplicates(min_similarity=0.99).originals.tolist() == templates.tolist()
    assert (
        np.diff(index.groups(min_similarity=0.99).offsets).tolist()
        == (np.bincount(templates) + 1).tolist()
    )


def test_crowds_do_not_make_a_tight_threshold_scan_every_cell():
    rng = np.random.default_rng(0)
    rows = shapes.topics(rng, 12_000, 24)
    rows[3000:] = rows[rng.integers(4, size=9000)] + 1e-3 * rng.normal(size=(9000, 24))
    (part,) = VectorIndex(rerank="cosine").fit(rows)._store.items.built_parts.members
    effort = part.trial.for_threshold(0.99, 0.001, True)
    assert effort.n_seeds == 0 and effort.cell_margin < 0.75


def test_a_chain_drops_only_its_middle():
    index = VectorIndex().fit([[0.0], [1.0], [2.0]], ids=["a", "b", "c"])
    assert_same(index.duplicates(radius=1), [np.array(["b"]), np.array(["a"]), np.ones(1)])
    assert as_lists(index.groups(radius=1)) == [["a", "b", "c"]]


@pytest.mark.parametrize("n", [3, 2000])
@pytest.mark.parametrize("recall", [None, 1])
def test_equal_and_parallel_rows_meet_a_similarity_of_one(n, recall):
    rows = np.random.default_rng(0).normal(size=(n, 50)).astype(np.float32)
    index = VectorIndex().fit(np.vstack([rows, rows, 4 * rows]))
    assert len(index.pairs(min_similarity=1, recall=recall).left) == 3 * n
    assert len(index.pairs(radius=0, recall=recall).left) == n


def test_topics_are_not_duplicates_whatever_the_hasher():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20, 96))[rng.integers(20, size=2000)] + 0.4 * rng.normal(
        size=(2000, 96)
    )
    index = VectorIndex(ITQ(64, random_state=0), "cosine").fit(rows)
    assert len(index.pairs(3).left) > 1000 and not index.codes_keep_angles
    with pytest.warns(UserWarning, match="need not be duplicates"):
        index.duplicates(3)
    with pytest.raises(TypeError, match="min_similarity="):
        index.duplicates(0.95)
    assert (
        len(index.pairs(min_similarity=0.99).left) == index.share_within(min_similarity=0.99) == 0
    )


def test_the_share_shows_a_threshold_that_passes_everything():
    index = VectorIndex().fit(shapes.table(np.random.default_rng(0), 2000, 5))
    assert index.share_within(min_similarity=0.99) > 0.99 > 0.01 > index.share_within(radius=3)
    assert VectorIndex().fit(np.ones((50, 3))).share_within(min_similarity=0.99) == 0


def test_an_empty_index_has_no_duplicates():
    index = VectorIndex()
    assert not any(len(part) for part in (*index.pairs(radius=1), *index.duplicates(radius=1)))
    assert index.groups(min_similarity=0.9).offsets.tolist() == [0]
    assert index.search_radius([1, 2], radius=1).offsets.tolist() == [0, 0]
    assert index.share_within(radius=1) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: VectorIndex(ITQ(8)).fit(np.eye(9)).pairs(radius=1), "keeps no vectors"),
        (lambda: VectorIndex().pairs(3), "has no hasher"),
        (lambda: VectorIndex().pairs(min_similarity=95), "at most 1"),
        (lambda: VectorIndex().groups(radius=-1), "at least 0"),
        (lambda: HammingIndex().pairs(min_similarity=0.9), "takes max_distance"),
        (
            lambda: VectorIndex().fit(np.eye(9)).search_radius(np.eye(9), radius=2, max_hits=5),
            "radius",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
