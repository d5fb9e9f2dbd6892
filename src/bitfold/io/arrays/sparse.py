"""Sparse matrices: SciPy's .npz layout, Matrix Market and libsvm."""

import codecs
import io
import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold._common.checks import check_features, float_type
from bitfold.io._dataset import Array
from bitfold.io._files import File
from bitfold.io.arrays.named import NamedArrays

# An empty row takes no room in a coordinate file, but it does in memory.
_MAX_EMPTY_ROWS = 10_000_000
_NUMBER_BYTES = b"-+.0123456789eE \t\r\n"


def read_scipy_npz(archive: NamedArrays) -> Any:
    """Read what ``scipy.sparse.save_npz`` wrote.

    ``load_npz`` allocates what a header asks for, and trusts the indices that it reads.
    """
    layout = archive["format"].astype(str).item()
    if layout in ("csr", "csc"):
        return read_compressed(archive, "", layout)
    if layout != "coo":
        raise ValueError(f"sparse format {layout!r} is not read; save the matrix as .tocsr()")
    data = _read_values(archive, "data")
    if "coords" in archive:
        rows, columns = _read_integers(archive, "coords", ndim=2)
    else:
        rows, columns = _read_integers(archive, "row"), _read_integers(archive, "col")
    return sp.coo_array((data, (rows, columns)), shape=_read_shape(archive, "", len(data))).tocsr()


def read_compressed(archive: NamedArrays, prefix: str, layout: str = "csr") -> Any:
    """Read the arrays ``data``, ``indices``, ``indptr`` and ``shape`` as a checked CSR matrix."""
    data = _read_values(archive, f"{prefix}data")
    indices = _read_integers(archive, f"{prefix}indices")
    indptr = _read_integers(archive, f"{prefix}indptr")
    shape = _read_shape(archive, prefix, len(data) + len(indptr))
    matrix = (sp.csr_array if layout == "csr" else sp.csc_array)((data, indices, indptr), shape)
    return check_features(matrix, "the matrix")


def read_matrix_market(file: File) -> Any:
    """Read a Matrix Market file: CSR from the coordinate form, dense from the array form."""
    from scipy.io import mminfo, mmread

    # SciPy's parser crashes on a NUL, and on a last line with no end, and reads "1,5" as 1.
    content = _read_bytes(file) + b"\n"
    comments = re.match(rb"(\s*%[^\n\0]*\n)+", content)
    start = comments.end() if comments else 0
    if stray := content[start:].translate(None, _NUMBER_BYTES)[:1]:
        line = content.count(b"\n", 0, content.index(stray, start)) + 1
        raise ValueError(f"line {line}: {str(stray)[1:]} is not part of a number")
    try:
        n_rows, n_columns, n_entries, layout, _, symmetry = mminfo(io.BytesIO(content))
        if symmetry != "general" and n_rows != n_columns:
            raise ValueError(f"a {symmetry} matrix must be square, not {n_rows} x {n_columns}")
        if layout == "array":
            n_entries = n_rows * (n_columns if symmetry == "general" else (n_columns - 1) // 2)
        if 2 * n_entries > len(content):
            raise ValueError(f"the header promises {n_entries:,} entries, more than the file holds")
        _check_shape(n_rows, n_columns, n_entries)
        matrix = mmread(io.BytesIO(content))
    except OverflowError as error:
        raise ValueError(str(error)) from error
    return sp.csr_array(matrix) if sp.issparse(matrix) else matrix


def read_libsvm(file: File) -> tuple[Any, list[tuple[float, ...]]]:
    """Return the rows, with feature i in column i, and each row's labels."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, labels = load_svmlight_file(
            io.BytesIO(_read_bytes(file)), zero_based=True, multilabel=True
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"a line is not 'label index:value ...' ({error})") from error
    if not np.isfinite(X.data).all():
        row = np.searchsorted(X.indptr, np.isfinite(X.data).argmin(), "right") - 1
        raise ValueError(f"row {row} holds NaN or infinity")
    return sp.csr_array(X), labels


def _read_bytes(file: File) -> bytes:
    with file.open() as stream:
        return stream.read().removeprefix(codecs.BOM_UTF8)


def _check_shape(n_rows: int, n_columns: int, n_entries: int) -> None:
    if min(n_rows, n_columns) <= 0:
        raise ValueError(f"the shape is {n_rows} x {n_columns}, so the file holds no vectors")
    if n_rows > 2 * n_entries + _MAX_EMPTY_ROWS or n_columns >= 2**31:
        raise ValueError(
            f"the header promises {n_rows:,} x {n_columns:,} values, "
            f"but the file holds only {n_entries:,} entries"
        )


def _read_shape(archive: NamedArrays, prefix: str, n_entries: int) -> tuple[int, int]:
    shape = _read_integers(archive, f"{prefix}shape").tolist()
    if len(shape) != 2:
        raise ValueError(f"array '{prefix}shape' must hold two sizes, not {len(shape)}")
    _check_shape(shape[0], shape[1], n_entries)
    return shape[0], shape[1]


def _read_integers(archive: NamedArrays, name: str, ndim: int = 1) -> Array:
    array = archive[name]
    if array.dtype.kind not in "iu" or array.ndim != ndim:
        raise ValueError(
            f"array {name!r} must be {ndim}-D integers, not {array.ndim}-D {array.dtype}"
        )
    return array


def _read_values(archive: NamedArrays, name: str) -> Array:
    array = archive[name]
    if array.dtype.kind not in "biuf" or array.ndim != 1:
        raise ValueError(f"array {name!r} must be 1-D numbers, not {array.ndim}-D {array.dtype}")
    # SciPy has no sparse float16, and takes only the machine's byte order.
    return array.astype(float_type(array.dtype), copy=False)
