"""From a name to the files that it stands for, and their format."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from bitfold._common.extras import require
from bitfold.io._dataset import NoSuchColumn, log
from bitfold.io.arrays.binary import BIN_TYPES, VECS_TYPES

Name: TypeAlias = str | os.PathLike[str]
T = TypeVar("T", str, Path)

# Each ending that is known, which is also a name for its format, and the reader that it gets.
_READERS = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt", "edges", "edgelist"), "text"),
    **dict.fromkeys(("vec", "emb", "glove", "word2vec", "fasttext"), "words"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("feather", "arrow"), "feather"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    **dict.fromkeys(("hdf5", "h5"), "hdf5"),
    **dict.fromkeys(("libsvm", "svmlight", "svm"), "libsvm"),
    **{name: name for name in ("json", "npy", "npz", "mat", "safetensors", "mtx")},
    **dict.fromkeys(VECS_TYPES, "vecs"),
    **dict.fromkeys(BIN_TYPES, "bin"),
}
_TABLES = ("text", "words", "parquet", "feather", "jsonl", "json")
_STREAMED = ("text", "words", "jsonl", "json", "libsvm", "mtx")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@dataclass(frozen=True)
class File:
    """A file and its format. `keys` are the folders above it that are named ``key=value``."""

    path: Path
    format: str
    keys: tuple[str, ...] = ()

    @property
    def reader(self) -> str:
        return _READERS[self.format]

    @property
    def is_table(self) -> bool:
        return self.reader in _TABLES

    @property
    def codec(self) -> str | None:
        return _CODECS.get(self.path.suffix.lower())

    def open(self) -> Any:
        """Open the file's bytes, uncompressed."""
        return self.open_in_arrow() if self.codec else self.path.open("rb")

    def open_in_arrow(self) -> Any:
        """As `open`, for Arrow's readers. Given a name, they would take some for addresses."""
        pa = require("pyarrow", "tables")
        # Arrow expands a leading ~.
        stream = pa.OSFile(os.fsencode(self.path.absolute()))
        return pa.CompressedInputStream(stream, self.codec) if self.codec else stream


def format_by_name(name: Name) -> str | None:
    """Return the format that a file's name stands for, if any. A folder's is Parquet."""
    path = Path(name)
    if path.is_dir():
        return "parquet"
    ending = (Path(path.stem) if path.suffix.lower() in _CODECS else path).suffix[1:].lower()
    return ending if ending in _READERS else None


def in_natural_order(names: Iterable[T]) -> list[T]:
    """Sort names so that part 2 comes before part 10."""

    def key(name: T) -> list[Any]:
        pieces = re.split(r"([0-9]+)", str(name))
        return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]

    return sorted(sorted(names), key=key)


def find_files(names: Name | Sequence[Name], format_: str | None) -> list[File]:
    """Return the files that these names, patterns and folders stand for, in order."""
    if format_ is not None and (format_ := format_.lower().lstrip(".")) not in _READERS:
        raise ValueError(f"the format {format_!r} is not one of {' '.join(_READERS)}")
    files: list[File] = []
    for name in [names] if isinstance(names, str | os.PathLike) else names:
        matches = [] if os.path.lexists(name) else in_natural_order(glob.glob(os.fspath(name)))
        for path in map(Path, matches or [os.fspath(name)]):
            files += _list_folder(path, format_) if path.is_dir() else [_file(path, format_)]
    if not files:
        raise ValueError("no file is named")
    return files


def describe(files: Sequence[File]) -> str:
    """Name some files in a message."""
    first, last = files[0].path, files[-1].path
    return f"{first} to {last} ({len(files):,} files)" if len(files) > 1 else str(first)


@contextmanager
def blaming(*files: File) -> Iterator[None]:
    """Put the files' name on any complaint."""
    try:
        yield
    except NoSuchColumn as error:
        raise NoSuchColumn(f"{describe(files)}: {error}", error.wanted) from error
    except (ValueError, TypeError, NotImplementedError, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise ValueError(f"{describe(files)}: {error}") from error


def _file(path: Path, format_: str | None, keys: tuple[str, ...] = ()) -> File:
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError(f"{path}: a pipe or a device cannot be read twice; save it as a file")
    if not (format_ := format_ or format_by_name(path)):
        raise ValueError(
            f"{path}: the name must end in one of .{' .'.join(_READERS)}; "
            "or pass one of those as --input-format"
        )
    file = File(path, format_, keys)
    if file.codec and file.reader not in _STREAMED:
        raise ValueError(f"{path}: only text may be compressed; unpack the file first")
    return file


def _list_folder(folder: Path, format_: str | None) -> list[File]:
    """The parts of a data set. Spark and Dask begin the names of their other files with _ or ."""
    paths = [
        path
        for path in in_natural_order(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(("_", ".")) for p in _below(folder, path))
    ]
    format_ = format_ or "parquet"
    parts = [p for p in paths if _READERS.get(format_by_name(p) or "") == _READERS[format_]]
    if not any(path.suffix for path in paths):
        parts = paths  # as Hive names them
    if not parts:
        raise ValueError(
            f"{folder}: the directory holds no {format_} files; for others, pass --input-format"
        )
    if others := sorted({*paths} - {*parts}):
        log.info("%s: left out %d files, such as %s", folder, len(others), others[0].name)
    return [
        _file(path, format_, tuple(name for name in _below(folder, path)[:-1] if "=" in name))
        for path in parts
    ]


def _below(folder: Path, path: Path) -> tuple[str, ...]:
    return path.relative_to(folder).parts
