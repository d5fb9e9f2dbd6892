"""Files of named arrays: what they have in common, and safetensors and MATLAB."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold._common.checks import check_features
from bitfold.io._dataset import Array, NoSuchColumn


class NamedArrays:
    """The arrays of a file, each read only when it is asked for."""

    def __init__(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        read: Callable[[str], Any],
        metric: str | None = None,
    ) -> None:
        self.shapes, self._read, self.metric = shapes, read, metric
        self.unread = list(shapes)

    def __contains__(self, name: str) -> bool:
        return name in self.shapes

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            message = f"there is no array {name!r}; the file has {list(self.shapes)[:12]}"
            raise NoSuchColumn(message, name)
        self.unread = [other for other in self.unread if other != name]
        return self._read(name)

    def get(self, name: str | None) -> Any:
        """Return the named array, or None if there is none."""
        return self[name] if name is not None and name in self else None

    def first_of(self, *names: str) -> str | None:
        """Return the first of these names that the file has."""
        return next((name for name in names if name in self), None)


def open_safetensors(path: Path) -> NamedArrays:
    """List the tensors of a safetensors file."""
    from safetensors import SafetensorError, safe_open

    with _refusing("safetensors", SafetensorError), safe_open(path, "numpy") as file:
        shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.offset_keys()}
    return NamedArrays(shapes, partial(_read_tensor, path))


def _read_tensor(path: Path, name: str) -> Array:
    from safetensors import SafetensorError, deserialize, safe_open

    with _refusing("safetensors", SafetensorError), safe_open(path, "numpy") as file:
        dtype = file.get_slice(name).get_dtype()
        if dtype.startswith(("F8_", "F6_", "F4")):
            raise ValueError(f"{name!r} is of type {dtype}; save it with 16 bits or more")
        if dtype != "BF16":
            return file.get_tensor(name)
        # NumPy has no bfloat16, which is the upper half of a float32.
        tensor = dict(deserialize(path.read_bytes()))[name]
        halves = np.frombuffer(tensor["data"], "<u2").reshape(tensor["shape"])
        return np.left_shift(halves, 16, dtype=np.uint32).view(np.float32)


def open_matlab(path: Path) -> NamedArrays:
    """List the variables of a .mat file."""
    from scipy.io import matlab

    with _reading_matlab(path) as file:
        if matlab.matfile_version(file)[0] == 2:
            raise ValueError("this is version 7.3, which SciPy cannot read; save it with '-v7'")
        shapes = {name: shape for name, shape, _ in matlab.whosmat(file)}
    return NamedArrays(shapes, partial(_read_variable, path))


def _read_variable(path: Path, name: str) -> Any:
    from scipy.io import loadmat

    with _reading_matlab(path) as file:
        values = loadmat(file, variable_names=[name])[name]
    if sp.issparse(values):
        return check_features(values, repr(name))
    if values.dtype == object and all(cell.size == 1 for cell in values.flat):
        values = np.array([cell.item() for cell in values.flat])
    # MATLAB pads the rows of a matrix of characters.
    return np.strings.rstrip(values) if values.dtype.kind == "U" else values


@contextmanager
def _reading_matlab(path: Path) -> Iterator[Any]:
    from scipy.io.matlab import MatReadError

    faults = (MatReadError, OSError, IndexError, KeyError, zlib.error)
    with path.open("rb") as file, _refusing("MATLAB's", *faults):
        yield file


@contextmanager
def _refusing(format_: str, *faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as error:
        raise ValueError(f"the file is damaged, or is not {format_} ({error})") from error
