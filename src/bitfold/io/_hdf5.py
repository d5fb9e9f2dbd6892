"""HDF5 files in the layout of ann-benchmarks."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from bitfold._common.extras import require
from bitfold.io._dataset import Array, Dataset


def read_hdf5(path: Path) -> Dataset:
    """Read ``train`` (or the file's only data set), ``test``, ``neighbors`` and the distance."""
    h5py = require("h5py", "hdf5")
    try:
        with h5py.File(path, "r") as file:
            names = list(file)
            if "train" not in names and len(names) != 1:
                raise ValueError(f"there is no data set 'train'; the file has {names}")
            metric = file.attrs.get("distance")
            return Dataset(
                X=_read_matrix(path, file, "train" if "train" in names else names[0]),
                queries=_read_matrix(path, file, "test") if "test" in names else None,
                true_rows=_read_matrix(path, file, "neighbors") if "neighbors" in names else None,
                metric=None if metric is None else np.asarray(metric).astype(str).item(),
            )
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        raise ValueError(f"the file is damaged, or is not HDF5 ({error})") from error


def _read_matrix(path: Path, file: Any, name: str) -> Array:
    h5py = require("h5py", "hdf5")
    stored = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
    if not isinstance(stored, h5py.Dataset) or stored.external or stored.is_virtual:
        raise ValueError(f"{name!r} is not a data set that is stored in this file")
    if stored.ndim != 2 or stored.dtype.kind not in "biuf":
        raise ValueError(f"{name!r} must be 2-D numbers, not {stored.ndim}-D {stored.dtype}")
    size = path.stat().st_size
    if stored.chunks:
        n_chunks = math.prod(-(-n // c) for n, c in zip(stored.shape, stored.chunks, strict=True))
        complete = n_chunks <= stored.id.get_num_chunks()
    else:
        complete = stored.nbytes <= min(stored.id.get_storage_size(), size)
    if not complete:
        raise ValueError(f"{name!r} promises shape {stored.shape}, which the file does not hold")
    offset = stored.id.get_offset()
    # HDF5 can describe number types that NumPy lacks; those need its conversion.
    if offset is None or stored.id.get_type() != h5py.h5t.py_create(stored.dtype, logical=True):
        return np.asarray(stored[()])
    return np.memmap(path, stored.dtype, "r", offset=offset, shape=stored.shape)
