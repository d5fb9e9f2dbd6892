"""The public readers of vectors and of codes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bitfold._common.checks import MAX_CODE_BYTES, check_choice, check_flag, check_integer
from bitfold.io._codes import CODES_HINT, CodeReader, refuse_hashes
from bitfold.io._dataset import Dataset, TableOptions
from bitfold.io._files import File, Name, describe, find_files
from bitfold.io.arrays.contents import read_arrays

DEFAULTS = TableOptions()


def read_dataset(
    path: Name | Sequence[Name], options: TableOptions = DEFAULTS, *, with_labels: bool = True
) -> Dataset:
    """Read a file of vectors, with any ids, labels and links that it holds.

    Parameters
    ----------
    path : path-like, or a list of them
        A file, a folder of Parquet files, or a pattern such as ``"emb_*.npy"``. Several files are
        read one at a time into a temporary file, which ``X`` then maps.
    options : TableOptions, optional
        What the file leaves open.
    with_labels : bool
        If False, labels that `options` does not name are left out, whatever they hold.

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
    with_labels = check_flag(with_labels, "with_labels")
    files = find_shards(path, options)
    if files[0].is_table:
        from bitfold.io.tables.vectors import read_vector_table

        return read_vector_table(files, options, with_labels)
    return read_arrays(files, options, with_labels, _as_vectors)


def read_codes(
    path: Name | Sequence[Name],
    options: TableOptions = DEFAULTS,
    *,
    form: str | None = None,
    n_bits: int | None = None,
) -> Dataset:
    """Read a file of hashes or binary codes, with any ids that it holds.

    Parameters
    ----------
    path, options
        As in `read_dataset`.
    form : {"hex", "int", "bits", "packed"}, optional
        How a code is written. It is needed where the file could be read in two ways.
    n_bits : int, optional
        The length of a code. By default it is as written, or 64 for integers.

    Returns
    -------
    Dataset
        ``X`` holds the codes as packed uint8 rows, and ``n_bits`` their length.
    """
    check_choice(form, "form", None, "hex", "int", "bits", "packed")
    if n_bits is not None:
        n_bits = check_integer(n_bits, "n_bits", 1, 8 * MAX_CODE_BYTES)
    files, reader = find_shards(path, options), CodeReader(form, n_bits)
    if files[0].is_table:
        from bitfold.io.tables.codes import read_code_table

        data = read_code_table(files, options, reader)
    else:
        data = read_arrays(files, options, False, reader.from_array)
    return replace(data, n_bits=reader.n_bits, columns=None)


def find_shards(path: Name | Sequence[Name], options: TableOptions) -> list[File]:
    """Return the files of one data set, which are all tables or all arrays."""
    files = find_files(path, options.format)
    if len({(file.is_table, file.reader == "libsvm") for file in files}) > 1:
        raise ValueError(f"{describe(files)}: the files are not of one format")
    return files


def _as_vectors(X: Any) -> Any:
    if X.dtype.kind in "US":
        raise ValueError(f"the array holds text, and no vectors{CODES_HINT}")
    if X.ndim not in (1, 2) or X.dtype.kind not in "biuf":
        raise ValueError(f"vectors must be a 2-D array of numbers, not {X.shape} {X.dtype}")
    if 0 in X.shape:
        raise ValueError(f"the shape is {X.shape}, so the file holds no vectors")
    if X.dtype.kind in "iu" and X.shape[1:] in ((), (1,)):
        refuse_hashes(X, "the array")
    return X.reshape(1, -1) if X.ndim == 1 else X
