"""Objects as trees of `Saved`, and back. Only registered and trusted classes are ever created."""

from collections.abc import Mapping
from typing import Any

from bitfold.storage._archive import Refused
from bitfold.storage._registry import BY_NAME, saved_type_of
from bitfold.storage._tree import Saved


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _renamed(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """What the registry does not list is a user's own, and keeps its name."""
    return {names.get(name, name): value for name, value in values.items()}


def _inverse(names: Mapping[str, str]) -> dict[str, str]:
    return {attribute: name for name, attribute in names.items()}


def take_apart(value: Any) -> Any:
    """`value` with each object of a registered type, at any depth, as a `Saved`."""
    if type(value) is dict:
        return {key: take_apart(item) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(take_apart, value))
    saved = saved_type_of(type(value))
    if saved is None:
        return value
    subclass = None if type(value) is saved.load_class() else type(value)
    if saved.form == "index":
        return Saved("index", saved.name, take_apart(value._export()))
    if saved.form == "estimator":
        learned = {name: item for name, item in vars(value).items() if _is_learned(name)}
        fields = _renamed(learned, _inverse(saved.fields))
        parameters = _renamed(value.get_params(deep=False), _inverse(saved.parameters))
        return Saved("estimator", saved.name, take_apart(fields), take_apart(parameters), subclass)
    if subclass is not None:
        return value  # It would come back as its base class.
    fields = {name: getattr(value, attribute) for name, attribute in saved.fields.items()}
    return Saved("stage", saved.name, take_apart(fields))


def build(node: Saved) -> Any:
    """The object of a node whose own parts are already built."""
    saved = BY_NAME.get(node.name)
    if saved is None or saved.form != node.form:
        raise Refused(f"it holds a {node.name!r}, which this release of bitfold does not have")
    kind = node.subclass or saved.load_class()
    if saved.form == "index":
        index = object.__new__(kind)
        index.__setstate__(node.fields)
        return index
    if saved.form == "stage":
        # A field's default would make an old file's codes depend on today's code.
        if node.fields.keys() != saved.fields.keys():
            raise ValueError(f"{node.name} must have the fields {', '.join(saved.fields)}")
        return kind(**_renamed(node.fields, saved.fields))
    learned = _renamed(node.fields, saved.fields)
    if not all(map(_is_learned, learned)):
        raise ValueError(f"{node.name} has an attribute that is not a learned one")
    estimator = kind(**_renamed(node.parameters, saved.parameters))
    vars(estimator).update(learned)
    return estimator
