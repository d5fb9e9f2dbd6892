"""Objects as JSON and named arrays, and back. Only known classes are ever created."""

import dataclasses
import math
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitfold
from bitfold._common.checks import as_matrix
from bitfold._common.state import Pieces
from bitfold.index._base import Index
from bitfold.storage._archive import Refused

_STAGE_PACKAGES = ("bitfold.hashers.", "bitfold.graph.")


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def is_estimator(kind: Any) -> bool:
    return issubclass(kind, (bitfold.Hasher, bitfold.HashingNeighborsTransformer))


def _is_stage(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) and kind.__module__.startswith(_STAGE_PACKAGES)


def _class_name(kind: type) -> str:
    """Our classes go by their bare names, so that files outlive a move between modules."""
    ours = kind.__module__.startswith("bitfold.")
    return kind.__name__ if ours else f"{kind.__module__}.{kind.__qualname__}"


def encode(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """Return `value` as JSON, and put its arrays in `arrays`, named from `path` on."""

    def each(items: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
        return {key: encode(item, f"{path}/{key}".lstrip("/"), arrays) for key, item in items}

    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return {"type": "scalar", "array": encode(np.asarray(value), path, arrays)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray | Pieces) and value.dtype.kind in "biuf":
        arrays[f"{path}.npy"] = value
        return {"type": "array", "file": f"{path}.npy"}
    if isinstance(value, np.ndarray) and all(isinstance(item, str) for item in value):
        return {"type": "strings", "items": value.tolist()}
    if type(value) in (tuple, list):
        return {"type": type(value).__name__, "items": list(each(enumerate(value)).values())}
    if type(value) is dict and all(isinstance(key, str) and key.isidentifier() for key in value):
        return {"type": "dict", "items": each(value.items())}
    if isinstance(value, Index):
        kind = "HammingIndex" if isinstance(value, bitfold.HammingIndex) else "VectorIndex"
        return {"type": "index", "class": kind, "state": each(value._export().items())}
    if getattr(value, "format", None) == "csr":
        parts = each((name, getattr(value, name)) for name in ("data", "indices", "indptr"))
        return {"type": "csr", "shape": [int(length) for length in value.shape], **parts}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # It has no part in encoding.
    if _is_stage(type(value)):
        fields = each((f.name, getattr(value, f.name)) for f in dataclasses.fields(value) if f.init)
        return {"type": "stage", "class": type(value).__name__, "fields": fields}
    if is_estimator(type(value)):
        return {
            "type": "estimator",
            "class": _class_name(type(value)),
            "parameters": each(value.get_params(deep=False).items()),
            "learned": each(item for item in vars(value).items() if _is_learned(item[0])),
        }
    raise TypeError(f"cannot save {path or 'obj'}, of type {type(value).__name__}")


def _stage_class(name: str) -> Any:
    """A stage's module is loaded by now, since its hasher's class is looked up first."""
    for module_name, module in list(sys.modules.items()):
        kind = vars(module).get(name) if module_name.startswith(_STAGE_PACKAGES) else None
        if isinstance(kind, type) and _is_stage(kind):
            return kind
    raise Refused(f"it holds a {name!r}, which this release of bitfold does not have")


def _estimator_class(name: str, trusted: Iterable[type]) -> Any:
    kind = getattr(bitfold, name) if name in bitfold._HOMES else None
    kind = {_class_name(own): own for own in trusted}.get(name, kind)
    if isinstance(kind, type) and is_estimator(kind):
        return kind
    raise Refused(f"it holds a {name!r}, which is not bitfold's; pass that class in trusted=[...]")


def decode(node: Any, read: Callable[[str], NDArray[Any]], trusted: Iterable[type]) -> Any:
    """The inverse of `encode`. `read` gives an array by its name."""

    def one(child: Any) -> Any:
        return decode(child, read, trusted)

    def each(children: dict[str, Any]) -> dict[str, Any]:
        return {key: one(child) for key, child in children.items()}

    match node:
        case None | int() | float() | str():
            return node
        case {"type": "scalar", "array": array}:
            return one(array)[()]
        case {"type": "float", "value": str(text)}:
            return float(text)
        case {"type": "array", "file": str(name)}:
            return read(name)
        case {"type": "strings", "items": list(items)}:
            return np.array([str(item) for item in items], object)
        case {"type": "tuple", "items": list(items)}:
            return tuple(map(one, items))
        case {"type": "list", "items": list(items)}:
            return list(map(one, items))
        case {"type": "dict", "items": dict(items)}:
            return each(items)
        case {"type": "index", "class": "HammingIndex" | "VectorIndex" as name, "state": state}:
            index = object.__new__(getattr(bitfold, name))
            index.__setstate__(each(state))
            return index
        case {"type": "csr", "shape": [int(n_rows), int(n_columns)]}:
            from scipy import sparse

            parts = tuple(one(node[name]) for name in ("data", "indices", "indptr"))
            return as_matrix(sparse.csr_array(parts, shape=(n_rows, n_columns)), "a matrix")
        case {"type": "stage", "class": str(name), "fields": dict(fields)}:
            return _stage_class(name)(**each(fields))
        case {"type": "estimator", "class": str(name), "parameters": given, "learned": learned}:
            estimator = _estimator_class(name, trusted)(**each(given))
            if not all(map(_is_learned, learned)):
                raise ValueError(f"{name} has an attribute that is not a learned one")
            vars(estimator).update(each(learned))
            return estimator
    raise ValueError("the manifest has an entry of no known type")
