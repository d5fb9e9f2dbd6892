"""Files of arrays: which array is the vectors, the ids, the labels and the links."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold.io._dataset import Array, Dataset, NoSuchColumn, TableOptions
from bitfold.io._files import File, blaming
from bitfold.io._ids import as_ids, check_row_ids, join_ids
from bitfold.io._labels import as_labels, from_label_lists
from bitfold.io._links import graph_from_pairs
from bitfold.io._remarks import UNUSED_LABELS, report
from bitfold.io._spool import spooling
from bitfold.io.arrays.binary import read_bin, read_vecs
from bitfold.io.arrays.hdf5 import open_hdf5
from bitfold.io.arrays.named import NamedArrays, open_matlab, open_safetensors
from bitfold.io.arrays.numpy_files import open_npz, read_npy
from bitfold.io.arrays.sparse import (
    read_compressed,
    read_libsvm,
    read_matrix_market,
    read_scipy_npz,
)

LABEL_ARRAYS = ("y", "Y", "labels")
EDGE_ARRAYS = ("edges", "edge_index")
_VECTOR_ARRAYS = ("X", "embeddings", "train")
_OTHER_ROLES = (*LABEL_ARRAYS, *EDGE_ARRAYS, "ids", "classes", "weights", "test", "neighbors")

_OPENERS = {"npz": open_npz, "hdf5": open_hdf5, "mat": open_matlab, "safetensors": open_safetensors}
_MATRIX_READERS: dict[str, Callable[[File], Any]] = {
    "npy": lambda file: read_npy(file.path),
    "vecs": lambda file: read_vecs(file.path, file.format),
    "bin": lambda file: read_bin(file.path, file.format),
    "mtx": read_matrix_market,
    "libsvm": lambda file: read_libsvm(file)[0],
}

#: Turns the array that was found into a matrix: of vectors, or of codes.
Convert = Callable[[Any], Any]


@dataclass
class _Part:
    """One file's contents. Its labels are as the file has them."""

    data: Dataset
    labels: Any = None
    taken: dict[str, str | None] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def read_arrays(
    files: Sequence[File], options: TableOptions, with_labels: bool, convert: Convert
) -> Dataset:
    """Read one file, or shards."""
    parts, is_libsvm = [], files[0].reader == "libsvm"
    # A libsvm file is only as wide as the last feature that it uses.
    with spooling(same_width=not is_libsvm) as spool:
        for file in files:
            with blaming(file):
                part = _read_part(file, options, with_labels, convert)
                spool.append(part.data.X)
                part.data = replace(part.data, X=None)
                parts.append(part)
        X = spool.matrix()
    with blaming(*files):
        data = _join(parts, X)
    if is_libsvm:
        first = int(X.nnz > 0 and X.indices.min() > 0)
        data = replace(data, X=X[:, 1:] if first else X, first_feature=first)
    left_out = [name for part in parts for name in part.left_out]
    report(files, "{:,} rows of {:,}".format(*data.X.shape), left_out, **parts[0].taken)
    return data


def read_side_array(file: File, wanted: str | None, *usual: str) -> tuple[Any, NamedArrays | None]:
    """Read the `wanted` array, or one with a `usual` name, or the only one. Return its file too."""
    if file.reader not in _OPENERS:
        _refuse_columns(wanted)
        return _MATRIX_READERS[file.reader](file), None
    arrays = _OPENERS[file.reader](file.path)
    name = wanted or arrays.first_of(*usual)
    if name is None and _is_scipy_matrix(arrays):
        return read_scipy_npz(arrays), None
    return arrays[name or (arrays.unread[0] if len(arrays.unread) == 1 else usual[0])], arrays


def _refuse_columns(*names: str | None) -> None:
    for name in names:
        if name not in (None, "none"):
            message = f"there is no column {name!r}: only CSV and Parquet and such have columns"
            raise NoSuchColumn(message, name)


def _is_scipy_matrix(arrays: NamedArrays) -> bool:
    return "format" in arrays and "data" in arrays


def _read_part(file: File, options: TableOptions, with_labels: bool, convert: Convert) -> _Part:
    if file.reader in _OPENERS:
        return _read_named(_OPENERS[file.reader](file.path), file, options, with_labels, convert)
    _refuse_columns(options.id_column, options.label_column, options.features, *options.ignore)
    if file.reader != "libsvm":
        return _Part(Dataset(convert(_MATRIX_READERS[file.reader](file))))
    X, labels = read_libsvm(file)
    if with_labels and options.label_column is None:
        return _Part(Dataset(convert(X)), labels, {"labels": "the first column"})
    return _Part(Dataset(convert(X)), left_out=[f"the first column {UNUSED_LABELS}"])


def _read_named(
    arrays: NamedArrays, file: File, options: TableOptions, with_labels: bool, convert: Convert
) -> _Part:
    def choose(wanted: str | None, *usual: str) -> str | None:
        free = [name for name in usual if name not in options.ignore]
        return None if wanted == "none" else wanted or arrays.first_of(*free)

    if options.features is None and _is_scipy_matrix(arrays):
        _refuse_columns(options.id_column, options.label_column)
        return _Part(Dataset(convert(read_scipy_npz(arrays))))
    if options.features is None and "X_data" in arrays:
        name, X = "X", convert(read_compressed(arrays, "X_"))
    else:
        name = choose(options.features, *_VECTOR_ARRAYS) or _only_matrix(arrays, options)
        X = convert(arrays[name])
    n_rows = X.shape[0]
    ids, labels = choose(options.id_column, "ids"), choose(options.label_column, *LABEL_ARRAYS)
    if labels == "labels" != options.label_column and n_rows not in arrays.shapes[labels]:
        labels = None  # the names of the classes, say
    unused_labels = labels if not with_labels and options.label_column is None else None
    labels = None if unused_labels else labels
    # MATLAB counts rows from 1, and SciPy writes such files from arrays that count from 0.
    edges = None if file.reader == "mat" else choose(None, *EDGE_ARRAYS)
    weights = choose(None, "weights") if edges else None
    is_benchmark = name == "train"
    data = Dataset(
        X,
        graph=edges and graph_from_pairs(arrays[edges], arrays.get(weights), np.arange(n_rows)),
        ids=check_row_ids(as_ids(arrays[ids]), n_rows) if ids else None,
        classes=arrays.get("classes") if labels else None,
        queries=convert(arrays["test"]) if is_benchmark and "test" in arrays else None,
        true_rows=arrays.get("neighbors") if is_benchmark else None,
        metric=arrays.metric,
    )
    y = as_dense(arrays[labels]) if labels else None
    if y is not None:
        y = y.ravel() if y.shape in ((n_rows, 1), (1, n_rows)) else y
        as_labels(y, n_rows)
    taken = {"ids": ids, "features": name, "labels": labels, "links": edges, "weights": weights}
    left_out = [f"{n!r} {UNUSED_LABELS}" if n == unused_labels else repr(n) for n in arrays.unread]
    return _Part(data, y, {role: n and repr(n) for role, n in taken.items()}, left_out)


def as_dense(values: Any) -> Array:
    return values.toarray() if sp.issparse(values) else values


def _only_matrix(arrays: NamedArrays, options: TableOptions) -> str:
    taken = (*_OTHER_ROLES, options.id_column, options.label_column, *options.ignore)
    free = [name for name in arrays.shapes if name not in taken]
    if len(arrays.shapes) == 1:
        free = list(arrays.shapes)
    matrices = [n for n in free if len(arrays.shapes[n]) == 2 and min(arrays.shapes[n]) > 1]
    if len(candidates := matrices or free) != 1:
        raise ValueError(
            f"there is no array 'X'; name the vectors with --features, among {free[:12]}"
        )
    return candidates[0]


def _join(parts: Sequence[_Part], X: Any) -> Dataset:
    first, n_rows = parts[0], X.shape[0]
    for role in ("ids", "labels", "links"):
        if len({part.taken.get(role) is None for part in parts}) > 1:
            raise ValueError(f"some of the files have {role}, and others have none")
    data = replace(first.data, X=X)
    if len(parts) > 1:
        if data.ids is not None:
            ids = join_ids([part.data.ids for part in parts if part.data.ids is not None])
            data = replace(data, ids=check_row_ids(ids, n_rows))
        if data.graph is not None:
            data = replace(data, graph=sp.block_diag([part.data.graph for part in parts], "csr"))
        if data.queries is not None:
            raise ValueError("a benchmark's file, with its own queries, is read alone")
        if not all(np.array_equal(part.data.classes, data.classes) for part in parts):  # type: ignore[arg-type]
            raise ValueError("the files name their classes differently")
    if first.labels is None:
        return data
    if isinstance(first.labels, list):
        y, classes = from_label_lists([row for part in parts for row in part.labels])
    else:
        y, classes = as_labels(np.concatenate([part.labels for part in parts]), n_rows)
    return replace(data, y=y, classes=data.classes if classes is None else classes)
