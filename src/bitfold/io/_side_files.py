"""The public readers of files that speak of another file's rows: ids, labels and links."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold._common.checks import check_flag, check_graph
from bitfold.io._dataset import Array, TableOptions
from bitfold.io._files import File, Name, blaming
from bitfold.io._ids import array_row, as_ids, check_row_ids
from bitfold.io._labels import Labels, as_labels
from bitfold.io._links import graph_from_pairs
from bitfold.io._read import DEFAULTS, find_shards
from bitfold.io._remarks import report
from bitfold.io.arrays.contents import EDGE_ARRAYS, LABEL_ARRAYS, as_dense, read_side_array


def read_ids(
    path: Name,
    options: TableOptions = DEFAULTS,
    *,
    n_rows: int | None = None,
    column: str | None = None,
) -> Array:
    """Read a list of ids.

    Parameters
    ----------
    path : path-like
        A .txt file with an id on each line, a table with a column of them, or an array.
    options : TableOptions, optional
        The file's format, delimiter and encoding.
    n_rows : int, optional
        If given, there must be this many ids, all different.
    column : str, optional
        The column or array of ids, unless it is the only one, or is named like ids.

    Returns
    -------
    ndarray
        int64 if every id is a plainly written integer, otherwise ``str`` objects.
    """
    files = find_shards(path, options)
    with blaming(*files):
        if files[0].is_table:
            from bitfold.io.tables.side_tables import read_id_table

            chosen, others = read_id_table(files, options, column, n_rows)
            ids = chosen.ids() if len(chosen.values) else np.empty(0, np.int64)
            locate = chosen.locate
            report(files, f"{len(ids):,} ids", others, ids=chosen.name and chosen)
        else:
            ids, locate = as_ids(read_side_array(_only(files), column, "ids")[0]), array_row
        return ids if n_rows is None else check_row_ids(ids, n_rows, locate)


def read_labels(
    path: Name, ids: Array, options: TableOptions = DEFAULTS, *, column: str | None = None
) -> Labels:
    """Read the labels of a set of rows.

    Parameters
    ----------
    path : path-like
        A table or array with one label, or one row of 0s and 1s, for each row; or a table with
        a column of ids, where an id may be missing (unlabelled) or repeated (several labels).
    ids : ndarray of shape (n,)
        The rows' ids; ``np.arange(n)`` if they have none.
    options : TableOptions, optional
        The file's format, delimiter and encoding.
    column : str, optional
        The column or array of labels, unless it is the only one, or is named like labels.

    Returns
    -------
    y : ndarray of shape (n,) or (n, n_labels)
        Class numbers, with -1 for an unlabelled row, or a 0/1 matrix.
    classes : ndarray or None
        The classes' names, unless the file held class numbers.
    """
    files, ids = find_shards(path, options), as_ids(np.asarray(ids))
    with blaming(*files):
        if files[0].is_table:
            from bitfold.io.tables.labels import read_label_table

            return read_label_table(files, ids, options, column)
        labels, _ = read_side_array(_only(files), column, *LABEL_ARRAYS)
        return as_labels(as_dense(labels), len(ids))


def read_graph(
    path: Name,
    ids: Array,
    options: TableOptions = DEFAULTS,
    *,
    header: bool | None = None,
    weight_column: str | None = None,
    skip_unknown: bool = False,
) -> Any:
    """Read the links among a set of rows.

    Parameters
    ----------
    path : path-like
        An edge list that names rows by id: a table of source, target and an optional weight,
        or an array of shape (m, 2) or (2, m). Or an n x n matrix, dense or sparse.
    ids : ndarray of shape (n,)
        The rows' ids; ``np.arange(n)`` if they have none.
    options : TableOptions, optional
        The file's format, delimiter, decimal mark and encoding.
    header : bool, optional
        Whether the first row of a text file names the columns.
    weight_column : str, optional
        The column or array of weights, or ``"none"``.
    skip_unknown : bool
        Leave out each link with an end that is not in `ids`, and count them in a warning.

    Returns
    -------
    scipy.sparse.csr_array of shape (n, n)
        Link weights, from row to column. Repeated edges add up.
    """
    header = header if header is None else check_flag(header, "header")
    skip_unknown = check_flag(skip_unknown, "skip_unknown")
    files, ids = find_shards(path, options), as_ids(np.asarray(ids))
    with blaming(*files):
        if files[0].is_table:
            from bitfold.io.tables.links import read_link_table

            return read_link_table(files, ids, options, header, weight_column, skip_unknown)
        links, arrays = read_side_array(_only(files), None, *EDGE_ARRAYS)
        if sp.issparse(links) or (links.shape == (len(ids), len(ids)) != (2, 2)):
            return check_graph(links, "the matrix of links", (len(ids), len(ids)))
        name = arrays and weight_column != "none" and (weight_column or arrays.first_of("weights"))
        weights = arrays[name] if arrays and name else None
        graph = graph_from_pairs(links, weights, ids, skip_unknown)
        unread = map(repr, arrays.unread if arrays else ())
        report(files, f"{links.size // 2:,} links", unread, weights=repr(name) if name else "all 1")
        return graph


def _only(files: Sequence[File]) -> File:
    if len(files) > 1:
        raise ValueError("only tables may come in several files here")
    return files[0]
