"""The public readers: each picks a format by the file's name, and checks what came back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold._common.checks import check_graph
from bitfold.graph import from_edges
from bitfold.io._binary import BIN_TYPES, VECS_TYPES, read_bin, read_vecs
from bitfold.io._dataset import Array, Dataset, TableOptions
from bitfold.io._hdf5 import read_hdf5
from bitfold.io._ids import check_ids, check_labels, match_ids, whole_numbers
from bitfold.io._numpy import Archive, read_npy
from bitfold.io._sparse import read_compressed, read_matrix_market, read_scipy_npz

_MATRIX_READERS = {
    ".npy": read_npy,
    ".mtx": read_matrix_market,
    **dict.fromkeys(VECS_TYPES, read_vecs),
    **dict.fromkeys(BIN_TYPES, read_bin),
}
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".edges", ".edgelist")
_PARQUET = (".parquet", ".pq")
_HDF5 = (".hdf5", ".h5")
_COMPRESSED = (".gz", ".bz2", ".zst")
_KNOWN = (*_MATRIX_READERS, ".npz", *_TEXT, *_PARQUET, *_HDF5)
_DEFAULTS = TableOptions()


def read_dataset(path: str | os.PathLike[str], options: TableOptions = _DEFAULTS) -> Dataset:
    """Read a file of vectors, with any ids, labels and links that it holds.

    Parameters
    ----------
    path : path-like
        A .npy, .npz, .csv, .tsv, .txt, .parquet, .mtx, .hdf5, .fvecs, .ivecs, .bvecs, .fbin,
        .f16bin, .ibin, .u8bin or .i8bin file.
    options : TableOptions, optional
        How to read a table.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pages.csv")
    ...     _ = path.write_text("id;a;b\\n007;0,5;2\\n008;1,5;4\\n")
    ...     data = read_dataset(path)
    >>> data.ids.tolist(), data.X.tolist()
    (['007', '008'], [[0.5, 2.0], [1.5, 4.0]])
    """
    with _reading(path) as (path, suffix):
        if suffix in _TEXT + _PARQUET:
            from bitfold.io._vector_tables import read_vector_table

            return read_vector_table(path, options, suffix in _PARQUET)
        if options.id_column or options.label_column or options.ignore:
            raise ValueError("only CSV and Parquet files have columns to choose from")
        if suffix == ".npz":
            return _read_npz(Archive(path))
        if suffix in _HDF5:
            data = read_hdf5(path)
            _check_matrix(data.X)
            return data
        return Dataset(_check_matrix(_MATRIX_READERS[suffix](path)))


def read_labels(
    path: str | os.PathLike[str], ids: Array, options: TableOptions = _DEFAULTS
) -> tuple[Array, Array | None]:
    """Read the labels of a set of rows.

    Parameters
    ----------
    path : path-like
        A table or array with one label, or one row of 0s and 1s, for each row; or a table with
        a column of ids, where an id may be missing (unlabelled) or repeated (several labels).
    ids : ndarray of shape (n,)
        The rows' ids; ``np.arange(n)`` if they have none.
    options : TableOptions, optional
        The delimiter and encoding of a text file.

    Returns
    -------
    y : ndarray of shape (n,) or (n, n_labels)
        Class numbers, with -1 for an unlabelled row, or a 0/1 matrix.
    classes : ndarray or None
        The classes' names, unless the file held class numbers.
    """
    with _reading(path) as (path, suffix):
        if suffix in _TEXT + _PARQUET:
            from bitfold.io._side_tables import read_label_table

            return read_label_table(path, ids, options, suffix in _PARQUET)
        labels = _read_array(path, suffix, ("y", "Y"))
        return check_labels(labels.toarray() if sp.issparse(labels) else labels, len(ids))


def read_graph(path: str | os.PathLike[str], ids: Array, options: TableOptions = _DEFAULTS) -> Any:
    """Read the links among a set of rows.

    Parameters
    ----------
    path : path-like
        An edge list that names rows by id: a table of source, target and an optional weight,
        or an (m, 2) array of integers. Or an n x n sparse matrix, as .npz or .mtx.
    ids : ndarray of shape (n,)
        The rows' ids; ``np.arange(n)`` if they have none.
    options : TableOptions, optional
        The delimiter, decimal mark and encoding of a text file.

    Returns
    -------
    scipy.sparse.csr_array of shape (n, n)
        Link weights, from row to column. Repeated edges add up.
    """
    with _reading(path) as (path, suffix):
        if suffix in _TEXT + _PARQUET:
            from bitfold.io._side_tables import read_edge_table

            sources, targets, weights = read_edge_table(path, ids, options, suffix in _PARQUET)
            return from_edges(sources, targets, weights=weights, n_rows=len(ids))
        links = _read_array(path, suffix, ("edges",))
        if not sp.issparse(links):
            weights = Archive(path).get("weights") if suffix == ".npz" else None
            return _graph_from_pairs(links, weights, ids)
        return check_graph(links, "the matrix of links", (len(ids), len(ids)))


def has_known_suffix(path: str | os.PathLike[str]) -> bool:
    """Say whether the file's name is that of a format which is read here."""
    return _suffix(Path(path)) in _KNOWN


def _suffix(path: Path) -> str:
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    return inner if suffix in _COMPRESSED and inner in _TEXT else suffix


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[tuple[Path, str]]:
    """Yield the path and its format's suffix, and put the file's name on any complaint."""
    path = Path(path)
    path.stat()
    try:
        if not has_known_suffix(path):
            raise ValueError(f"the name must end in one of {' '.join(_KNOWN)}")
        yield path, _suffix(path)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ValueError(f"{path}: {error}") from error


def _read_array(path: Path, suffix: str, names: tuple[str, ...]) -> Any:
    if suffix == ".npz":
        return _read_member(Archive(path), names)
    return read_hdf5(path).X if suffix in _HDF5 else _MATRIX_READERS[suffix](path)


def _read_member(archive: Archive, names: tuple[str, ...]) -> Any:
    """Read the first of these arrays that is there, or else the file's only matrix."""
    for name in names:
        if name in archive:
            return archive[name]
    if "format" in archive and "data" in archive:
        return read_scipy_npz(archive)
    return archive[archive.names[0] if len(archive.names) == 1 else names[0]]


def _read_npz(archive: Archive) -> Dataset:
    is_sparse = "X_data" in archive
    X = read_compressed(archive, "X_") if is_sparse else _read_member(archive, ("X", "embeddings"))
    n_rows = _check_matrix(X).shape[0]
    ids = check_ids(archive["ids"], n_rows) if "ids" in archive else None
    y, classes, graph = None, None, None
    if "y" in archive or "Y" in archive:
        y, classes = check_labels(_read_member(archive, ("y", "Y")), n_rows)
    if "edges" in archive:
        graph = _graph_from_pairs(archive["edges"], archive.get("weights"), np.arange(n_rows))
    return Dataset(X, y, graph, ids, archive.get("classes") if classes is None else classes)


def _graph_from_pairs(edges: Array, weights: Array | None, ids: Array) -> Any:
    edges = whole_numbers(edges)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iuU":
        raise ValueError(
            f"edges must be pairs of ids, shape (m, 2), not {edges.shape} {edges.dtype}"
        )
    rows = match_ids(edges.ravel(), ids)
    if (rows < 0).any():
        place = int(np.argmax(rows < 0))
        raise ValueError(f"edge {place // 2}: no row has the id {edges.flat[place].item()!r}")
    return from_edges(rows[0::2], rows[1::2], weights=weights, n_rows=len(ids))


def _check_matrix(X: Any) -> Any:
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"vectors must be a 2-D array of numbers, not {X.shape} {X.dtype}")
    if 0 in X.shape:
        raise ValueError(f"the shape is {X.shape}, so the file holds no vectors")
    return X
