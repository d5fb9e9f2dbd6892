"""NumPy's .npy and .npz files."""

import math
import sys
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from bitfold.io._dataset import Array
from bitfold.io.arrays.named import NamedArrays

_MAX_DEFLATE_RATIO = 1032

#: The shape, whether the order is Fortran's, and the type.
_Header = tuple[tuple[int, ...], bool, np.dtype[Any]]


def read_npy(path: Path) -> Array:
    """Map an .npy file."""
    with _refusing_damage(), path.open("rb") as file:
        shape, is_fortran, dtype = _check_header(file, path.stat().st_size, "the array")
        order: Any = "F" if is_fortran else "C"
        return _check_text(np.memmap(file, dtype, "r", file.tell(), shape, order))


def open_npz(path: Path) -> NamedArrays:
    """List the arrays of an .npz file. A pickled one counts as having no shape."""
    shapes = {}
    with _refusing_damage(), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with _open_member(path, archive, member) as (file, _):
                    shape, _, dtype = _read_header(file)
                shapes[member.removesuffix(".npy")] = () if dtype.hasobject else shape
    return NamedArrays(shapes, partial(_read_member, path))


def _read_member(path: Path, name: str) -> Array:
    with (
        _refusing_damage(),
        zipfile.ZipFile(path) as archive,
        _open_member(path, archive, f"{name}.npy") as (file, size),
    ):
        _check_header(file, size, f"array {name!r}")
        file.seek(0)
        return _check_text(npy.read_array(file))


@contextmanager
def _open_member(
    path: Path, archive: zipfile.ZipFile, name: str
) -> Iterator[tuple[IO[bytes], int]]:
    """Yield a member, and the most bytes that it can hold."""
    member = archive.getinfo(name)
    if not 0 <= member.header_offset < path.stat().st_size:
        raise zipfile.BadZipFile(f"{name} lies outside it")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way that NumPy does not use")
    # The zip directory's sizes are claims too.
    room = min(member.compress_size, path.stat().st_size)
    if member.compress_type == zipfile.ZIP_DEFLATED:
        room *= _MAX_DEFLATE_RATIO
    with archive.open(member) as file:
        yield file, min(member.file_size, room)


def _read_header(file: IO[bytes]) -> _Header:
    first_version = npy.read_magic(file) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    return read(file)


def _check_header(file: IO[bytes], size: int, what: str) -> _Header:
    shape, is_fortran, dtype = _read_header(file)
    if dtype.hasobject:
        raise ValueError(
            f"{what} holds pickled objects, which could run code; save it as numbers or as str"
        )
    promised, held = math.prod(shape) * max(dtype.itemsize, 1), size - file.tell()
    if promised > held or min(shape, default=0) < 0:
        raise ValueError(
            f"the header of {what} promises shape {shape} ({promised:,} bytes), "
            f"but the file holds {held:,} bytes of values"
        )
    return shape, is_fortran, dtype


def _check_text(array: Array) -> Array:
    if array.dtype.kind == "U" and array.size:
        characters = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
        if characters.max(initial=0) > sys.maxunicode:
            raise ValueError("an array of text holds something that is not Unicode")
    return array


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Turn the many ways in which zipfile and NumPy's header parser fail into one."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        tokenize.TokenError,
        EOFError,
        OverflowError,
        RuntimeError,
        SyntaxError,
        TypeError,
    ) as error:
        raise ValueError(f"the file is damaged, or was not written by NumPy ({error})") from error
