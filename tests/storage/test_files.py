import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import bitfold
from bitfold import storage
from tests.index.oracle import assert_same, random_codes
from tests.storage.samples import HASHERS, X, fitted_hasher


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved"


@pytest.fixture
def index():
    index = bitfold.HammingIndex(64)
    index.add(random_codes(np.random.default_rng(0), 20_000, 64))
    return index


@pytest.mark.parametrize("name", HASHERS)
def test_every_hasher_comes_back(name, path):
    hasher = fitted_hasher(name)
    bitfold.save(hasher, path)
    for twin in (bitfold.load(path), bitfold.load(path, True), pickle.loads(pickle.dumps(hasher))):
        assert type(twin) is type(hasher) and twin.get_params() == hasher.get_params()
        assert_array_equal(twin.project(X), hasher.project(X))
        assert_array_equal(
            twin.transform(sparse.csr_array(X)), hasher.transform(sparse.csr_array(X))
        )


@pytest.mark.parametrize("rerank", [None, "euclidean", "cosine", "dot", "projection"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_mapped_vector_index_changes_in_memory_and_saves_over_its_file(rerank, form, path):
    index = bitfold.VectorIndex(bitfold.LSH(20, random_state=0), rerank).fit(form(X[:40]))
    bitfold.save(index, path)
    mapped, before = bitfold.load(path, mmap=True), path.read_bytes()
    for either in (index, mapped):
        either.add(form(X[40:]))
        either.remove([3, 41])
    assert path.read_bytes() == before
    bitfold.save(mapped, path)
    for twin in (mapped, bitfold.load(path), bitfold.load(path, mmap=True, verify=True)):
        assert_same(twin.search(X, 7), index.search(X, 7))
        assert_same(twin.neighbors([50, 2], 7), index.neighbors([50, 2], 7))


def test_unfitted_and_empty_objects(path):
    def twin(obj):
        bitfold.save(obj, path)
        return bitfold.load(path, mmap=True)

    hasher = bitfold.LSH(np.int64(8), random_state=np.random.default_rng(0))
    assert twin(hasher).fit_transform(X).shape == (len(X), 1)
    assert len(twin(bitfold.VectorIndex(hasher, "dot")).fit(X)) == len(X)
    assert twin(bitfold.VectorIndex(hasher.fit(X), "dot")).search(X, 1).ids.shape == (len(X), 0)
    assert twin(bitfold.HammingIndex(3, "jaccard")).metric == "jaccard"


def test_the_transformer_and_feature_names(path):
    frame = pytest.importorskip("pandas").DataFrame(X).add_prefix("column ")
    transformer = bitfold.HashingNeighborsTransformer(hasher=bitfold.LSH(8)).fit(frame)
    bitfold.save(transformer, path)
    twin = bitfold.load(path)
    assert twin.feature_names_in_.tolist() == list(frame)
    assert (twin.transform(frame) != transformer.transform(frame)).nnz == 0


class OwnHasher(bitfold.Hasher):
    def learn(self, X, y, graph, rng):
        self.weights_ = np.asfortranarray(rng.normal(size=(X.shape[1], self.n_bits)).astype(">f4"))
        self.notes_ = (None, np.inf, [np.float32(2)], {"links": sparse.csr_array(np.eye(2))})

    def project_rows(self, rows):
        return rows @ self.weights_


def test_a_users_class_loads_only_if_trusted(path):
    hasher = OwnHasher(8).fit(X)
    bitfold.save(hasher, path)
    with pytest.raises(ValueError, match="trusted="):
        bitfold.load(path)
    twin = bitfold.load(path, trusted=[OwnHasher])
    assert_array_equal(twin.weights_, hasher.weights_)
    assert twin.notes_[:3] == hasher.notes_[:3] and twin.notes_[3]["links"].nnz == 2
    assert np.load(path)["weights_"].dtype.str == "<f4"


def test_what_cannot_be_saved_leaves_no_file(path):
    hasher = OwnHasher(8).fit(X)
    hasher.callback_ = print
    for obj, message in ((hasher, "cannot save callback_"), (X, "obj must be"), (path, "obj")):
        with pytest.raises(TypeError, match=message):
            bitfold.save(obj, path)
    assert not os.listdir(path.parent)


def test_other_tools_can_read_it(index, path):
    index.remove(5)
    bitfold.save(index, path, metadata={"source": "tëst"})
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        assert json.loads(archive.read("manifest.json"))["version"] == 2
    with np.load(path, allow_pickle=False) as arrays:
        assert_array_equal(arrays["codes"], index.codes)
        assert_array_equal(arrays["ids/values"], index.ids)
    assert storage.read_metadata(path) == {"source": "tëst"}
    for mmap in (False, True):  # Rows that straddle cache lines are searched half as fast.
        assert bitfold.load(path, mmap=mmap).codes.ctypes.data % 128 == 0


def test_equal_objects_give_equal_bytes(index, path):
    bitfold.save(index, path)
    first = path.read_bytes()
    bitfold.save(bitfold.load(path), path)
    assert path.read_bytes() == first


SAVE_TOO_MUCH = """
import resource, signal, sys
import bitfold
index = bitfold.load(sys.argv[1], mmap=True)
index.add(index.codes)
bitfold.save
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
bitfold.save(index, sys.argv[1])
"""


@pytest.mark.parametrize(("handler", "status"), [("SIG_IGN", 1), ("SIG_DFL", -signal.SIGXFSZ)])
def test_a_full_disk_or_a_killed_process_leaves_the_earlier_file(index, path, handler, status):
    bitfold.save(index, path)
    before = path.read_bytes()
    run = subprocess.run([sys.executable, "-c", SAVE_TOO_MUCH, path, handler], capture_output=True)
    assert run.returncode == status and path.read_bytes() == before
    if status == 1:
        assert b"File too large" in run.stderr and os.listdir(path.parent) == [path.name]


def test_saving_keeps_permissions_and_links(index, path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    bitfold.save(index, link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert len(bitfold.load(path)) == len(index)


def test_wrong_paths(index, path):
    with pytest.raises(FileNotFoundError, match="saved/index'"):
        bitfold.save(index, path / "index")
    with pytest.raises(ValueError, match="regular file"):
        bitfold.save(index, path.parent)
    with pytest.raises(FileNotFoundError):
        bitfold.load(path)
