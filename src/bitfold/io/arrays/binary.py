"""The raw vector formats of the TEXMEX corpus (.fvecs) and of big-ann-benchmarks (.fbin)."""

from pathlib import Path

import numpy as np

from bitfold.io._dataset import Array

VECS_TYPES = {"fvecs": "<f4", "ivecs": "<i4", "bvecs": "u1"}
BIN_TYPES = {"fbin": "<f4", "f16bin": "<f2", "ibin": "<i4", "u8bin": "u1", "i8bin": "i1"}


def read_vecs(path: Path, format_: str) -> Array:
    """Map a file in which each row is its int32 width and then its values."""
    dtype = np.dtype(VECS_TYPES[format_])
    (width,) = _read_header(path, "<i4", 1)
    size, row_bytes = path.stat().st_size, 4 + width * dtype.itemsize
    if width <= 0:
        raise ValueError(f"row 0 claims {width} values")
    if size % row_bytes:
        raise ValueError(
            f"rows of {width:,} values take {row_bytes:,} bytes each, but the file has {size:,}: "
            "it is cut short, or of another format"
        )
    rows = np.memmap(path, np.uint8, "r", shape=(size // row_bytes, row_bytes))
    widths = rows[:, :4].view("<i4")[:, 0]
    if widths.min() != widths.max():
        row = int(np.argmax(widths != width))
        raise ValueError(f"row {row} claims {widths[row]} values, but row 0 has {width}")
    return rows[:, 4:].view(dtype)


def read_bin(path: Path, format_: str) -> Array:
    """Map a file that is a uint32 row count, a uint32 width, and then the values."""
    dtype = np.dtype(BIN_TYPES[format_])
    n_rows, width = _read_header(path, "<u4", 2)
    promised, held = n_rows * width * dtype.itemsize, path.stat().st_size - 8
    # In big-ann-benchmarks' ground truth, the neighbours are followed by as many distances.
    if held != promised and not (format_ == "ibin" and held == 2 * promised):
        raise ValueError(
            f"the header promises {n_rows:,} rows of {width:,} values ({promised:,} bytes), "
            f"but the file holds {held:,} bytes of values"
        )
    if not promised:
        raise ValueError("the file holds no vectors")
    return np.memmap(path, dtype, "r", offset=8, shape=(n_rows, width))


def _read_header(path: Path, dtype: str, count: int) -> list[int]:
    values = np.fromfile(path, dtype, count)
    if len(values) < count:
        raise ValueError("the file ends inside its header")
    return [int(value) for value in values]
