"""The manifest's JSON and named arrays as a tree of plain values, and back.

In the tree, each of our objects is still a `Saved`. That is the form which migrations work on.
"""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import as_matrix
from bitfold._common.state import Pieces
from bitfold.storage._archive import Refused
from bitfold.storage._registry import Form, saved_type_of

# What the manifest calls the fields of each form of object.
_FIELDS_KEY = {"stage": "fields", "estimator": "learned", "index": "state"}


@dataclass
class Saved:
    """An object, by the names that files use.

    For a user's subclass, `name` is that of the base class that is ours. What the subclass has
    learned for itself is in `fields` too, under its attributes' own names, which end in ``_``.
    """

    form: Form
    name: str
    fields: dict[str, Any]
    parameters: dict[str, Any] = field(default_factory=dict)
    subclass: type | None = None

    def drop_parameters(self, *names: str) -> None:
        """Forget parameters that our class no longer takes, unless the user's subclass does."""
        still_taken = () if self.subclass is None else inspect.signature(self.subclass).parameters
        for name in set(names).difference(still_taken):
            self.parameters.pop(name, None)


def transformed(tree: Any, change: Callable[[Saved], Any]) -> Any:
    """The tree with each object replaced by `change` of it, the innermost first."""
    if isinstance(tree, Saved):
        fields, parameters = transformed((tree.fields, tree.parameters), change)
        return change(Saved(tree.form, tree.name, fields, parameters, tree.subclass))
    if type(tree) is dict:
        return {key: transformed(item, change) for key, item in tree.items()}
    if type(tree) in (tuple, list):
        return type(tree)(transformed(item, change) for item in tree)
    return tree


def _full_name(kind: type) -> str:
    """It has a dot, as no name in the registry does."""
    return f"{kind.__module__}.{kind.__qualname__}"


def encode(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """Return a tree as JSON, and put its arrays in `arrays`, named from `path` on."""

    def each(items: Iterable[tuple[Any, Any]], below: str = path) -> dict[Any, Any]:
        return {key: encode(item, f"{below}/{key}".lstrip("/"), arrays) for key, item in items}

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
    if getattr(value, "format", None) == "csr":
        parts = each((name, getattr(value, name)) for name in ("data", "indices", "indptr"))
        return {"type": "csr", "shape": [int(length) for length in value.shape], **parts}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # It has no part in encoding.
    if isinstance(value, Saved):
        name = value.name if value.subclass is None else _full_name(value.subclass)
        node: dict[str, Any] = {"type": value.form, "class": name}
        if value.form == "estimator":
            # A parameter and a field may share a name, and their arrays may not.
            node["parameters"] = each(value.parameters.items(), f"{path}/@parameters")
        return node | {_FIELDS_KEY[value.form]: each(value.fields.items())}
    raise TypeError(f"cannot save {path or 'obj'}, of type {type(value).__name__}")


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
        case {"type": "csr", "shape": [int(n_rows), int(n_columns)]}:
            from scipy import sparse

            parts = tuple(one(node[name]) for name in ("data", "indices", "indptr"))
            return as_matrix(sparse.csr_array(parts, shape=(n_rows, n_columns)), "a matrix")
        case {"type": "stage" | "index" as form, "class": str(name)}:
            return Saved(form, name, each(node[_FIELDS_KEY[form]]))
        case {"type": "estimator", "class": str(name), "parameters": given, "learned": learned}:
            name, subclass = _find_trusted(name, trusted) if "." in name else (name, None)
            return Saved("estimator", name, each(learned), each(given), subclass)
    raise ValueError("the manifest has an entry of no known type")


def _find_trusted(name: str, trusted: Iterable[type]) -> tuple[str, type]:
    """The name of our class that a user's class extends, and the user's class."""
    for kind in trusted:
        base = saved_type_of(kind) if _full_name(kind) == name else None
        if base is not None and base.form == "estimator":
            return base.name, kind
    raise Refused(f"it holds a {name!r}, which is not bitfold's; pass that class in trusted=[...]")
