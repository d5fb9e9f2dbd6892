"""A saved index: opening it, changing it, and reading files that are to fit it."""

import fcntl
import json
import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

import bitfold
from bitfold._common.ids import as_text
from bitfold.cli._inputs import Array, match_columns, read_graph, read_items
from bitfold.io import Dataset, NoSuchColumn, match_ids, unguard_formula
from bitfold.storage import load_without_codes, read_metadata

# Keys of an index's metadata: the names of its columns, how its libsvm file numbered them, and
# the option that `build` named each column with.
_COLUMNS, _FIRST_FEATURE, _ROLES = "columns", "first_feature", "roles"
_SEPARATOR = "\x1f"


def is_index(saved: Any) -> bool:
    """Say whether something that was loaded is an index."""
    # In this order, an index of codes never waits for scikit-learn.
    return isinstance(saved, bitfold.HammingIndex) or isinstance(saved, bitfold.VectorIndex)  # noqa: SIM101


def load_index(path: str, verify: bool = False, with_codes: bool = True) -> Any:
    """Map a saved index. It opens sooner if the command has no use for a hasher's codes."""
    if with_codes:
        index = bitfold.load(path, mmap=True, verify=verify)
    else:
        index = load_without_codes(path, verify=verify)
    if not is_index(index):
        raise ValueError(f"{path} holds a {type(index).__name__}, and no index")
    return index


def check_metric(index: Any, args: Namespace) -> None:
    """Refuse a --metric that is not the index's own."""
    if args.metric not in (None, getattr(index, "metric", None)):
        raise ValueError(f"{args.index} was not built with --codes --metric {args.metric}")


@contextmanager
def changing(path: str) -> Iterator[Any]:
    """Yield an index, and save it afterwards."""
    os.stat(path)
    with sole_writer(path):
        # Saving computes new checksums, which must not vouch for damaged bytes.
        index = load_index(path, verify=True)
        yield index
        bitfold.save(index, path, read_metadata(path))


@contextmanager
def sole_writer(path: str) -> Iterator[None]:
    """Make commands that write an index take turns, or the later save would undo the earlier.

    The lock is on a file of its own. NFS locks only what is open for writing, and on SMB a lock
    keeps even its holder from opening the file again.
    """
    folder, name = os.path.split(os.path.realpath(path))
    lock = os.path.join(folder, f".{name[:50]}.lock")
    while True:
        with open(os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b") as file:
            with suppress(OSError):
                os.fchmod(file.fileno(), 0o666)  # other users must be able to wait on it
            fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held the lock has removed its file.
            if _is_still_there(file.fileno(), lock):
                try:
                    yield
                finally:
                    with suppress(OSError):
                        os.unlink(lock)
                return


def _is_still_there(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except OSError:
        return False


def column_metadata(data: Dataset, args: Namespace) -> dict[str, str]:
    """Record the columns' names and roles, for reading later files."""
    if data.first_feature is not None:
        return {_FIRST_FEATURE: str(data.first_feature)}
    # A position means nothing in another file.
    roles = {n: role for n, role in _roles(args).items() if n != "none" and not n.isdecimal()}
    metadata = {_ROLES: json.dumps(roles)} if roles else {}
    return metadata | ({_COLUMNS: _SEPARATOR.join(data.columns)} if data.columns else {})


def _roles(args: Namespace) -> dict[str, str]:
    """The option that names each column. Later files' labels are of no use."""
    pairs = [(name, "ignore") for name in (*args.ignore, args.label_column)]
    pairs += [(args.id_column, "id_column"), (args.features, "features")]
    return {name: role for name, role in pairs if name}


def _read_in_roles(
    paths: Sequence[str], args: Namespace, metadata: dict[str, str], **how: Any
) -> Dataset:
    """Give each column that the files have its recorded role, unless an option says otherwise."""
    recorded, given = json.loads(metadata.get(_ROLES, "{}")), _roles(args)
    roles = {name: role for name, role in recorded.items() if name not in given}
    while True:
        own = Namespace(**vars(args) | {"ignore": list(args.ignore)})
        for name, role in roles.items():
            if role == "features" and not args.features:
                own.features = name
            elif role == "id_column" and not (args.id_column or args.ids):
                own.id_column = name
            else:
                own.ignore.append(name)
        try:
            return read_items(paths, own, **how)
        except NoSuchColumn as error:
            if roles.pop(error.wanted, None) is None:
                raise


def read_like(model: Any, paths: Sequence[str], args: Namespace) -> Dataset:
    """Read items for the index or hasher in `args.index`, with its columns in its order."""
    metadata = read_metadata(args.index)
    if isinstance(model, bitfold.HammingIndex):
        return _read_in_roles(paths, args, metadata, as_codes=True, n_bits=model.n_bits)
    if getattr(args, "codes", None):
        raise ValueError(f"{args.index} takes vectors; --codes goes with an index built by --codes")
    data = _read_in_roles(paths, args, metadata)
    if data.first_feature is not None:
        width = getattr(model, "n_features", None) or model.n_features_in_
        first = int(metadata.get(_FIRST_FEATURE, data.first_feature))
        return replace(data, X=_renumber(data.X, data.first_feature - first, width, paths[0]))
    # What was made from a data frame knows the names too. An empty index may know nothing yet.
    if isinstance(model, bitfold.VectorIndex):
        trained = model.columns if len(model) or model.hasher is not None else ()
    else:
        trained = getattr(model, "feature_names_in_", ())
    names = metadata[_COLUMNS].split(_SEPARATOR) if metadata.get(_COLUMNS) else list(trained)
    return match_columns(data, names, paths[0])


def _renumber(X: Any, shift: int, width: int, path: str) -> Any:
    """A libsvm file shows neither where its features start, nor where they end."""
    columns = X.indices + shift
    if X.nnz and not 0 <= columns.min() <= columns.max() < width:
        raise ValueError(f"{path} uses a feature that is not among the {width:,} of the index")
    return type(X)((X.data, columns, X.indptr), shape=(X.shape[0], width))


def find_typed(typed: Array, stored: Array) -> Array:
    """Return the row of each id that a user typed or listed, or -1."""
    rows = match_ids(typed, stored)
    if typed.dtype == object and (missing := rows < 0).any():
        rows[missing] = match_ids(np.array([*map(unguard_formula, typed[missing])], object), stored)
    return rows


def read_links(
    args: Namespace, new_ids: Array, stored_ids: Array, adding: bool
) -> list[dict[Any, float]]:
    """Read --graph as each new row's links to stored items (or, if `adding`, new ones)."""
    is_unknown = match_ids(new_ids, stored_ids) < 0
    parts = [stored_ids, new_ids[is_unknown]]
    ids = np.concatenate(parts if new_ids.dtype == stored_ids.dtype else list(map(as_text, parts)))
    graph = read_graph(args, ids)
    # A query may share its name with another, stored item. Then only the source is a query.
    if adding or is_unknown.all():
        graph = graph + graph.T
    targets = ids if adding else stored_ids
    links = graph[match_ids(new_ids, ids)][:, : len(targets)].tolil()
    if not links.nnz and not args.skip_unknown:
        raise ValueError(f"{args.graph} has no link from these rows to the index")
    return [
        dict(zip(targets[columns].tolist(), weights, strict=True))
        for columns, weights in zip(links.rows, links.data, strict=True)
    ]
