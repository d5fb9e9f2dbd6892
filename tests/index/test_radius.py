import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bitfold import HammingIndex, _core, hamming
from tests.index.oracle import (
    assert_same,
    bit_distances,
    clustered_codes,
    near_pairs,
    random_codes,
    within,
)


def filled(codes, n_bits, **options):
    index = HammingIndex(n_bits, **options)
    index.add(codes)
    return index


def build_tables(index, queries, max_distance):
    for _ in range(100):
        index.search_radius(queries, max_distance)
        if index.nbytes > index.codes.nbytes:
            return
    pytest.fail("no tables were built")


@pytest.mark.parametrize(
    ("n_bits", "max_distance"),
    [(17, 0), (24, 1), (33, 2), (64, 0), (64, 3), (64, 5), (65, 4), (100, 6), (256, 17), (1023, 9)],
)
def test_tables_give_what_the_scan_does(simd_level, n_bits, max_distance):
    rng = np.random.default_rng(n_bits)
    codes = clustered_codes(rng, 21_000, n_bits, 8000, flips=(max_distance + 1) / 2, skew=1)
    codes[5000:5200] = codes[0]  # Its queries go back to the scan.
    queries, rows = codes[:200], np.arange(len(codes))
    distances = hamming.pairwise(queries, codes)
    index = filled(codes[:20_001], n_bits, n_threads=3)
    build_tables(index, codes[:2000], max_distance)

    def check(eligible, allowed=None):
        for radius in {0, max_distance, max_distance + 1}:
            for some in (slice(None), slice(1)):
                expected = within(distances[some][:, eligible], rows[eligible], radius)
                assert_same(index.search_radius(queries[some], radius, allowed), expected)

    check(rows <= 20_000)
    index.add(codes[20_001:])
    index.remove(rows[::7])
    check(rows % 7 > 0)
    check((rows % 7 > 0) & (rows % 5 == 0), rows[::5])
    check((rows % 7 > 0) & (rows % 2 == 0), rows[::2])


def test_tables_serve_a_reader_with_fewer_rows():
    codes = clustered_codes(np.random.default_rng(0), 20_000, 64, 8000, skew=1)
    tables = _core.multi_index.build_tables(codes, 64, 3, 1)
    found = tables.radius(codes[:50], codes[:15_001], 3, None, None, 10**9, 1)
    assert_same(found, within(bit_distances(codes[:50], codes[:15_001]), np.arange(15_001), 3))


def test_tables_are_not_built_when_they_cannot_pay():
    codes = random_codes(np.random.default_rng(0), 20_000, 64)
    index = filled(codes, 64)
    index.search_radius(codes[:3], 2)
    index.search_radius(codes[:5000], 16)
    assert index.nbytes == codes.nbytes
    assert _core.multi_index.build_tables(0 * codes, 64, 2, 1) is None


def test_tables_keep_to_max_hits():
    codes = random_codes(np.random.default_rng(0), 20_000, 64)
    index = filled(codes, 64)
    build_tables(index, codes, 2)
    assert len(index.search_radius(codes[:100], 2, max_hits=100).ids) == 100
    with pytest.raises(ValueError, match="more than 99 hits"):
        index.search_radius(codes[:100], 2, max_hits=99)


def assert_groups(groups, left, right, n):
    graph = sparse.coo_array((np.ones(len(left)), (left, right)), shape=(n, n))
    members = {}
    for row, label in enumerate(connected_components(graph, directed=False)[1].tolist()):
        members.setdefault(label, []).append(row)
    found = [some.tolist() for some in np.split(groups.ids, groups.offsets[1:])[:-1]]
    assert found == [rows for rows in members.values() if len(rows) > 1]


@settings(max_examples=25)
@given(st.integers(1, 130), st.integers(0, 600), st.integers(0, 12))
def test_pairs_and_groups_of_few_codes(simd_level, n_bits, n, max_distance):
    codes = clustered_codes(np.random.default_rng(n), n, n_bits, 50)
    index = filled(codes, n_bits)
    index.remove(np.arange(0, n, 5))
    expected = near_pairs(index.codes, index.ids, max_distance)
    assert_same(index.pairs(max_distance), expected)
    assert_groups(index.groups(max_distance), *expected[:2], n)


@pytest.mark.parametrize(
    ("n_bits", "max_distance"), [(20, 1), (64, 3), (64, 5), (90, 4), (256, 16)]
)
def test_pairs_and_groups_through_tables(n_bits, max_distance):
    rng = np.random.default_rng(n_bits)
    codes = clustered_codes(rng, 20_000, n_bits, 15_000, flips=max_distance / 2, skew=1)
    assert _core.multi_index.build_tables(codes, n_bits, max_distance, 1) is not None
    offsets, distances, right = hamming.radius(codes, codes, max_distance)
    left = np.repeat(np.arange(len(codes)), np.diff(offsets))
    order = np.lexsort((right, left, distances))
    order = order[left[order] < right[order]]
    for n_threads in (1, 3):
        index = filled(codes, n_bits, n_threads=n_threads)
        assert_same(index.pairs(max_distance), (left[order], right[order], distances[order]))
        assert_groups(index.groups(max_distance), left[order], right[order], len(codes))


def test_a_million_equal_codes_form_one_group_and_too_many_pairs():
    index = filled(np.zeros((1_000_000, 8), np.uint8), 64)
    with pytest.raises(ValueError, match=r"groups\(\)"):
        index.pairs(3)
    offsets, ids = index.groups(3)
    assert offsets.tolist() == [0, 1_000_000] and (ids == index.ids).all()


def test_a_radius_that_joins_everything():
    index = filled(random_codes(np.random.default_rng(0), 300_000, 64), 64)
    assert index.groups(10**30).offsets.tolist() == [0, 300_000]
    with pytest.raises(ValueError, match="max_pairs=1000 "):
        index.pairs(64, max_pairs=1000)


def test_max_pairs_is_inclusive():
    index = filled([[0], [0], [1]], 8)
    assert len(index.pairs(1, max_pairs=3).left) == 3
    with pytest.raises(ValueError, match="max_pairs"):
        index.pairs(1, max_pairs=2)
