"""Checks of arguments. Each error names the argument and what is wrong with it."""

import math
import numbers
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Codes: TypeAlias = NDArray[np.uint8]
Sparse: TypeAlias = Any  # scipy.sparse.csr_array, which has no type information
Features: TypeAlias = Any  # a 2-D array, dense or sparse

# Distances are counted in 16 bits, with room for a bound above the largest.
MAX_CODE_BYTES = 8191

_UINT8 = np.dtype(np.uint8)
_INT32_MAX = 2**31 - 1


def check_integer(value: Any, name: str, minimum: int = 0, maximum: int | None = None) -> int:
    """Return `value` as an int from `minimum` to `maximum`. Floats and booleans are refused."""
    if type(value) is not int:
        if isinstance(value, bool | np.bool_) or not isinstance(value, int | np.integer):
            raise TypeError(f"{name} must be an integer, got {value!r}")
        value = operator.index(value)
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}")
    if maximum is not None and value > maximum:
        raise ValueError(f"{name} must be at most {maximum}, got {value}")
    return value


def check_real(
    value: Any, name: str, minimum: float = 0, maximum: float = math.inf, *, strict: bool = False
) -> float:
    """Return `value` as a finite float up to `maximum`, and from `minimum` (above, if `strict`)."""
    if type(value) is not float and (
        isinstance(value, bool) or not isinstance(value, numbers.Real)
    ):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, got {value}")
    if number < minimum or (strict and number == minimum):
        raise ValueError(
            f"{name} must be {'above' if strict else 'at least'} {minimum}, got {value}"
        )
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum}, got {value}")
    return number


def check_recall(recall: Any) -> float:
    """Return a share of the true hits, above 0 and at most 1."""
    return check_real(recall, "recall", 0, 1, strict=True)


def check_flag(value: Any, name: str) -> bool:
    """Return `value` as a bool. Other values are refused, however true they look."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def check_choice(value: Any, name: str, *choices: str | None) -> None:
    """Refuse a `value` that is not among `choices`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def _column_types(values: Any) -> set[Any]:
    """The types of a pandas frame's columns. Anything else has none."""
    return set(values.dtypes) if hasattr(values, "iloc") and values.ndim == 2 else set()


def _needs_floats(types: set[Any]) -> bool:
    """Whether columns hold numbers that NumPy would still gather as objects."""
    kinds = {dtype.kind for dtype in types}
    nullable = not all(isinstance(dtype, np.dtype) for dtype in types)
    return kinds <= set("biuf") and (nullable or kinds > {"b"})


def as_array(values: Any, name: str) -> NDArray[Any]:
    """Return `values` as an array, with no copy."""
    if type(values) is np.ndarray:
        return values
    if _needs_floats(_column_types(values)):
        return values.to_numpy(np.float64, na_value=np.nan)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be an array with rows of equal length") from error


def _as_bytes(codes: Any, name: str) -> Codes:
    array = as_array(codes, name)
    if array.dtype == _UINT8:
        return array
    # Python's integers have no width of their own, so a list of bytes is unambiguous.
    if isinstance(codes, list | tuple) and array.dtype == np.int64:
        if array.size and not 0 <= array.min() <= array.max() <= 255:
            raise ValueError(f"{name} must hold bytes, from 0 to 255")
        return array.astype(np.uint8)
    if array.dtype == np.int8:
        advice = "convert signed bytes with bitfold.hamming.from_signed"
    else:
        advice = "pack bits with bitfold.hamming.pack, or encode vectors with a hasher"
    raise TypeError(f"{name} must be uint8 codes, got {array.dtype}: {advice}")


def check_codes(codes: ArrayLike, name: str, n_bytes: int | None = None) -> Codes:
    """Return `codes` as a 2-D uint8 array, with no copy. Its rows may be strided."""
    array = codes if type(codes) is np.ndarray and codes.dtype is _UINT8 else _as_bytes(codes, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, with one code a row, got shape {array.shape}; "
            "for a single code, use code[None]"
        )
    width = array.shape[1]
    if n_bytes is not None and width != n_bytes:
        raise ValueError(f"{name} has {width} bytes a code, but {n_bytes} are expected")
    if not 0 < width <= MAX_CODE_BYTES:
        raise ValueError(f"{name} must have 1 to {MAX_CODE_BYTES} bytes a code, got {width}")
    return array


def check_rows(rows: ArrayLike, name: str, n_rows: int, ndim: int = 1) -> NDArray[np.int64]:
    """Return `rows` as contiguous int64 row numbers, each below `n_rows`."""
    array = as_array(rows, name)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integer row numbers, got {array.dtype}")
    if array.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-D, got shape {array.shape}")
    if array.size and (array.min() < 0 or array.max() >= n_rows):
        wrong = array[(array < 0) | (array >= n_rows)][0]
        raise ValueError(f"{name} holds row {wrong}, but rows run from 0 to {n_rows - 1}")
    return np.ascontiguousarray(array, dtype=np.int64)


def _as_csr(matrix: Any, name: str) -> Sparse:
    """Any sparse format as CSR. Stored zeros and repeated entries are kept."""
    from scipy import sparse

    if matrix.ndim != 2:
        raise ValueError(f"{name} must be 2-D, got shape {matrix.shape}")
    if max(matrix.shape) > _INT32_MAX:
        raise ValueError(f"{name} may have at most {_INT32_MAX} rows and columns")
    # SciPy trusts index arrays, so they are checked before it converts anything. Its check may
    # replace them, so it runs on a new object.
    try:
        if matrix.format in ("csr", "csc", "bsr"):
            parts = (matrix.data, matrix.indices, matrix.indptr)
            matrix = getattr(sparse, f"{matrix.format}_array")(parts, shape=matrix.shape)
            if np.any(matrix.indptr[1:] < matrix.indptr[:-1]):
                raise ValueError("indptr must never decrease")
            matrix.check_format(full_check=True)
            if matrix.format == "csr":
                return matrix
        entries = matrix.tocoo()
        entries = sparse.coo_array((entries.data, (entries.row, entries.col)), shape=matrix.shape)
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from error
    # With each entry in a column of its own, SciPy groups them by row and merges none.
    positions = (entries.row, np.arange(entries.nnz))
    grouped = sparse.csr_array((entries.data, positions), shape=(matrix.shape[0], entries.nnz + 1))
    parts = (grouped.data, entries.col[grouped.indices], grouped.indptr)
    return sparse.csr_array(parts, shape=matrix.shape)


def _omits_zeros(dtype: Any) -> bool:
    """Whether this is the type of a sparse pandas column, and what it leaves out is 0."""
    omitted = getattr(dtype, "fill_value", None)
    return isinstance(omitted, numbers.Real | np.bool_) and not omitted


def as_matrix(matrix: Any, name: str) -> Features:
    """A 2-D array of real numbers, dense or CSR, sharing the caller's memory where it can."""
    types = _column_types(matrix)
    if types and all(_omits_zeros(dtype) for dtype in types):
        matrix = matrix.sparse.to_coo()
    if hasattr(matrix, "tocsr"):
        # Besides SciPy's formats, anything that can give one, such as a graph wrapped for slicing.
        matrix = _as_csr(matrix if hasattr(matrix, "format") else matrix.tocsr(), name)
    else:
        matrix = as_array(matrix, name)
        if matrix.ndim != 2:
            raise ValueError(f"{name} must be 2-D, got shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got {matrix.dtype}")
    return matrix


def as_rows(X: Any, name: str) -> Features:
    """A matrix of real numbers. One vector becomes one row."""
    if not hasattr(X, "tocsr") and not hasattr(X, "columns"):
        X = as_array(X, name)
    if getattr(X, "ndim", 2) == 1 and X.shape[0]:
        X = X.reshape((1, -1))
    return as_matrix(X, name)


def float_type(dtype: np.dtype[Any]) -> type[np.floating[Any]]:
    """float32 where it holds every value of `dtype` exactly, and float64 otherwise."""
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def check_finite(values: NDArray[Any], name: str) -> None:
    """Refuse NaN and infinity, with no temporary as large as `values`."""
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise ValueError(f"{name} contains {'NaN' if np.isnan(values.min()) else 'infinity'}")


def check_features(
    X: Any, name: str, n_features: int | None = None, dtype: DTypeLike | None = None
) -> Features:
    """Return finite float rows: a C-contiguous array, or CSR with sorted, unrepeated columns.

    Without `dtype`, the type is `float_type` of the input's. The input is never changed.
    """
    X = as_matrix(X, name)
    if X.shape[1] == 0:
        raise ValueError(f"{name} has no features")
    if n_features is not None and X.shape[1] != n_features:
        raise ValueError(f"{name} has {X.shape[1]} features, but {n_features} are expected")
    dtype = float_type(X.dtype) if dtype is None else dtype
    if isinstance(X, np.ndarray):
        X = np.ascontiguousarray(X, dtype=dtype)
        check_finite(X, name)
        return X
    if X.dtype != dtype or not X.has_canonical_format:
        X = type(X)((X.data.astype(dtype), X.indices.copy(), X.indptr.copy()), shape=X.shape)
        X.sum_duplicates()
    check_finite(X.data, name)
    return X


def check_graph(
    graph: Any, name: str, shape: tuple[int, int] | None = None, allow_infinity: bool = False
) -> Sparse:
    """Return edge weights as float CSR, square unless `shape` is given.

    Stored zeros and repeated edges are kept, and the arrays may be the caller's: copy before any
    SciPy call that works in place. In a dense array, zero means no edge.
    """
    from scipy import sparse

    graph = as_matrix(graph, name)
    if shape is None and graph.shape[0] != graph.shape[1]:
        raise ValueError(f"{name} must be square, got shape {graph.shape}")
    if shape is not None and graph.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {graph.shape}")
    dtype = np.float32 if graph.dtype.kind == "f" and graph.dtype.itemsize <= 4 else np.float64
    if isinstance(graph, np.ndarray):
        graph = sparse.csr_array(graph.astype(dtype, copy=False))
    graph.data = graph.data.astype(dtype, copy=False)
    least = graph.data.min(initial=0)
    if np.isnan(least):
        raise ValueError(f"{name} contains NaN")
    if least < 0:
        raise ValueError(f"{name} has a negative weight, {least}")
    if not allow_infinity:
        check_finite(graph.data, name)
    return graph


def csr_parts(matrix: Sparse) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]:
    """The offsets, columns and values of a checked matrix, in the types that kernels take."""
    return (
        np.ascontiguousarray(matrix.indptr, dtype=np.int64),
        np.ascontiguousarray(matrix.indices, dtype=np.int32),
        np.ascontiguousarray(matrix.data),
    )
