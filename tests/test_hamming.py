from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bitfold import _core, hamming

widths = st.integers(1, 70) | st.sampled_from([4, 8, 16, 31, 32, 62, 63, 64, 96, 128, 129, 512])
sizes = st.integers(0, 70) | st.sampled_from([127, 128, 255, 256, 257, 1023, 1025, 2049, 4500])
seeds = st.integers(0, 2**32 - 1)


def plain_distances(a, b):
    return np.bitwise_count(a[:, None] ^ b[None]).sum(axis=2, dtype=np.int32)


def plain_topk(distances, k):
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def plain_radius(distances, max_distance):
    ordered, rows = plain_topk(distances, None)
    within = ordered <= max_distance
    return np.r_[0, within.sum(axis=1).cumsum()], ordered[within], rows[within]


def assert_same(result, expected):
    for ours, theirs in zip(result, expected, strict=True):
        assert_array_equal(ours, theirs)


def random_codes(seed, n_queries, n, width):
    """Uniform codes for an even seed; for an odd one, a few that repeat, so that ties abound."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 256, (n_queries + n, width), dtype=np.uint8)
    if seed % 2 and len(codes):
        codes = codes[rng.integers(0, min(5, len(codes)), len(codes))]
    return codes[:n_queries].copy(), codes[n_queries:].copy()


@given(seeds, st.integers(0, 11), sizes, widths, st.integers(1, 30) | st.integers(1, 5000))
@example(0, 1, 700, 8191, 3)
@example(0, 5, 300, 8191, 3)
def test_searches_match_numpy(simd_level, seed, n_queries, n, width, k):
    queries, codes = random_codes(seed, n_queries, n, width)
    distances = plain_distances(queries, codes)
    assert_array_equal(hamming.pairwise(queries, codes), distances)
    assert_same(hamming.topk(queries, codes, k), plain_topk(distances, k))
    max_distance = 4 * width - seed % 5 + 1
    assert_same(hamming.radius(queries, codes, max_distance), plain_radius(distances, max_distance))


@pytest.mark.parametrize("n_queries", [1, 5])
def test_every_width_and_stride(simd_level, n_queries):
    for width in range(1, 135):
        queries, wide = random_codes(0, n_queries, 150, width + 3)
        queries, codes = queries[:, :width], wide[:, :width]
        expected = plain_distances(queries, codes)
        assert_array_equal(hamming.pairwise(queries, codes), expected)
        assert_array_equal(hamming.pairwise(queries, codes.copy()), expected)
        rows = np.tile(np.arange(150), (n_queries, 1))
        assert_array_equal(hamming.distances_to(queries, codes, rows), expected)


@pytest.mark.parametrize("n_queries", [1, 2, 9, 300])
@pytest.mark.parametrize("seed", [0, 1])
def test_threads_change_nothing(seed, n_queries):
    queries, codes = random_codes(seed, n_queries, 2_000_000 // max(n_queries, 2), 8)
    distances = plain_distances(queries.view(np.uint64), codes.view(np.uint64)).astype(np.uint8)
    nearest, within = plain_topk(distances, 2000), plain_radius(distances, 20)
    for n_threads in (1, 2, 5):
        assert_same(hamming.topk(queries, codes, 2000, n_threads=n_threads), nearest)
        assert_same(hamming.radius(queries, codes, 20, n_threads=n_threads), within)
        assert_array_equal(hamming.pairwise(queries, codes, n_threads=n_threads), distances)


@given(seeds, st.integers(1, 6), sizes, widths, st.booleans(), st.booleans())
def test_chosen_rows_and_masks(simd_level, seed, n_queries, n, width, use_rows, use_mask):
    queries, codes = random_codes(seed, n_queries, n, width)
    rng = np.random.default_rng(seed)
    listed = rng.random(n) < (rng.random() if use_rows else 1)
    allowed = rng.random(-(-n // 64) * 64) < (rng.random() if use_mask else 1)
    rows = np.flatnonzero(listed) if use_rows else None
    mask = np.packbits(allowed, bitorder="little").view(np.uint64) if use_mask else None
    eligible = np.flatnonzero(listed & allowed[:n])
    distances = plain_distances(queries, codes[eligible])

    *rest, found = plain_topk(distances, 7)
    assert_same(_core.hamming.topk(queries, codes, 7, rows, mask, 1), (*rest, eligible[found]))
    *rest, found = plain_radius(distances, 4 * width)
    result = _core.hamming.radius(queries, codes, 4 * width, rows, mask, 10**9, 1)
    assert_same(result, (*rest, eligible[found]))


@given(seeds, st.integers(1, 5), sizes, st.sampled_from([1, 3, 21, 128]), st.integers(1, 20))
def test_jaccard_matches_fractions(simd_level, seed, n_queries, n, width, k):
    rng = np.random.default_rng(seed)
    bits = rng.random((n_queries + n, 8 * width)) < rng.random((n_queries + n, 1)) ** 2
    queries, codes = np.split(np.packbits(bits, axis=1), [n_queries])
    union = np.bitwise_count(queries[:, None] | codes[None]).sum(axis=2)
    distances, rows = plain_topk(plain_distances(queries, codes) / np.maximum(union, 1), k)
    result = _core.hamming.jaccard_topk(queries, codes, k, None, None, 1)
    assert_same(result, (distances.astype(np.float32), rows))


def test_jaccard_on_shards():
    queries, codes = random_codes(0, 2, 300_000, 32)
    alone = _core.hamming.jaccard_topk(queries, codes, 50, None, None, 1)
    assert_same(_core.hamming.jaccard_topk(queries, codes, 50, None, None, 3), alone)
    best = codes[alone[1][0, 0]]
    shared, either = (
        int(np.bitwise_count(v).sum()) for v in (best & queries[0], best | queries[0])
    )
    assert alone[0][0, 0] == np.float32(1 - Fraction(shared, either))


@pytest.mark.parametrize("n_queries", [1, 4])
def test_base_from_farthest_to_nearest(simd_level, n_queries):
    queries, codes = random_codes(0, 1, 20_000, 16)
    codes = codes[np.argsort(-plain_distances(queries, codes)[0])]
    queries = queries.repeat(n_queries, axis=0)
    assert_same(hamming.topk(queries, codes, 40), plain_topk(plain_distances(queries, codes), 40))


@pytest.mark.parametrize("n_bits", [1, 7, 12, 24, 65, 248, 255, 256, 513, 4096, 65528])
@pytest.mark.parametrize("n", [1, 70])
def test_opposite_codes_are_their_length_apart(simd_level, n_bits, n):
    ones, zeros = hamming.pack(np.ones((n, n_bits))), hamming.pack(np.zeros((n, n_bits)))
    assert_array_equal(hamming.topk(ones, zeros, n).distances, np.full((n, n), n_bits))
    assert hamming.radius(ones, zeros, n_bits - 1).rows.size == 0
    assert hamming.radius(ones, zeros, n_bits).rows.size == n * n


def test_small_examples():
    assert_same(hamming.topk([[0]], [[0x70], [0x10], [0x30]], 10**30), ([[1, 2, 3]], [[1, 2, 0]]))
    assert_array_equal(hamming.pairwise([[0, 0]], [[15, 0], [1, 2]]), [[4, 2]])
    assert_same(hamming.radius([[0]], [[1], [2], [4], [0]], 0), ([0, 1], [0], [3]))


def test_result_types():
    queries, codes = random_codes(0, 2, 5, 3)
    assert [a.dtype for a in hamming.topk(queries, codes, 2)] == [np.int32, np.int64]
    assert [a.dtype for a in hamming.radius(queries, codes, 9)] == [np.int64, np.int32, np.int64]


def test_any_memory_layout(tmp_path):
    queries, codes = random_codes(0, 6, 400, 12)
    np.save(tmp_path / "codes.npy", codes)
    layouts = [
        np.asfortranarray(codes),
        codes[::-1],
        codes[::3],
        codes[:, ::-1],
        np.broadcast_to(codes[:1], codes.shape),
        np.load(tmp_path / "codes.npy", mmap_mode="r"),
    ]
    for base in layouts:
        for asked in (queries[:1], queries[::-2]):
            assert_same(hamming.topk(asked, base, 9), plain_topk(plain_distances(asked, base), 9))


def test_distances_to_many_candidates():
    queries, codes = random_codes(0, 30, 2000, 8)
    rows = np.random.default_rng(0).integers(0, 2000, (30, 7001))
    expected = np.take_along_axis(plain_distances(queries, codes), rows, axis=1)
    assert_array_equal(hamming.distances_to(queries, codes, rows, n_threads=3), expected)
    assert hamming.distances_to(queries, codes, rows[:, :0]).shape == (30, 0)


CODES = np.zeros((3, 2), np.uint8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hamming.topk(CODES, CODES.view(np.int8), 1), TypeError, "codes.*from_signed"),
        (lambda: hamming.topk(CODES > 0, CODES, 1), TypeError, "queries.*pack"),
        (lambda: hamming.topk(CODES, CODES.astype(int), 1), TypeError, "uint8"),
        (lambda: hamming.topk([[256, 0]], CODES, 1), ValueError, "queries.*0 to 255"),
        (lambda: hamming.topk([[1], [1, 2]], CODES, 1), ValueError, "queries.*equal length"),
        (lambda: hamming.topk(CODES[:, :1], CODES, 1), ValueError, "queries has 1 bytes"),
        (lambda: hamming.topk(CODES[0], CODES, 1), ValueError, "queries must be 2-D"),
        (lambda: hamming.topk(CODES[:, :0], CODES[:, :0], 1), ValueError, "1 to 8191 bytes"),
        (lambda: hamming.topk(CODES, CODES, 0), ValueError, "k must be at least 1"),
        (lambda: hamming.topk(CODES, CODES, 1.0), TypeError, "k must be an integer"),
        (lambda: hamming.topk(CODES, CODES, 1, n_threads=0), ValueError, "n_threads"),
        (lambda: hamming.radius(CODES, CODES, -1), ValueError, "max_distance"),
        (lambda: hamming.radius(CODES, CODES, 0, max_hits=8), ValueError, "more than 8 hits"),
        (lambda: hamming.distances_to(CODES, CODES, [[-1]] * 3), ValueError, "row -1"),
        (lambda: hamming.distances_to(CODES, CODES, [[3]] * 3), ValueError, "row 3"),
        (lambda: hamming.distances_to(CODES, CODES, [[0]]), ValueError, "3 queries"),
        (lambda: hamming.distances_to(CODES, CODES, [[0.0]] * 3), TypeError, "integer"),
        (lambda: hamming.pack([[0.5, 1]]), ValueError, "bits must be"),
        (lambda: hamming.pack([[-1, 0, 1]]), ValueError, "bits must be"),
        (lambda: hamming.unpack(CODES, 17), ValueError, "3 are expected"),
        (lambda: hamming.from_signed(CODES), TypeError, "int8"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@given(seeds, st.integers(1, 70))
def test_converters(seed, n_bits):
    bits = np.random.default_rng(seed).integers(0, 2, (4, n_bits))
    codes = np.packbits(bits, axis=1)
    for form in (bits, bits > 0, 2.0 * bits - 1):
        assert_array_equal(hamming.pack(form), codes)
    assert_array_equal(hamming.unpack(codes, n_bits), bits)
    assert_array_equal(hamming.from_signed((codes.astype(int) - 128).astype(np.int8)), codes)
    lowest_first = np.packbits(bits, axis=1, bitorder="little")
    assert_array_equal(hamming.reverse_bit_order(codes), lowest_first)


@given(st.data(), st.sampled_from([1, 7, 12, 20, 32, 63, 64, 65, 128]))
def test_a_hash_is_the_same_code_in_every_form(data, n_bits):
    values = data.draw(st.lists(st.integers(0, 2**n_bits - 1), min_size=1, max_size=5))
    codes = np.packbits([list(map(int, f"{value:0{n_bits}b}")) for value in values], axis=1)
    signed = [value - (value >> (n_bits - 1) << n_bits) for value in values]
    forms = [values, signed]
    if n_bits <= 64:
        forms += [np.array(values, np.uint64), np.array(values, ">u8"), np.array(signed, np.int64)]
    for form in forms:
        np.testing.assert_array_equal(hamming.from_integers(form, n_bits), codes)
    np.testing.assert_array_equal(hamming.from_hex(hamming.to_hex(codes)), codes)
    if n_bits % 4 == 0:
        for spelling in ("{:0{}x}", "{:0{}X}", "0x{:0{}x}\n"):
            strings = np.array([spelling.format(value, n_bits // 4) for value in values])
            np.testing.assert_array_equal(hamming.from_hex(strings), codes)


def test_one_code_is_one_row():
    for codes in (hamming.pack([1, 0, 1]), hamming.from_hex("a0"), hamming.from_integers(5, 3)):
        assert codes.tolist() == [[160]]


@pytest.mark.parametrize(
    ("convert", "values", "error", "message"),
    [
        (hamming.from_hex, ["ff", "f"], ValueError, r"strings\[1\] has 1 digits"),
        (hamming.from_hex, ["ff00", "f  f"], ValueError, r"strings\[1\] is not hex"),
        (hamming.from_hex, ["ff", np.nan], TypeError, r"strings\[1\] must be a str"),
        (hamming.from_hex, [], ValueError, "empty"),
        (hamming.from_hex, [""], ValueError, "bytes a code"),
        (hamming.from_integers, [2**64], ValueError, "does not fit in 64 bits"),
        (hamming.from_integers, [-(2**63) - 1], ValueError, "does not fit"),
        (hamming.from_integers, np.array([2.0**60]), TypeError, "integers, got float64"),
        (hamming.from_integers, [True], TypeError, "integers, got bool"),
        (hamming.from_integers, [[1]], ValueError, "1-D"),
    ],
)
def test_what_is_no_hash_is_refused(convert, values, error, message):
    with pytest.raises(error, match=message):
        convert(values)
