"""Where the benchmarks find their data."""

import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: For data that a script has made, and for peers' indexes that take minutes to build.
CACHE = Path(os.environ.get("BITFOLD_CACHE", Path.home() / ".cache/bitfold"))


class MissingData(Exception):
    """A data set is not on this machine, so the work that needs it is skipped."""


def data_file(name: str) -> Path:
    """A file in the folder that BITFOLD_DATA names."""
    path = Path(os.environ.get("BITFOLD_DATA", "."), name)
    if not path.exists():
        raise MissingData(f"set BITFOLD_DATA to a folder that holds {name}")
    return path


def mnist_images() -> NDArray[np.float32]:
    """The 70,000 x 784 MNIST digits."""
    with np.load(data_file("mnist.npz")) as arrays:
        return arrays["X"].astype(np.float32)


def fashion_images() -> NDArray[np.float32]:
    """The 60,000 x 784 training images of Fashion-MNIST, from Debian's package."""
    path = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
    if not path.exists():
        raise MissingData("install the Debian package dataset-fashion-mnist")
    pixels = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784).astype(np.float32)


def unit_length(rows: NDArray[Any]) -> NDArray[np.float32]:
    rows = rows.astype(np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def stored_embeddings(name: str) -> NDArray[np.float32]:
    """A set of BITFOLD_DATA, at unit length."""
    with np.load(data_file(f"{name}.npz")) as arrays:
        return unit_length(arrays["X"])


def made_embeddings(name: str) -> NDArray[np.float32]:
    """The dictionary or the words, at unit length and in random order."""
    if not (CACHE / f"{name}.npy").exists():
        raise MissingData(f"make the {name} as bench/embeddings.py describes")
    return np.load(CACHE / f"{name}.npy")
