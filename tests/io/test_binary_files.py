import io
import struct
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bitfold.io import TableOptions, read_dataset, read_graph, read_labels

X = np.array([[1, 0, 3], [0, 5, 0], [7, 0, 9], [0, 0, 0]])


def vecs(rows, dtype):
    return b"".join(struct.pack("<i", len(row)) + np.array(row, dtype).tobytes() for row in rows)


def bins(rows, dtype):
    return struct.pack("<II", *rows.shape) + rows.astype(dtype).tobytes()


def saved(save, *args, **kwargs):
    buffer = io.BytesIO()
    save(buffer, *args, **kwargs)
    return buffer.getvalue()


def csr_arrays(**changes):
    matrix = sp.csr_array(X)
    parts = {f"X_{name}": getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    return parts | changes


FILES = {
    "a.fvecs": vecs(X, "<f4"),
    "a.ivecs": vecs(X, "<i4"),
    "a.bvecs": vecs(X, "u1"),
    "a.fbin": bins(X, "<f4"),
    "a.f16bin": bins(X, "<f2"),
    "a.ibin": bins(X, "<i4"),
    "truth.ibin": bins(X, "<i4") + X.astype("<f4").tobytes(),
    "a.u8bin": bins(X, "u1"),
    "A.I8BIN": bins(X, "i1"),
    "a.npy": saved(np.save, X),
    "fortran.npy": saved(np.save, np.asfortranarray(X, ">f4")),
    "unnamed.npz": saved(np.savez, X),
    "dense.npz": saved(np.savez_compressed, X=X, y=[0, 1, 0, 1], edges=[[0, 1]], ids=list("abcd")),
    "parts.npz": saved(np.savez, **csr_arrays()),
    "csr.npz": saved(sp.save_npz, sp.csr_matrix(X)),
    "csc.npz": saved(sp.save_npz, sp.csc_array(X), compressed=False),
    "coo.npz": saved(sp.save_npz, sp.coo_array(X)),
    "sparse.mtx": saved(scipy.io.mmwrite, sp.coo_array(X)),
    "dense.mtx": saved(scipy.io.mmwrite, X),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        return path

    return write


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_vectors(write, name):
    read = read_dataset(write(name, FILES[name])).X
    assert_array_equal(read.toarray() if sp.issparse(read) else read, X)
    assert isinstance(read, np.memmap) == (not name.endswith((".npz", ".mtx")))


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_is_refused(write, name):
    for end in (0, 3, -3):
        with pytest.raises(ValueError, match=name):
            read_dataset(write(name, FILES[name][:end]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=25)
@given(edits=st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused(write, name, edits):
    content = bytearray(FILES[name])
    for place, byte in edits:
        content[place % len(content)] = byte
    try:
        assert read_dataset(write(name, content)).X.ndim == 2
    except ValueError as error:
        assert name in str(error)


def npy_promising(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header) + bytes(64)


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("X.npy", content)
    return buffer.getvalue()


MTX = b"%%MatrixMarket matrix coordinate real general\n"
REFUSED = [
    ("a.fbin", struct.pack("<II", 2**32 - 1, 2**32 - 1) + bytes(8), "promises"),
    ("a.fbin", bins(X, "<f4") + bytes(4), "promises"),
    ("a.fvecs", struct.pack("<i", 2**31 - 1) + bytes(8), "cut short"),
    ("a.fvecs", struct.pack("<i", -1), "row 0 claims -1"),
    ("a.fvecs", vecs([[1, 2], [3], [4, 5, 6]], "<f4"), "row 1 claims 1"),
    ("a.npy", npy_promising((10**12, 128)), "promises"),
    ("a.npy", npy_promising((-4, -4)), "promises"),
    ("a.npz", zipped(npy_promising((10**12, 128))), "promises"),
    ("a.npy", saved(np.save, np.array([[{}]])), "pickled"),
    ("a.npy", saved(np.save, np.zeros((2, 3, 4))), "2-D"),
    ("a.npy", saved(np.save, np.zeros((0, 3))), "no vectors"),
    ("a.npy", saved(np.save, X * 1j), "complex"),
    ("a.npz", saved(np.savez, a=X, b=X), "no array 'X'"),
    ("a.npz", saved(np.savez, X=X, y=[0, 1]), "labels has 2 rows, but 4 are needed"),
    ("a.npz", saved(np.savez, X=X, ids=[5, 6, 7, 5]), "row 3: id 5 is also on row 0"),
    ("a.npz", saved(np.savez, X=X, edges=[[0, 1], [2, -1]]), "edge 1: no row has the id -1"),
    ("a.npz", saved(np.savez, X=X, edges=[[0, 1]], weights=[-1]), "weights.0. is negative"),
    ("a.npz", saved(np.savez, **csr_arrays(X_indices=[0, 2, 9, 0, 2])), "malformed"),
    ("a.npz", saved(np.savez, **csr_arrays(X_indptr=[0, 9, 3, 5, 5])), "malformed"),
    ("a.mtx", MTX + b"3 3 999999999999\n1 1 1\n", "promises"),
    ("a.mtx", MTX + b"999999999999 3 1\n1 1 1\n", "promises"),
    ("a.mtx", MTX.replace(b"coordinate", b"array") + b"999999 999999\n1\n", "promises"),
    ("a.mtx", MTX + b"3 3 2\n1 1 1\0002 2 2\n", "line 3: .* is not part of a number"),
    ("a.mtx", MTX + b"3 3 1\n1 1 1,5", "line 3: ',' is not part of a number"),
    ("a.mtx", MTX.replace(b"general", b"symmetric") + b"3 2 1\n3 1 1\n", "square"),
    ("a.npz", saved(np.savez, X=X, ids=np.full(4, 2**31, "u4").view("U1")), "not Unicode"),
    ("a.npz", FILES["unnamed.npz"][:-6] + b"\xff\xff\0\0\0\0", "lies outside"),
    ("a.xlsx", b"", "must end in one of"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[r[2] for r in REFUSED])
def test_refusals_name_the_cause(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(write(name, content))


@pytest.mark.parametrize("ending", [b" ", b"\r", b"\r\n\r\n"])
def test_matrix_market_however_its_last_line_ends(write, ending):
    path = write("a.mtx", b"\xef\xbb\xbf" + MTX + b"1 2 1\r\n1 2 1.5" + ending)
    assert read_dataset(path).X.toarray().tolist() == [[0, 1.5]]


def test_an_npz_file_brings_labels_links_and_ids(write):
    content = saved(
        np.savez,
        X=X,
        y=["b", "a", "-1", "b"],
        ids=["007", "7", "x", "y"],
        edges=[[0, 1], [0, 1], [3, 2]],
        weights=[1, 2, 5],
    )
    data = read_dataset(write("a.npz", content))
    assert (data.y.tolist(), data.classes.tolist()) == ([1, 0, -1, 1], ["a", "b"])
    assert data.ids.tolist() == ["007", "7", "x", "y"]
    assert dict(data.graph.todok()) == {(0, 1): 3, (3, 2): 5}


def test_columns_cannot_be_chosen_in_an_array(write):
    with pytest.raises(ValueError, match="only CSV and Parquet"):
        read_dataset(write("a.npy", FILES["a.npy"]), TableOptions(id_column="1"))


def test_links_and_labels_from_arrays(write):
    ids, links = np.array([30, 10, 20]), sp.coo_array(([1], ([1], [0])), shape=(3, 3))
    for name, content in {
        "pairs.npy": saved(np.save, [[10, 30]]),
        "floats.npy": saved(np.save, [[10.0, 30.0]]),
        "matrix.npz": saved(sp.save_npz, links),
        "matrix.mtx": saved(scipy.io.mmwrite, links),
    }.items():
        assert_array_equal(read_graph(write(name, content), ids).toarray(), links.toarray())
    y, _ = read_labels(write("y.npy", saved(np.save, [2.0, -1.0, 5.0])), ids)
    assert y.tolist() == [0, -1, 1]


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
@pytest.mark.parametrize("dtype", [np.float32, bool])
def test_ann_benchmarks_layout(tmp_path, storage, dtype):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.create_dataset("train", data=X.astype(dtype), **storage)
        file["test"], file["neighbors"] = X[:1].astype(dtype), [[0, 2]]
        file.attrs["distance"] = "angular"
    data = read_dataset(tmp_path / "a.hdf5")
    assert_array_equal(data.X, X.astype(dtype))
    assert_array_equal(data.queries, X[:1].astype(dtype))
    assert (data.true_rows.tolist(), data.metric) == ([[0, 2]], "angular")


@pytest.mark.parametrize("chunks", [None, (100, 100)])
def test_hdf5_that_holds_less_than_its_shape(tmp_path, chunks):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("train", (10**10, 100), "f4", chunks=chunks)
    with pytest.raises(ValueError, match="promises"):
        read_dataset(tmp_path / "a.h5")


def test_hdf5_cannot_point_at_other_files(tmp_path):
    h5py = pytest.importorskip("h5py")
    (tmp_path / "other").write_bytes(bytes(16))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("train", (4, 4), "u1", external=[(str(tmp_path / "other"), 0, 16)])
    with pytest.raises(ValueError, match="stored in this file"):
        read_dataset(tmp_path / "a.h5")


def test_public_data(data_dir):
    cora = read_dataset(data_dir / "cora.npz")
    assert (cora.X.shape, cora.graph.nnz, len(cora.classes)) == ((2708, 1433), 5429, 7)
    base, queries, truth = (
        read_dataset(data_dir / f"siftsmall_{name}").X
        for name in ("base.fvecs", "query.fvecs", "groundtruth.ivecs")
    )
    assert ((base - queries[0]) ** 2).sum(axis=1).argmin() == truth[0, 0]
