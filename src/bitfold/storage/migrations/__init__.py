"""Bring what an earlier format version saved up to the present one.

A step takes one `Saved` object, whose parts have already taken that step, and returns what the
next version would have saved. It works on plain values and arrays, which may be read-only maps.
"""

from typing import Any

from bitfold.storage._archive import VERSION
from bitfold.storage._tree import Saved, transformed
from bitfold.storage.migrations import v1_hashers, v1_indexes


def _from_version_1(saved: Saved) -> Saved:
    module = v1_indexes if v1_indexes.covers(saved) else v1_hashers
    return module.migrate(saved)


_STEPS = {1: _from_version_1}


def migrated(tree: Any, version: int) -> Any:
    """The tree of a file of that version, as this release would have saved it."""
    for older in range(version, VERSION):
        tree = transformed(tree, _STEPS[older])
    return tree
