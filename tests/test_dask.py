import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import bitfold
from tests.storage import samples
from tests.storage.record import FIXTURES

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def random_codes(n, n_bytes, seed=0):
    return np.random.default_rng(seed).integers(256, size=(n, n_bytes), dtype=np.uint8)


def one_index(codes):
    index = bitfold.HammingIndex(8 * codes.shape[1])
    index.add(codes)
    return index


def assert_same(ours, expected):
    assert type(ours) is type(expected)
    for field, other in zip(ours, expected, strict=True):
        assert_array_equal(field, other, strict=True)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_fit_on_a_sample_and_encode(is_sparse):
    X = np.random.default_rng(0).normal(size=(300, 20))
    chunked = da.from_array(X, ((100, 0, 200), (20,) if is_sparse else (7, 13)))
    chunked = chunked.map_blocks(sp.csr_matrix) if is_sparse else chunked
    vectors, rows = bitfold.dask.sample(chunked, 50)
    assert_array_equal(vectors.toarray() if is_sparse else vectors, X[rows])
    assert len(set(rows)) == 50 and rows.min() < 100 < rows.max()

    hasher = bitfold.dask.fit(bitfold.ITQ(n_bits=12, random_state=0), chunked, n_rows=50)
    codes = bitfold.dask.encode(hasher, chunked)
    expected = bitfold.ITQ(n_bits=12, random_state=0).fit(vectors).transform(X)
    hasher.fit(-X)
    assert_array_equal(codes.compute(), expected, strict=True)


def test_labels_follow_the_sample_when_chunk_sizes_are_unknown():
    class Recorder:
        def fit(self, X, y):
            return X, y

    X = da.arange(100, chunks=30)[:, None]
    vectors, y = bitfold.dask.fit(Recorder(), X[X[:, 0] >= 40], np.arange(40, 100), n_rows=20)
    assert_array_equal(vectors[:, 0], y)


@settings(max_examples=8)
@given(
    sizes=st.lists(st.integers(0, 30), min_size=1, max_size=20).filter(sum),
    k=st.integers(1, 60),
    max_distance=st.integers(0, 8),
    allowed=st.none() | st.lists(st.integers(-2, 300)),
)
def test_results_equal_one_index_with_ties(client, sizes, k, max_distance, allowed):
    codes, queries = random_codes(sum(sizes), 1), random_codes(5, 1, seed=1)
    whole = one_index(codes)
    with bitfold.dask.ShardedIndex(da.from_array(codes, (tuple(sizes), 1)), client=client) as index:
        assert len(index) == len(codes)
        assert_same(index.search(queries, k, allowed), whole.search(queries, k, allowed))
        assert_same(
            index.search_radius(queries, max_distance, allowed),
            whole.search_radius(queries, max_distance, allowed),
        )


def test_bad_input(client):
    codes = da.from_array(random_codes(20, 2), (5, 2))
    with pytest.raises(TypeError, match="uint8"):
        bitfold.dask.ShardedIndex(codes.astype(float), client=client)
    with pytest.raises(TypeError, match="Dask array"):
        bitfold.dask.ShardedIndex(random_codes(20, 2), client=client)
    with pytest.raises(ValueError, match="fitted"):
        bitfold.dask.encode(bitfold.ITQ(), codes)
    with bitfold.dask.ShardedIndex(codes, client=client) as index:
        with pytest.raises(ValueError, match="queries"):
            index.search(random_codes(1, 3), 1)
        with pytest.raises(ValueError, match="max_hits"):
            index.search_radius(random_codes(1, 2), 16, max_hits=10)
    with pytest.raises(ValueError, match="closed"):
        index.search(random_codes(1, 2), 1)


@pytest.mark.parametrize("rerank", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_shards_of_vectors_equal_one_index(client, tmp_path, rerank, form):
    X = np.random.default_rng(0).integers(0, 3, (3000, 9)).astype(np.float32)
    chunks = da.from_array(X, ((1500, 0, 1, 1499), 9)).map_blocks(form)
    whole, queries = bitfold.VectorIndex(rerank=rerank, recall=1).fit(X), form(X[:9] + 1)
    built = bitfold.dask.ShardedIndex(chunks, rerank=rerank, recall=1, client=client)
    built.save(tmp_path / "shards")
    for index in (built, bitfold.dask.ShardedIndex.load(tmp_path / "shards", client=client)):
        assert len(index) == len(X)
        for allowed in (None, whole.filter(np.arange(0, 3000, 2))):
            assert_same(
                index.search(queries, 9, allowed), whole.search(queries, 9, allowed=allowed)
            )
        assert_same(index.search_radius(queries, radius=2), whole.search_radius(queries, radius=2))
        found, expected = index.search(X[5], 50, recall=0.95), whole.search(X[5], 50)
        assert np.mean(found.distances <= expected.distances.max()) >= 0.95


def test_a_save_replaces_its_own_files_and_only_when_whole(client, tmp_path):
    def sharded(n):
        return bitfold.dask.ShardedIndex(da.from_array(random_codes(n, 2), (10, 2)), client=client)

    def full_disk(*_):
        raise OSError("no space")

    (tmp_path / "notes.bitfold").write_text("mine")
    sharded(50).save(tmp_path)
    sharded(20).save(tmp_path)
    before = sorted(tmp_path.iterdir())
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(bitfold.dask._sharded, "_save_shard", full_disk)
        sharded(30).save(tmp_path)
    index = bitfold.dask.ShardedIndex.load(tmp_path, client=client)
    index.save(tmp_path)
    assert sorted(tmp_path.iterdir()) == before and (len(before), len(index)) == (4, 20)
    codes = random_codes(20, 2)
    assert_same(index.search(codes, 3), one_index(codes).search(codes, 3))


def test_the_shards_of_every_format_version_open(client):
    folders = sorted(FIXTURES.glob("*/shards"))
    expected = bitfold.VectorIndex(rerank="cosine").fit(samples.X).search(samples.X[:9], 3)
    assert folders
    for folder in folders:
        found = bitfold.dask.ShardedIndex.load(folder, client=client).search(samples.X[:9], 3)
        np.testing.assert_array_equal(found.ids, expected.ids)
        np.testing.assert_allclose(found.distances, expected.distances, atol=1e-6)


def test_only_queries_and_hits_travel(client):
    def bytes_received():
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        return sum(transfer["total"] for log in logs.values() for transfer in log)

    codes = da.random.default_rng(0).integers(
        256, size=(1_000_000, 8), chunks=(250_000, 8), dtype="u1"
    )
    with bitfold.dask.ShardedIndex(codes, client=client) as index:
        before = bytes_received()
        for seed in range(3):
            index.search(random_codes(10, 8, seed), 10)
        assert 0 < bytes_received() - before < 100_000


@pytest.mark.parametrize(
    ("method", "rerank"), [("search", None), ("search_radius", None), ("search", "euclidean")]
)
def test_a_worker_that_dies_during_a_search_costs_no_hit(client, tmp_path, method, rerank):
    def stall_searches():
        def stall(*args, **kwargs):
            (tmp_path / "searching").touch()
            time.sleep(60)

        setattr(bitfold.VectorIndex if rerank else bitfold.HammingIndex, method, stall)
        return os.getpid()

    client.wait_for_workers(2)
    codes, queries = random_codes(4000, 2), random_codes(20, 2, seed=1)
    index = bitfold.dask.ShardedIndex(da.from_array(codes, (500, 2)), rerank=rerank, client=client)
    whole = bitfold.VectorIndex().fit(codes) if rerank else one_index(codes)
    victim = client.who_has(index._shards)[index._shards[0].key][0]
    pid = client.run(stall_searches, workers=[victim])[victim]
    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(getattr(index, method), queries, 3)
        while not (tmp_path / "searching").exists() and not search.done():
            time.sleep(0.01)
        assert not search.done()
        os.kill(pid, signal.SIGKILL)
        assert_same(search.result(60), getattr(whole, method)(queries, 3))


def test_the_manual_starts_a_cluster(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "scale.md").read_text("utf-8")
    (tmp_path / "example.py").write_text(page.split("```py\n")[1].split("```")[0])
    out = subprocess.check_output([sys.executable, tmp_path / "example.py"], text=True)
    assert [line.strip(" [").split()[0] for line in out.splitlines()] == ["0", "1", "2"]


class Recorder:
    def fit(self, X, y):
        return X.toarray() if sp.issparse(X) else X, y


def frame_of(X, classes):
    pandas, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pandas.DataFrame(X).add_prefix("x").assign(y=classes)
    return dd.from_pandas(frame, npartitions=3)


@pytest.mark.parametrize(
    "classes", [np.arange(90) % 4, np.array(["a", "bb", "c"] * 30, object)], ids=["int", "text"]
)
@pytest.mark.parametrize(
    "form",
    [
        lambda frame, classes: frame.y.values,
        lambda frame, classes: frame.y,
        lambda frame, classes: frame[["y"]],
        lambda frame, classes: frame.y.astype("category").values,
        lambda frame, classes: frame.y.compute()[::-1].set_axis(range(90))[::-1],
        lambda frame, classes: classes,
        lambda frame, classes: classes.tolist(),
        lambda frame, classes: da.from_array(classes, 7),
    ],
)
def test_labels_in_any_form_stay_with_their_rows(classes, form):
    frame = frame_of(np.arange(180.0).reshape(90, 2), classes)
    X, y = frame[["x0", "x1"]].values, form(frame, classes)
    vectors, labels = bitfold.dask.fit(Recorder(), X, y, n_rows=40)
    assert np.ravel(labels).tolist() == classes[vectors[:, 0].astype(int) // 2].tolist()
    assert len(labels) == 40 and bitfold.dask.fit(bitfold.HSD(8), X, y).n_bits_ == 8


def test_labels_of_unknown_length_are_counted():
    frame = frame_of(np.arange(180.0).reshape(90, 2), np.arange(90))
    with pytest.raises(ValueError, match="y has 80 rows, but X has 90"):
        bitfold.dask.fit(Recorder(), frame[["x0"]].values, frame[frame.y >= 10].y.values)


@pytest.mark.parametrize("form", ["coo_matrix", "coo_array", "csc_array", "lil_matrix", "COO"])
def test_sparse_chunks_of_any_format(form):
    convert = getattr(sp, form, None) or pytest.importorskip("sparse").COO.from_numpy
    X = np.random.default_rng(0).normal(size=(90, 6)).clip(0)
    chunked, y = (da.from_array(a, (30, 6)).map_blocks(convert) for a in (X, X > 0))
    vectors, labels = bitfold.dask.fit(Recorder(), chunked, y, n_rows=40)
    assert_array_equal(vectors, X[bitfold.dask.sample(chunked, 40)[1]])
    assert_array_equal(labels.toarray(), vectors > 0)
    hasher = bitfold.dask.fit(bitfold.ITQ(8), chunked)
    codes = bitfold.dask.encode(hasher, chunked).compute()
    assert_array_equal(codes, hasher.transform(sp.csr_array(X)))
