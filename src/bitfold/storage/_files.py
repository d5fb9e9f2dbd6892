"""`save` and `load`."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bitfold._common.atomic import replacing
from bitfold._common.checks import check_flag
from bitfold.storage import _archive
from bitfold.storage._objects import build, take_apart
from bitfold.storage._registry import saved_type_of
from bitfold.storage._tree import Saved, decode, encode, transformed
from bitfold.storage.migrations import migrated

_TRUE_DISTANCES = ("euclidean", "cosine", "dot")


def save(obj: Any, path: str | os.PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
    """Write a hasher or an index to a file.

    The save is atomic: if it fails or is killed, an earlier file at `path` stays whole. `path` may
    be the file that `obj` is mapped from.

    Parameters
    ----------
    obj : Hasher, HammingIndex, VectorIndex, HashFeatures or HashingNeighborsTransformer
    path : str or path
        Used as given, with no suffix added.
    metadata : dict of str to str, optional
        Your own notes, which `read_metadata` returns.

    Examples
    --------
    >>> import bitfold, os, tempfile
    >>> index = bitfold.HammingIndex(n_bits=8)
    >>> index.add([[1], [2]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bitfold.save(index, os.path.join(folder, "codes.bitfold"))
    ...     len(bitfold.load(os.path.join(folder, "codes.bitfold")))
    2
    """
    if not _is_saveable(obj):
        raise TypeError(f"obj must be a hasher or an index, got {type(obj).__name__}")
    notes = dict(metadata or {})
    if not all(isinstance(text, str) for text in (*notes, *notes.values())):
        raise TypeError("metadata must map strings to strings")
    arrays: dict[str, Any] = {}
    manifest = {"metadata": notes, "object": encode(take_apart(obj), "", arrays)}
    with replacing(path) as file:
        _archive.write(file, manifest, arrays)


def load(
    path: str | os.PathLike[str],
    mmap: bool = False,
    *,
    verify: bool | None = None,
    trusted: Sequence[type] = (),
) -> Any:
    """Read what `save` wrote, in this release or an earlier one. No code from it is ever run.

    Parameters
    ----------
    path : str or path
    mmap : bool
        Map the arrays, so that opening takes the same time at any size. Changes to a mapped index
        are made in memory. The file may be replaced meanwhile, as `save` does, but not edited.
    verify : bool, optional
        Whether to check the arrays' checksums, which reads them all. The default is ``not mmap``.
        The file's structure is always checked.
    trusted : list of classes
        Your own subclasses of `Hasher` that the file may hold.

    Raises
    ------
    ValueError
        If the file is truncated, altered, foreign or from a newer release.
    """
    mmap = check_flag(mmap, "mmap")
    check = not mmap if verify is None else check_flag(verify, "verify")
    trusted = list(trusted)
    if not all(isinstance(kind, type) for kind in trusted):
        raise TypeError(f"trusted must be a list of classes, got {trusted!r}")
    with _reading(path) as reader:
        return _built(_tree(reader, mmap, check, trusted))


def load_without_codes(path: str | os.PathLike[str], *, verify: bool = False) -> Any:
    """As ``load(path, mmap=True)``, but an index that ranks by true distance has no hasher.

    It gives the same hits, and opens without importing scikit-learn, which takes most of a short
    program's time. Saving it would lose the hasher and the codes.
    """
    with _reading(path) as reader:
        tree = _tree(reader, True, check_flag(verify, "verify"), ())
        state = tree.fields if isinstance(tree, Saved) and tree.name == "vector_index" else {}
        if "codes" in state and state["hasher"] and state["rerank"] in _TRUE_DISTANCES:
            learned = state["hasher"].fields
            state["n_features"] = learned["n_features_in"]
            state["columns"] = tuple(learned.get("feature_names_in", ()))
            state["hasher"], state["codes"] = None, np.empty((len(state["codes"]), 0), np.uint8)
            state.pop("length", None)
        return _built(tree)


def _tree(reader: _archive.Reader, mmap: bool, check: bool, trusted: Sequence[type]) -> Any:
    node = reader.manifest["object"]
    tree = decode(node, lambda name: reader.array(name, mmap, check), trusted)
    return migrated(tree, reader.version)


def _built(tree: Any) -> Any:
    obj = transformed(tree, build)
    if not _is_saveable(obj):
        raise ValueError("it holds neither a hasher nor an index")
    return obj


def read_metadata(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return the `metadata` that `save` was given, without loading the rest."""
    with _reading(path) as reader:
        return {key: str(text) for key, text in reader.manifest["metadata"].items()}


def _is_saveable(obj: Any) -> bool:
    saved = saved_type_of(type(obj))
    return saved is not None and saved.form != "stage"


@contextlib.contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[_archive.Reader]:
    """Open a file, and report whatever its contents cause as one ValueError."""
    with open(os.fspath(path), "rb") as file:
        try:
            reader = _archive.Reader(file)
            reader.check_structure()
            yield reader
        except MemoryError:
            raise
        except _archive.Refused as error:
            raise ValueError(f"cannot load {path}: {error}") from None
        except Exception as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(
                f"cannot load {path}: it is truncated, damaged or not a bitfold file ({cause})"
            ) from error
