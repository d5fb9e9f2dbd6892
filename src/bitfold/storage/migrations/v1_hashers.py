"""Version 1's hashers and their stages. It called them by their classes and attributes."""

from collections.abc import Callable
from typing import Any

from bitfold.storage._tree import Saved

_NAMES = {
    "Hasher": "hasher",
    "LSH": "lsh",
    "ITQ": "itq",
    "HSD": "hsd",
    "IsoMH": "isomh",
    "DiffusionHash": "diffusion",
    "PropagationHash": "propagation",
    "PCAH": "pcah",
    "SH": "sh",
    "AGH": "agh",
    "IMH": "imh",
    "CHMIS": "chmis",
    "CMFH": "cmfh",
    "LinearMap": "linear_map",
    "Regression": "regression",
    "KernelRegression": "kernel_regression",
    "Modes": "modes",
    "Anchors": "anchors",
    "LocalSpace": "local_space",
    "Cells": "cells",
    "CellNeighborhood": "cell_neighborhood",
    "FeatureNeighborhood": "feature_neighborhood",
    "Interpolation": "interpolation",
    "Triangulation": "triangulation",
}

# What each hasher learned. Any other attribute is a user's own, and keeps its underscore.
_LEARNED_BY_ALL = "n_bits n_features_in feature_names_in"
_LEARNED = {
    "hasher": "",
    "lsh": "map",
    "itq": "map",
    "hsd": "map alpha beta",
    "isomh": "extension rotation linear_weight",
    "diffusion": "extension rotation linear_weight diffusion_time",
    "propagation": """regression modes trust to_own_components feature_weight link_weight mean
        rotation coordinates codes""",
    "pcah": "map",
    "sh": "map directions frequencies origins",
    "agh": "anchors embedding thresholds",
    "imh": "anchors embedding",
    "chmis": "map thresholds codes view_weights objective",
    "cmfh": "map codes objective",
}

# What version 1 kept in its code, or did not have.
_CONSTANTS: dict[str, dict[str, Any]] = {
    "linear_map": {"columns": None},
    "kernel_regression": {"lift": 0.5, "floor": -30.0},
    "modes": {"floor": 0.01},
    "local_space": {"max_length": 30.0},
    "cells": {"n_probes": 16},
    "interpolation": {"decay": 20.0},
}

# Changes of content, by the names that `migrate` has given. An unfitted hasher has no fields.
_CHANGES: dict[str, Callable[[Saved], Saved]] = {}


def migrate(saved: Saved) -> Saved:
    saved.name = _NAMES.get(saved.name, saved.name)
    if saved.name in _LEARNED:
        ours = {f"{name}_": name for name in f"{_LEARNED_BY_ALL} {_LEARNED[saved.name]}".split()}
        saved.fields = {ours.get(name, name): value for name, value in saved.fields.items()}
    saved.fields |= _CONSTANTS.get(saved.name, {})
    return _CHANGES[saved.name](saved) if saved.name in _CHANGES else saved
