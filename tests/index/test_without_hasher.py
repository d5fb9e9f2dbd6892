"""An index of vectors alone: its life from empty, its types, and its filters."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import bitfold
from bitfold import LSH, HammingIndex, VectorIndex
from tests.index.oracle import assert_same

X = np.random.default_rng(0).normal(size=(2000, 64)).astype(np.float32)


def test_it_starts_empty_and_takes_one_row(tmp_path):
    index = VectorIndex()
    assert (index.hasher, index.rerank, len(index)) == (None, "euclidean", 0)
    bitfold.save(index, tmp_path / "empty")
    index = bitfold.load(tmp_path / "empty")
    assert index.search(X[:2], 5).ids.shape == (2, 0)
    index.add(X[0], "only")
    assert index.search(X[1].tolist(), 5).ids.tolist() == [["only"]]
    assert index.neighbors(["only"], 5).ids.shape == (1, 0)
    assert list(index.fit(X[:2, :3])) == [0, 1] and index.n_features == 3


def test_a_failed_first_add_fixes_nothing():
    index = VectorIndex()
    for rows, message in ((X[:2] * np.nan, "NaN"), (X[:2] * np.float64(1e200), "the limit is")):
        with pytest.raises(ValueError, match=message):
            index.add(rows)
    index.add(X[:2, :5], ["a", "b"])
    assert index.n_features == 5


def test_merging_with_and_without_a_hasher():
    index = VectorIndex(rerank="cosine")
    index.merge(VectorIndex())
    index.merge(VectorIndex(LSH(8), "dot").fit(X[:900]))
    index.merge(VectorIndex(rerank="cosine").fit(X[900:], ids=np.arange(900, 2000)))
    assert_array_equal(index.get(index.ids), X)
    hashed = VectorIndex(LSH(8, random_state=0).fit(X))
    hashed.merge(index)
    assert_array_equal(hashed.codes, hashed.hasher.transform(X))


@pytest.mark.parametrize(
    "call",
    [
        lambda index: index.codes,
        lambda index: index.n_bits,
        lambda index: index.encode(X),
        lambda index: index.search_radius(X, 3),
        lambda index: index.search(X, 3, 100),
        lambda index: index.search(X[:1], 3, links=[[0]]),
        lambda index: index.add(X[:1], links=[[0]]),
        lambda index: index.fit(X[:3], graph=np.eye(3)),
        lambda index: VectorIndex(rerank="projection"),
        lambda index: VectorIndex(rerank="blend"),
    ],
)
def test_what_needs_codes_or_learning_is_refused(call):
    with pytest.raises(ValueError, match="hasher"):
        call(VectorIndex().fit(X[:9]))


def test_columns_keep_their_order(tmp_path):
    pandas, pyarrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    frame = pandas.DataFrame(X[:9, :3], columns=["a", "b", "c"])
    for index in (VectorIndex().fit(frame), VectorIndex(LSH(8), "cosine").fit(frame)):
        bitfold.save(index, tmp_path / "index")
        index = bitfold.load(tmp_path / "index")
        assert index.search(frame.iloc[3], 1).ids.item() == 3
        with pytest.raises(ValueError, match="column 'c' where"):
            index.search(frame.iloc[3, ::-1], 1)
        for form in (pandas.DataFrame, pyarrow.table):
            assert index.search(form(frame), 1).ids.ravel().tolist() == list(range(9))
            with pytest.raises(ValueError, match="column 'c' where"):
                index.search(form(frame[["c", "b", "a"]]), 1)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16, np.float32, np.float64])
def test_vectors_are_kept_at_their_own_size(simd_level, tmp_path, dtype):
    rows = (X[:200] * 20 + 100 * (dtype == np.uint8)).astype(dtype)
    rows[0, :4] = [0, 6e-8, 3e-5, 127]
    bitfold.save(VectorIndex().fit(rows), tmp_path / "index")
    index = bitfold.load(tmp_path / "index", mmap=True)
    assert index.nbytes == rows.nbytes
    assert_array_equal(index.get(index.ids), rows)
    wide = VectorIndex(dtype=np.float64).fit(rows)
    np.testing.assert_allclose(index.search(rows, 5)[0], wide.search(rows, 5)[0], rtol=1e-6)


@pytest.mark.parametrize("mmap", [False, True])
def test_types_widen_and_never_round(tmp_path, mmap):
    batches = [np.int8([[-5]]), np.uint8([[200]]), np.float16([[0.1]]), [[70_000]], [[0.1]]]
    index = VectorIndex()
    for count, batch in enumerate(batches, 1):
        index.add(batch)
        assert_array_equal(index.get(index.ids), np.vstack(batches[:count]))
        bitfold.save(index, tmp_path / "index")
        index = bitfold.load(tmp_path / "index", mmap)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_given_type_rounds_or_refuses(form):
    index = pickle.loads(pickle.dumps(VectorIndex(dtype="float16").fit(form(X[:9]))))
    index.add(form(X[9:20].astype(float)))
    assert_array_equal(sparse.csr_array(index.get(index.ids)).toarray(), X[:20].astype(np.float16))
    for dtype, value in (("float16", 1e6), ("int8", 0.5), ("int8", 128), ("uint8", -1)):
        index = VectorIndex(dtype=dtype).fit(form(np.eye(2)))
        with pytest.raises(ValueError, match=f"does not fit dtype='{dtype}'"):
            index.add(form([[1, value]]))
        assert len(index) == 2
    with pytest.raises(ValueError, match="dtype must be"):
        VectorIndex(dtype="int64")


def test_the_structure_takes_under_320_bytes_a_row_of_384():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(20_000, 20)) @ rng.normal(size=(20, 384))).astype(np.float32)
    assert 256 < (VectorIndex().fit(rows).nbytes - rows.nbytes) / len(rows) < 320


@pytest.mark.parametrize("name", [int, str])
@pytest.mark.parametrize("kind", ["codes", "vectors"])
def test_a_filter_stands_for_its_ids_through_every_change(name, kind):
    index, rows = (
        (HammingIndex(64), np.packbits(X > 0, 1)) if kind == "codes" else (VectorIndex(), X)
    )
    names = [name(i) for i in range(2000)]
    wanted = np.array(names[::3])
    only = index.filter(wanted)
    wanted[:] = wanted[0]
    for change in (
        lambda: index.add(rows[:1500], names[:1500]),
        lambda: index.add(rows[1500:1510], names[1500:1510]),
        lambda: index.add(rows[1990:], names[:10], replace=True),
        lambda: index.remove(names[10:20]),
        lambda: index.remove(names[20:1200]),
        lambda: index.add(rows[1510:], names[1510:]),
    ):
        change()
        expected = index.search(rows[:30], 20, allowed=names[::3])
        assert_same(index.search(rows[:30], 20, allowed=only), expected)
    assert_same(index.search(rows[:30], 20, allowed=pickle.loads(pickle.dumps(only))), expected)


def run(code):
    subprocess.run([sys.executable, "-c", f"import sys, bitfold, numpy as np\n{code}"], check=True)


def test_it_needs_no_scikit_learn():
    search = "bitfold.VectorIndex().fit(np.eye(300)).search(np.ones(300), 1)"
    run(f"{search}; assert 'sklearn' not in sys.modules")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_under_a_limit_reserved_addresses_follow_the_data(limit):
    run(f"""
import resource
def size(): return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
codes, index = np.ones((1_750_000, 8), np.uint8), bitfold.HammingIndex(64)
resource.setrlimit(resource.{limit}, (size() + (4 << 30), resource.RLIM_INFINITY))
before = size()
index.add(codes)
assert size() - before < 3 * codes.nbytes
""")
