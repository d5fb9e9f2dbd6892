"""From the files that a command names to what the library takes."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import bitfold
from bitfold._common.ids import as_text
from bitfold._common.progress import stage, track
from bitfold.index._base import Index
from bitfold.io import Dataset, TableOptions, read_dataset, read_graph, read_labels
from bitfold.io._dataset import Array
from bitfold.io._ids import match_ids
from bitfold.storage import read_metadata

log = logging.getLogger("bitfold.cli")

#: The key in an index's metadata for the names of the columns that it was built from.
COLUMNS = "columns"
_SEPARATOR = "\x1f"
_CELLS_PER_CHECK = 1 << 20


def table_options(args: Namespace) -> TableOptions:
    """Collect the options for reading tables."""
    return TableOptions(
        args.id_column,
        args.label_column,
        tuple(args.ignore),
        args.header,
        args.delimiter,
        args.decimal,
        args.encoding,
    )


def read_vectors(path: str, args: Namespace) -> Dataset:
    """Read a file of vectors, and name any row that the library would refuse halfway through."""
    with stage("Reading"):
        data = read_dataset(path, table_options(args))
    if isinstance(data.X, np.ndarray) and data.X.dtype.kind == "f":
        for rows in batches(len(data.X), _CELLS_PER_CHECK // data.X.shape[1] + 1, "Checking"):
            if not (finite := np.isfinite(data.X[rows])).all():
                row = rows.start + finite.all(axis=1).argmin()
                raise ValueError(f"{path}: row {row} holds NaN or infinity")
    return data


def row_ids(data: Dataset) -> Array:
    """Return the ids, which are the row numbers if the file has none."""
    return np.arange(data.X.shape[0]) if data.ids is None else data.ids


def with_side_files(data: Dataset, args: Namespace) -> Dataset:
    """Attach the files of --graph and --labels."""
    if args.graph:
        data = replace(data, graph=read_graph(args.graph, row_ids(data), table_options(args)))
    if args.labels:
        y, classes = read_labels(args.labels, row_ids(data), table_options(args))
        data = replace(data, y=y, classes=classes)
    return data


def load_index(path: str, verify: bool = False) -> Any:
    """Map a saved index."""
    index = bitfold.load(path, mmap=True, verify=verify)
    if not isinstance(index, Index):
        raise ValueError(f"{path} holds a {type(index).__name__}, and no index")
    return index


def column_metadata(data: Dataset) -> dict[str, str]:
    """Record the columns' names, so that later files may have them in another order."""
    return {COLUMNS: _SEPARATOR.join(data.columns)} if data.columns else {}


def read_like_index(path: str, args: Namespace) -> Dataset:
    """Read vectors for the index `args.index`, with the columns in the order that it knows."""
    names = _trained_columns(args.index)
    return match_columns(read_vectors(path, args), names, path)


def _trained_columns(path: str) -> list[str]:
    """The names that `build` recorded, or that a hasher took from a data frame."""
    if names := read_metadata(path).get(COLUMNS):
        return names.split(_SEPARATOR)
    model = bitfold.load(path, mmap=True)
    return list(getattr(getattr(model, "hasher", model), "feature_names_in_", ()))


def match_columns(data: Dataset, names: Any, path: str) -> Dataset:
    """Put named columns in the order of `names`."""
    if not names or not data.columns or tuple(names) == data.columns:
        return data
    places = {name: place for place, name in enumerate(data.columns)}
    if places.keys().isdisjoint(names):
        log.info("%s names its columns differently, so they are taken in order", path)
        return data
    if missing := [name for name in names if name not in places]:
        raise ValueError(f"{path} lacks the column {missing[0]!r}")
    if len(places) > len(names):
        log.info(
            "%s: %d columns that were not trained on are left out", path, len(places) - len(names)
        )
    return replace(data, X=data.X[:, [places[name] for name in names]], columns=tuple(names))


def read_links(
    args: Namespace, new_ids: Array, stored_ids: Array, adding: bool
) -> list[dict[Any, float]]:
    """Read --graph as each new row's links to stored items (or, if `adding`, new ones)."""
    is_unknown = match_ids(new_ids, stored_ids) < 0
    parts = [stored_ids, new_ids[is_unknown]]
    ids = np.concatenate(parts if new_ids.dtype == stored_ids.dtype else list(map(as_text, parts)))
    graph = read_graph(args.graph, ids, table_options(args))
    # A query may share its name with another, stored item. Then only the source is a query.
    if adding or is_unknown.all():
        graph = graph + graph.T
    targets = ids if adding else stored_ids
    links = graph[match_ids(new_ids, ids)][:, : len(targets)].tolil()
    if not links.nnz:
        raise ValueError(f"{args.graph} has no link from these rows to the index")
    return [
        dict(zip(targets[columns].tolist(), weights, strict=True))
        for columns, weights in zip(links.rows, links.data, strict=True)
    ]


def batches(n_rows: int, size: int, name: str) -> Iterator[slice]:
    """Cut rows into slices, and show the progress through them."""
    return (slice(start, start + size) for start in track(range(0, n_rows, size), name))
