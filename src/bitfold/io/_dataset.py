"""What the readers return, and the options that they take."""

import logging
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from bitfold._common.checks import check_choice, check_flag

Array: TypeAlias = NDArray[Any]

#: Takes remarks on how a file was understood. The command line shows them.
log = logging.getLogger("bitfold.io")


class NoSuchColumn(ValueError):
    """The file lacks a column, or an array, that an option names as `wanted`."""

    def __init__(self, message: str, wanted: str | None = None) -> None:
        super().__init__(message)
        self.wanted = wanted


@dataclass(frozen=True)
class Dataset:
    """The contents of a file of vectors. Whatever the file lacks is None.

    Attributes
    ----------
    X : ndarray or scipy.sparse.csr_array of shape (n, d)
        The vectors, or packed codes: a read-only memory map where the format allows one.
    y : ndarray of shape (n,) or (n, n_labels)
        Class numbers, with -1 for an unlabelled row, or a 0/1 matrix.
    graph : scipy.sparse.csr_array of shape (n, n)
        Link weights.
    ids : ndarray of shape (n,)
        int64 if every id is a plainly written integer, otherwise ``str`` objects.
    classes : ndarray
        The name of each class number, or of each column of a 0/1 ``y``.
    columns : tuple of str
        The name of each column of ``X``.
    queries : ndarray of shape (n_queries, d)
        A benchmark's own queries.
    true_rows : ndarray of shape (n_queries, k)
        The rows of ``X`` nearest to each of those queries.
    metric : str
        The distance that ``true_rows`` is ordered by, as the file names it.
    n_bits : int
        The length of a code, from `read_codes`.
    first_feature : int
        The number that a libsvm file gives to column 0 of ``X``: 0 if it uses that, otherwise 1.
    """

    X: Any
    y: Array | None = None
    graph: Any = None
    ids: Array | None = None
    classes: Array | None = None
    columns: tuple[str, ...] | None = None
    queries: Array | None = None
    true_rows: Array | None = None
    metric: str | None = None
    n_bits: int | None = None
    first_feature: int | None = None


@dataclass(frozen=True)
class TableOptions:
    """How to read a file, where it does not make it plain.

    A column is given by its name, or by its position counted from 1. In a file of named arrays,
    the same options take the names of arrays.

    Attributes
    ----------
    id_column, label_column : str, optional
        The column of ids, and of labels. ``"none"`` says that there is no such column.
    ignore : tuple of str
        Columns to leave out.
    header : bool, optional
        Whether the first row of a file of vectors names the columns.
    delimiter : str, optional
        The character between cells.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str
        The encoding of text files.
    format : str, optional
        The file's format, as one of the endings that are known, such as ``"tsv"``.
    features : str, optional
        The one column or array that holds the vectors, or the codes.
    """

    id_column: str | None = None
    label_column: str | None = None
    ignore: tuple[str, ...] = ()
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    format: str | None = None
    features: str | None = None

    def __post_init__(self) -> None:
        if self.header is not None:
            check_flag(self.header, "header")
        if isinstance(self.ignore, str):
            raise TypeError(f"ignore must be a tuple of names, got {self.ignore!r}")
        check_choice(self.decimal, "decimal", None, ".", ",")
