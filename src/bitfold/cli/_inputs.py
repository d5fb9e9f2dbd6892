"""From the files that a command names to what the library takes."""

import logging
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import io
from bitfold._common.arrays import chunks
from bitfold._common.progress import stage, track
from bitfold.io import Dataset, TableOptions

Array = NDArray[Any]

log = logging.getLogger("bitfold.cli")

# The arguments that name a file beside the main one.
_SIDE_FILES = ("graph", "labels", "ids", "allow")


def side_files(args: Namespace) -> list[str]:
    """Return the files that are named beside the vectors."""
    return [path for name in _SIDE_FILES if (path := getattr(args, name, None))]


def table_options(args: Namespace, path: str) -> TableOptions:
    """Collect the options for reading one of the command's files."""
    return TableOptions(
        args.id_column,
        args.label_column,
        tuple(args.ignore),
        args.header,
        args.delimiter,
        args.decimal,
        args.encoding,
        _format_of(path, args),
        args.features,
    )


def _format_of(path: str, args: Namespace) -> str | None:
    """A format with no file is for those whose names tell none, or else for the main one."""
    formats: dict[str, str] = dict(args.input_format)
    if path in formats or "" not in formats:
        return formats.get(path)
    unknown = [
        p for p in (path, *side_files(args)) if p not in formats and not io.format_by_name(p)
    ]
    is_meant = (
        path in unknown if unknown else path not in side_files(args) or args.command == "remove"
    )
    return formats[""] if is_meant else None


def in_shard_order(paths: Sequence[str]) -> list[str]:
    """Put part 2 before part 10 again, where a shell has sorted names that differ in numbers."""
    letters = [re.sub(r"[\W_]", "", path) for path in paths]
    is_sorted = list(paths) == sorted(paths) or letters == sorted(letters)
    are_alike = len({re.sub(r"[0-9]+", "0", path) for path in paths}) == 1
    return io.in_natural_order(paths) if is_sorted and are_alike else list(paths)


def read_vectors(paths: str | Sequence[str], args: Namespace, with_labels: bool = False) -> Dataset:
    """Read vectors, and name any row that the library would refuse halfway through."""
    paths = [paths] if isinstance(paths, str) else in_shard_order(paths)
    with stage("Reading"):
        data = io.read_dataset(paths, table_options(args, paths[0]), with_labels=with_labels)
    if isinstance(data.X, np.ndarray) and data.X.dtype.kind == "f":
        for rows in track(chunks(*data.X.shape), "Checking"):
            if not (finite := np.isfinite(data.X[rows])).all():
                row = rows.start + finite.all(axis=1).argmin()
                raise ValueError(f"{' '.join(paths)}: row {row} holds NaN or infinity")
    return data


def read_items(
    paths: Sequence[str],
    args: Namespace,
    *,
    with_labels: bool = False,
    as_codes: bool = False,
    n_bits: int | None = None,
) -> Dataset:
    """Read vectors or codes, with the ids of --ids and the labels of --labels.

    A column that an option names, and that the main file lacks, is looked for in those files.
    """
    side_columns: dict[str, str] = {}
    while True:
        own = Namespace(**vars(args) | dict.fromkeys(side_columns))
        try:
            data = (
                _read_codes(paths, own, n_bits)
                if as_codes
                else read_vectors(paths, own, with_labels)
            )
            break
        except io.NoSuchColumn as error:
            for option, file in (("id_column", "ids"), ("label_column", "labels")):
                if (
                    error.wanted
                    and getattr(own, option) == error.wanted
                    and getattr(args, file, None)
                ):
                    side_columns[option] = error.wanted
                    break
            else:
                raise
    if args.ids:
        options, column = table_options(args, args.ids), side_columns.get("id_column")
        ids = io.read_ids(args.ids, options, n_rows=data.X.shape[0], column=column)
        data = replace(data, ids=ids)
    return with_label_file(data, args, side_columns.get("label_column"))


def _read_codes(paths: Sequence[str], args: Namespace, n_bits: int | None) -> Dataset:
    paths, form = in_shard_order(paths), None if args.codes is True else args.codes
    with stage("Reading"):
        return io.read_codes(paths, table_options(args, paths[0]), form=form, n_bits=n_bits)


def row_ids(data: Dataset) -> Array:
    """Return the ids, which are the row numbers if the file has none."""
    return np.arange(data.X.shape[0]) if data.ids is None else data.ids


def with_label_file(data: Dataset, args: Namespace, column: str | None = None) -> Dataset:
    """Attach the file of --labels."""
    if not (path := getattr(args, "labels", None)):
        return data
    y, classes = io.read_labels(path, row_ids(data), table_options(args, path), column=column)
    return replace(data, y=y, classes=classes)


def with_graph_file(data: Dataset, args: Namespace) -> Dataset:
    """Attach the file of --graph."""
    return replace(data, graph=read_graph(args, row_ids(data))) if args.graph else data


def read_graph(args: Namespace, ids: Array) -> Any:
    """Read the file of --graph, as links among the rows with these ids."""
    return io.read_graph(
        args.graph,
        ids,
        table_options(args, args.graph),
        header=args.graph_header,
        weight_column=args.weight_column,
        skip_unknown=args.skip_unknown,
    )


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


def batches(n_rows: int, size: int, name: str) -> Iterator[slice]:
    """Cut rows into slices, and show the progress through them."""
    return track(chunks(n_rows, 1, size), name)
