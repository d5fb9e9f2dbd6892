"""Each file reader beside pandas or the format's own library, until the vectors are an array."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from bench.harness import Case, Contest
from bitfold import io

Write = Callable[[Path, Any], object]
Read = Callable[[Path], Any]


def names(n_rows: int) -> pd.Index:
    return pd.Index([f"item{row}" for row in range(n_rows)], name="id")


def columns(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X, names(len(X))).add_prefix("f")


def lists(X: Any) -> pd.DataFrame:
    return pd.DataFrame({"id": names(len(X)), "embedding": X.tolist()})


def write_hdf5(path: Path, X: Any) -> None:
    with h5py.File(path, "w") as file:
        file["train"] = X


def read_hdf5(path: Path) -> Any:
    with h5py.File(path) as file:
        return file["train"][()]


def write_shards(path: Path, X: Any) -> None:
    for number, shard in enumerate(np.array_split(X, 10)):
        np.save(str(path).replace("*", str(number)), shard)


def write_fvecs(path: Path, X: Any) -> None:
    np.column_stack([np.full(len(X), X.shape[1], np.int32), X.view(np.int32)]).tofile(path)


def read_fvecs(path: Path) -> Any:
    values = np.fromfile(path, np.int32)
    return values.reshape(-1, values[0] + 1)[:, 1:].view(np.float32)


def read_words(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep=" ", header=None, index_col=0, quoting=3)


# For each name of a file: how it is written, and the peer that reads it.
FORMATS: dict[str, tuple[Write, str, Read]] = {
    "bare.csv": (lambda p, X: columns(X).to_csv(p, index=False), "pandas", pd.read_csv),
    "ids.csv": (lambda p, X: columns(X).to_csv(p), "pandas", partial(pd.read_csv, index_col=0)),
    "padded.txt": (
        lambda p, X: np.savetxt(p, X, "%12.7f"),
        "pandas",
        partial(pd.read_csv, sep=r"\s+", header=None),
    ),
    "words.vec": (lambda p, X: columns(X).to_csv(p, sep=" ", header=False), "pandas", read_words),
    "columns.parquet": (lambda p, X: columns(X).to_parquet(p), "pandas", pd.read_parquet),
    "lists.parquet": (
        lambda p, X: lists(X).to_parquet(p),
        "pandas",
        lambda p: np.stack(pd.read_parquet(p).embedding),
    ),
    "columns.feather": (lambda p, X: columns(X).to_feather(p), "pandas", pd.read_feather),
    "lists.jsonl": (
        lambda p, X: lists(X).to_json(p, orient="records", lines=True),
        "pandas",
        lambda p: pd.read_json(p, lines=True).embedding.tolist(),
    ),
    "x.npy": (np.save, "NumPy", np.load),
    "shard*.npy": (
        write_shards,
        "NumPy",
        lambda p: np.concatenate([np.load(shard) for shard in sorted(p.parent.glob(p.name))]),
    ),
    "x.npz": (np.savez, "NumPy", lambda p: np.load(p)["arr_0"]),
    "x.fvecs": (write_fvecs, "NumPy", read_fvecs),
    "x.h5": (write_hdf5, "h5py", read_hdf5),
    "x.safetensors": (
        lambda p, X: save_file({"X": X}, p),
        "safetensors",
        lambda p: load_file(p)["X"],
    ),
    "x.mat": (
        lambda p, X: scipy.io.savemat(p, {"X": X}),
        "SciPy",
        lambda p: scipy.io.loadmat(p)["X"],
    ),
    "x.mtx": (
        lambda p, X: scipy.io.mmwrite(p, sp.coo_array(X)),
        "SciPy",
        lambda p: scipy.io.mmread(p).tocsr(),
    ),
    "x.svm": (
        lambda p, X: dump_svmlight_file(X, np.zeros(len(X)), str(p)),
        "scikit-learn",
        lambda p: load_svmlight_file(p)[0],
    ),
}


def in_memory(X: Any) -> Any:
    """Row-major, as an index needs it, and read to the end even if it is mapped."""
    if sp.issparse(X):
        return X
    return np.array(X, order="C") if isinstance(X, np.memmap) else np.ascontiguousarray(X)


def contest(
    name: str, write: Callable[[Path], object], ours: Read, peer: str, theirs: Read, check: Any
) -> Contest:
    folder = tempfile.TemporaryDirectory()
    write(Path(folder.name, name))

    def run(read: Read, n_threads: int) -> Any:
        pa.set_cpu_count(n_threads)
        return in_memory(read(Path(folder.name, name)))

    return Contest(partial(run, ours), {peer: partial(run, theirs, 1)}, check)


def are_close(ours: Any, theirs: Any) -> None:
    assert_allclose(*(X.toarray() if sp.issparse(X) else X for X in (ours, theirs)), atol=1e-6)


def vectors(name: str, n_rows: int, width: int) -> Contest:
    X = np.random.default_rng(0).standard_normal((n_rows, width), np.float32)
    write, peer, read = FORMATS[name]
    return contest(
        name, lambda p: write(p, X), lambda p: io.read_dataset(p).X, peer, read, are_close
    )


def hashes(n_rows: int) -> Contest:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"phash": rng.bytes(8 * n_rows).hex(" ", 8).split()}, names(n_rows))

    def with_pandas(path: Path) -> Any:
        content = bytes.fromhex("".join(pd.read_csv(path, index_col=0).phash.tolist()))
        return np.frombuffer(content, np.uint8).reshape(-1, 8)

    ours: Read = lambda path: io.read_codes(path).X  # noqa: E731
    return contest("a.csv", table.to_csv, ours, "pandas", with_pandas, assert_array_equal)


def links(n_links: int) -> Contest:
    index = names(n_links // 10)
    ids = index.to_numpy(object)
    ends = np.random.default_rng(0).choice(ids, (n_links, 2))
    write = partial(pd.DataFrame(ends, columns=["source", "target"]).to_csv, index=False)

    def with_pandas(path: Path) -> Any:
        rows = [index.get_indexer(column) for _, column in pd.read_csv(path).items()]
        return sp.csr_array((np.ones(n_links), rows), shape=(len(ids), len(ids)))

    def check(ours: Any, theirs: Any) -> None:
        assert (ours != theirs).nnz == 0

    return contest("a.csv", write, lambda p: io.read_graph(p, ids), "pandas", with_pandas, check)


CASES = [
    Case(f"{what}, {n_rows:,} rows", 1, partial(prepare, n_rows), threaded="csv" in what)
    for n_rows in (1000, 1_000_000)
    for what, prepare in [
        *((f"{name}, 16 wide", partial(vectors, name, width=16)) for name in FORMATS),
        ("hashes.csv", hashes),
        ("links.csv", links),
    ]
] + [Case("ids.csv, 384 wide, 1,000 rows", 1, partial(vectors, "ids.csv", 1000, 384), True)]
