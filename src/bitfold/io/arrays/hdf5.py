"""HDF5 files, such as those of ann-benchmarks."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bitfold._common.extras import require
from bitfold.io._dataset import Array
from bitfold.io.arrays.named import NamedArrays


def open_hdf5(path: Path) -> NamedArrays:
    """List what is at the top of the file, and read the name of its distance."""
    with _opened(path) as file:
        shapes = {name: getattr(_stored(file, name), "shape", None) or () for name in file}
        distance = file.attrs.get("distance")
        metric = None if distance is None else np.asarray(distance).astype(str).item()
    return NamedArrays(shapes, partial(_read_array, path), metric)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with require("h5py", "hdf5").File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        raise ValueError(f"the file is damaged, or is not HDF5 ({error})") from error


def _stored(file: Any, name: str) -> Any:
    """The data set of this name, unless it points to another file."""
    h5py = require("h5py", "hdf5")
    stored = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
    is_here = isinstance(stored, h5py.Dataset) and not stored.external and not stored.is_virtual
    return stored if is_here else None


def _read_array(path: Path, name: str) -> Array:
    h5py = require("h5py", "hdf5")
    with _opened(path) as file:
        if (stored := _stored(file, name)) is None:
            raise ValueError(f"{name!r} is not a data set that is stored in this file")
        if stored.chunks:
            sides = zip(stored.shape, stored.chunks, strict=True)
            complete = math.prod(-(-n // c) for n, c in sides) <= stored.id.get_num_chunks()
        else:
            complete = stored.nbytes <= min(stored.id.get_storage_size(), path.stat().st_size)
        if not complete:
            raise ValueError(
                f"{name!r} promises shape {stored.shape}, which the file does not hold"
            )
        if h5py.check_string_dtype(stored.dtype):
            return np.asarray(stored.asstr("utf-8")[()], object)
        if stored.dtype.kind not in "biuf":
            raise ValueError(f"{name!r} must hold numbers or text, not {stored.dtype}")
        offset = stored.id.get_offset()
        # HDF5 can describe number types that NumPy lacks; those need its conversion.
        if offset is None or stored.id.get_type() != h5py.h5t.py_create(stored.dtype, logical=True):
            return np.asarray(stored[()])
        return np.memmap(path, stored.dtype, "r", offset=offset, shape=stored.shape)
