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


def _manifold(saved: Saved) -> Saved:
    if "rotation" in saved.fields:
        saved.fields["detail"] = None
    return saved


def _propagation(saved: Saved) -> Saved:
    fields = saved.fields
    if "coordinates" not in fields:
        return saved
    from bitfold.hashers import product

    # The training rows were kept on the narrower side of the rotation.
    rows = fields.pop("coordinates")
    is_rotated = rows.shape[1] == fields["n_bits"]
    fields["projections"] = rows if is_rotated else product(rows, fields["rotation"], None)
    moved = ("regression", "modes", "to_own_components", "mean", "rotation")
    stage = {name: fields.pop(name) for name in moved}
    stage |= {name: fields[name] for name in ("trust", "feature_weight", "link_weight")}
    fields["projector"] = Saved("stage", "first_projector", stage)
    return saved


# Changes of content, by the names that `migrate` has given. An unfitted hasher has no fields.
_CHANGES: dict[str, Callable[[Saved], Saved]] = {
    "isomh": _manifold,
    "diffusion": _manifold,
    "propagation": _propagation,
}


def migrate(saved: Saved) -> Saved:
    saved.name = _NAMES.get(saved.name, saved.name)
    if saved.name in _LEARNED:
        ours = {f"{name}_": name for name in f"{_LEARNED_BY_ALL} {_LEARNED[saved.name]}".split()}
        saved.fields = {ours.get(name, name): value for name, value in saved.fields.items()}
    saved.fields |= _CONSTANTS.get(saved.name, {})
    return _CHANGES[saved.name](saved) if saved.name in _CHANGES else saved
