"""An index as plain values and arrays, for files and pickles."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

State: TypeAlias = dict[str, Any]


class Pieces(NamedTuple):
    """An array given a few rows at a time, so that one on disk is saved without being loaded."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[NDArray[Any]]


def joined(state: Any) -> Any:
    """`state` with each array whole."""
    if isinstance(state, Pieces):
        empty = np.empty((0, *state.shape[1:]), state.dtype)
        return np.concatenate([empty, *state.pieces], dtype=state.dtype)
    if isinstance(state, dict):
        return {name: joined(value) for name, value in state.items()}
    return state


def stored_array(
    state: State, name: str, shape: tuple[int | None, ...], *dtypes: DTypeLike
) -> NDArray[Any]:
    """An array of `state`, checked for its type and shape. None stands for any length."""
    array = state[name]
    if not (
        isinstance(array, np.ndarray)
        and array.dtype in dtypes
        and array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"{name} has the wrong type or shape")
    return np.ascontiguousarray(array)
