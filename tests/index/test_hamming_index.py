import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitfold import HammingIndex, hamming
from tests.index.oracle import assert_same, bit_distances, nearest, random_codes

ZERO = np.zeros((1, 1), np.uint8)


def small(codes=(0x70, 0x10, 0x30), ids=None, **options):
    index = HammingIndex(8, **options)
    index.add(np.array(codes, np.uint8)[:, None], ids)
    return index


@given(st.integers(1, 300), st.integers(0, 400), st.integers(1, 500), st.floats(0, 1))
def test_search_with_removal_and_a_filter(simd_level, n_bits, n, k, share):
    rng = np.random.default_rng(n)
    codes, queries = random_codes(rng, n, n_bits), random_codes(rng, 5, n_bits)
    ids = rng.permutation(10 * n)[:n] - n
    index = HammingIndex(n_bits)
    index.add(codes, ids)
    live, chosen = rng.random(n) > share / 2, rng.random(n) < share
    index.remove(ids[~live])
    distances = bit_distances(queries, codes)
    assert_same(index.search(queries, k), nearest(distances[:, live], ids[live], k))
    allowed = rng.permutation(np.concatenate([ids[chosen], ids[chosen][:3], [10**12]]))
    both = live & chosen
    assert_same(index.search(queries, k, allowed), nearest(distances[:, both], ids[both], k))


def test_hits_are_sorted_on_every_path():
    index = small()
    for distances, ids in (index.search(ZERO, 3), index.search(ZERO, 3, allowed=[2, 1, 0])):
        assert (distances.tolist(), ids.tolist()) == ([[1, 2, 3]], [[1, 2, 0]])
        assert (distances.dtype, ids.dtype) == (np.int32, np.int64)
    assert index.search_radius(ZERO, 8).ids.tolist() == [1, 2, 0]
    index.add(ZERO)
    assert index.neighbors(3, 3).ids.tolist() == [[1, 2, 0]]


@pytest.mark.parametrize("n_bits", [1, 7, 12, 24, 65, 513, 4096])
def test_opposite_codes_are_as_far_as_they_are_long(n_bits):
    index = HammingIndex(n_bits)
    index.add(hamming.pack(np.ones((1, n_bits), bool)))
    assert index.search(0 * index.codes, 1).distances.item() == n_bits


def test_bits_are_counted_and_not_bytes():
    index = HammingIndex(16)
    index.add([[15, 0], [1, 2]])
    assert index.search([[0, 0]], 2).distances.tolist() == [[2, 4]]


def test_radius_is_inclusive():
    assert small([1, 2, 4, 0]).search_radius(ZERO, 0).ids.tolist() == [3]


def test_empty_index_and_empty_queries():
    empty = HammingIndex(8)
    assert empty.search(ZERO, 3).ids.shape == (1, 0)
    assert empty.search(ZERO, 3, allowed=["a"]).ids.shape == (1, 0)
    assert empty.search_radius(ZERO, 3).offsets.tolist() == [0, 0]
    assert len(empty.pairs(1).left) == len(empty.groups(1).ids) == 0
    assert small().search(ZERO[:0], 2).ids.shape == (0, 2)
    assert small().search(ZERO, 2, allowed=[]).ids.shape == (1, 0)
    assert small().search_radius(ZERO, 8, allowed=[]).offsets.tolist() == [0, 0]


def test_an_item_is_not_its_own_neighbour_among_duplicates():
    index = small([5] * 5)
    assert index.neighbors([0, 2, 4], 2).ids.tolist() == [[1, 2], [0, 1], [0, 1]]
    assert index.neighbors([0], 10).ids.tolist() == [[1, 2, 3, 4]]
    assert index.neighbors([0], 10, allowed=[3, 4]).ids.tolist() == [[3, 4]]
    assert index.neighbors([0, 3], 10, allowed=[3, 4]).ids.tolist() == [[3], [4]]
    assert small([5]).neighbors(0, 1).ids.shape == (1, 0)


def test_jaccard():
    rng = np.random.default_rng(0)
    codes = random_codes(rng, 200, 166, 0.2)
    index = HammingIndex(166, metric="jaccard")
    index.add(codes, np.arange(200) * 3)
    index.remove(3)
    rest = np.delete(codes, 1, axis=0)
    shared = np.bitwise_count(codes[:4, None] & rest).sum(axis=2)
    expected = nearest(1 - shared / np.bitwise_count(codes[:4, None] | rest).sum(2), index.ids, 9)
    distances, ids = index.search(codes[:4], 9)
    np.testing.assert_allclose(distances, expected[0], atol=1e-6)
    assert ids.tolist() == expected[1].tolist()
    with pytest.raises(ValueError, match="takes min_similarity"):
        index.pairs(1)


def test_default_ids_are_never_reused():
    index = small()
    index.remove([0, 1, 2])
    index.add(ZERO)
    index.add(ZERO, [10])
    index.add(ZERO, [0])
    index.remove(10)
    index.add(ZERO)
    assert list(index) == [3, 0, 11]
    assert 11 in index and 10 not in index and "a" not in index


def test_ids_at_the_ends_of_int64():
    low, high = -(2**63), 2**63 - 1
    for ids in ([high, low], [high - 1, high], [low, low + 1]):
        index = small([1, 2], ids)
        assert index.get(ids).ravel().tolist() == [1, 2]
        assert [id for id in (low, -1, 0, high) if id in index] == sorted({low, high} & set(ids))
    with pytest.raises(ValueError, match="largest int64"):
        small([1], [high]).add(ZERO)


def test_replacing_moves_an_item_to_the_end():
    index = small([1, 1, 1])
    index.add([[1], [9]], [0, 7], replace=True)
    assert index.search([[1]], 9).ids.tolist() == [[1, 2, 0, 7]]


def test_string_ids_stay_as_typed():
    names = ["007", "7", "", "a\0", "naïve 😀"]
    index = small(range(5), names)
    assert index.get(names).ravel().tolist() == list(range(5))
    index.remove(["7", "", "007"])
    assert index.search(ZERO, 5).ids.tolist() == [["naïve 😀", "a\0"]]
    assert index.get("a\0").item() == 3
    with pytest.raises(ValueError, match="ids must be given"):
        index.add(ZERO)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda i: i.add([[1], [2]], [5, 5]), ValueError, "5 more than once"),
        (lambda i: i.add([[1], [2]], [5, 1]), ValueError, "1, which is already"),
        (lambda i: i.add([[1], [2]], [5]), ValueError, "1 ids for 2 rows"),
        (lambda i: i.add([[1]], [1.0]), TypeError, "ids must be all integers"),
        (lambda i: i.add([[1], [2]], [8, "a"]), TypeError, "int and str"),
        (lambda i: i.add([[1]], ["a"]), TypeError, "ids must hold integers"),
        (lambda i: i.add([[1]], np.array([2**63], np.uint64)), ValueError, "fit in int64"),
        (lambda i: i.add([[1]], [2**70]), ValueError, "fit in int64"),
        (lambda i: i.add([[1]], np.array([[9]])), ValueError, "1-D"),
        (lambda i: i.add([[1, 2]]), ValueError, "2 bytes a code"),
        (lambda i: i.add(np.zeros((1, 1), np.int8)), TypeError, "from_signed"),
        (lambda i: i.search(np.zeros((1, 1), np.int8), 1), TypeError, "from_signed"),
        (lambda i: i.search(ZERO, 0), ValueError, "k must be at least 1"),
        (lambda i: i.search(ZERO, 1, np.ones(3, bool)), TypeError, "allowed .* not booleans"),
        (lambda i: i.search(ZERO, 1, [True, False, True]), TypeError, "not booleans"),
        (lambda i: i.search_radius(ZERO, -1), ValueError, "max_distance"),
        (lambda i: i.remove([0, 9]), ValueError, "9, which is not in"),
        (lambda i: i.remove([0, 0]), ValueError, "more than once"),
        (lambda i: i.get([-1]), ValueError, "-1, which is not in"),
        (lambda i: i.neighbors([3], 1), ValueError, "3, which is not in"),
        (lambda i: i.merge(small()), ValueError, "other holds id"),
        (lambda i: i.merge(HammingIndex(7)), ValueError, "n_bits=7"),
        (lambda i: i.merge(ZERO), TypeError, "other must be"),
    ],
)
def test_bad_input_changes_nothing(call, error, message):
    index = small()
    with pytest.raises(error, match=message):
        call(index)
    index.add(ZERO)
    assert (list(index), index.codes.ravel().tolist()) == ([0, 1, 2, 3], [0x70, 0x10, 0x30, 0])


def test_spare_bits_are_refused():
    index = HammingIndex(12)
    for call in (index.add, lambda codes: index.search(codes, 1)):
        with pytest.raises(ValueError, match="beyond n_bits=12"):
            call([[0, 0x10], [0, 0x08]])


def test_the_index_shares_nothing_that_can_change():
    codes, ids = np.array([[1], [2]], np.uint8), np.array([4, 9])
    index = HammingIndex(8)
    index.add(codes, ids)
    codes[:], ids[:], index.get(4)[:], index.ids[:] = 0, 0, 0, 0
    assert not index.codes.flags.writeable
    for twin in (copy.copy(index), copy.deepcopy(index), pickle.loads(pickle.dumps(index))):
        twin.add([[7]])
        twin.remove(4)
        assert (list(twin), twin.codes.ravel().tolist()) == ([9, 10], [2, 7])
    assert (list(index), index.codes.ravel().tolist()) == ([4, 9], [1, 2])


def test_growth_seldom_moves_the_codes_and_default_ids_are_free():
    batch = random_codes(np.random.default_rng(0), 10_000, 64)
    index, versions = HammingIndex(64), []
    for _ in range(300):
        index.add(batch)
        versions.append(index.codes)
    assert len({codes.ctypes.data for codes in versions}) < 10
    assert index.nbytes == 300 * batch.nbytes
    assert (index.codes.reshape(300, -1, 8) == batch).all()


def test_replacing_for_ever_takes_bounded_memory():
    index = small(range(100))
    for step in range(3000):
        index.add(ZERO, [step % 100], replace=True)
    assert len(index) == 100 and index.nbytes < 10_000


def test_searching_and_loading_do_not_import_scikit_learn(tmp_path):
    program = (
        "import sys, bitfold; index = bitfold.HammingIndex(8); index.add([[1]]);"
        "bitfold.save(index, sys.argv[1]); bitfold.load(sys.argv[1]).search([[0]], 1);"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "index"], check=True)
