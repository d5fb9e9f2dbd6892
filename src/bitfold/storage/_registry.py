"""Every type that a file may hold, under the names that it has in files.

A name in a file never changes. When a class moves or is renamed, change its home. When a field or
a parameter is renamed, write ``name_in_files=new_attribute``. Anything else that changes what is
saved needs a step in migrations/.
"""

import importlib
from typing import Any, Literal, NamedTuple

Form = Literal["stage", "estimator", "index"]


class SavedType(NamedTuple):
    """`fields` and `parameters` map the names in files to attributes."""

    form: Form
    name: str
    home: str
    fields: dict[str, str]
    parameters: dict[str, str]

    def load_class(self) -> Any:
        """Homes are imported only now, so that a file of codes never loads scikit-learn."""
        module, _, name = self.home.rpartition(".")
        return getattr(importlib.import_module(f"bitfold.{module}"), name)


def _attributes(names: str, suffix: str = "") -> dict[str, str]:
    pairs = (entry.partition("=") for entry in names.split())
    return {name: attribute or name + suffix for name, _, attribute in pairs}


def _stage(name: str, home: str, fields: str) -> SavedType:
    """A dataclass that is part of a fitted hasher."""
    return SavedType("stage", name, f"hashers.{home}", _attributes(fields), {})


def _estimator(name: str, home: str, parameters: str, learned: str) -> SavedType:
    """A learned name stands for the attribute that adds an underscore to it."""
    fields = _attributes(f"n_features_in feature_names_in {learned}", "_")
    return SavedType("estimator", name, home, fields, _attributes(parameters))


def _hasher(name: str, kind: str, parameters: str = "", learned: str = "") -> SavedType:
    parameters += " n_bits random_state n_threads verbose"
    return _estimator(name, f"hashers.{kind}", parameters, f"n_bits {learned}")


def _index(name: str, kind: str) -> SavedType:
    """An index names its own fields, in the state that `_export` gives and `__setstate__` takes."""
    return SavedType("index", name, f"index.{kind}", {}, {})


SAVED_TYPES = (
    _index("hamming_index", "HammingIndex"),
    _index("vector_index", "VectorIndex"),
    _estimator(
        "neighbors_transformer",
        "index.HashingNeighborsTransformer",
        parameters="n_neighbors hasher metric mode recall n_candidates random_state n_threads",
        learned="index n_samples_fit",
    ),
    _estimator("hash_features", "_features.HashFeatures", "hasher output", learned="hasher"),
    _hasher("hasher", "Hasher"),
    _hasher("lsh", "LSH", learned="map"),
    _hasher("itq", "ITQ", parameters="n_iterations", learned="map"),
    _hasher(
        "hsd",
        "HSD",
        parameters="alpha beta n_components whiten n_neighbors max_similarity_rows",
        learned="map alpha beta kind_axes",
    ),
    _hasher(
        "isomh",
        "IsoMH",
        parameters="""n_neighbors radius geodesic n_landmarks n_components linear_weight
            max_samples exact""",
        learned="extension detail rotation kind_axes linear_weight",
    ),
    _hasher(
        "diffusion",
        "DiffusionHash",
        parameters="""n_neighbors n_components diffusion_time n_refinements linear_weight
            max_samples exact""",
        learned="extension detail rotation kind_axes linear_weight diffusion_time",
    ),
    _hasher(
        "propagation",
        "PropagationHash",
        parameters="n_components feature_weight link_weight",
        learned="projector kind_axes trust feature_weight link_weight projections codes",
    ),
    _hasher("pcah", "PCAH", learned="map"),
    _hasher("sh", "SH", learned="map directions frequencies origins"),
    _hasher(
        "agh",
        "AGH",
        parameters="n_layers n_anchors n_nearest",
        learned="anchors embedding thresholds",
    ),
    _hasher("imh", "IMH", parameters="embedding n_anchors n_nearest", learned="anchors embedding"),
    _hasher(
        "chmis",
        "CHMIS",
        parameters="c1 c2 learn_weights n_neighbors n_components",
        learned="map thresholds codes view_weights objective",
    ),
    _hasher(
        "cmfh",
        "CMFH",
        parameters="content_weight rho gamma n_components n_iterations",
        learned="map codes objective",
    ),
    _stage("linear_map", "stages.linear_map.LinearMap", "mean weights scale columns"),
    _stage("regression", "stages.regression.Regression", "intercept linear kernel"),
    _stage(
        "kernel_regression",
        "stages.regression.KernelRegression",
        "to_components anchors sharpness from_bumps lift floor",
    ),
    _stage("modes", "propagation.modes.Modes", "keys values power pull floor"),
    _stage("detail", "stages.detail.Detail", "map weight"),
    _stage(
        "projector",
        "propagation.projector.Projector",
        "regression modes trust features rotation from_targets silence even_length degree_unit",
    ),
    SavedType(
        "stage",
        "first_projector",
        "storage.migrations.v1_propagation.FirstProjector",
        _attributes(
            "regression modes trust to_own_components feature_weight link_weight mean rotation"
        ),
        {},
    ),
    _stage("anchors", "baselines.anchors.Anchors", "centres n_nearest bandwidth"),
    _stage("local_space", "manifold.local_space.LocalSpace", "map power max_length"),
    _stage("cells", "manifold.cells.Cells", "points centres offsets n_probes"),
    _stage("cell_neighborhood", "manifold.neighborhoods.CellNeighborhood", "cells n_neighbors"),
    _stage(
        "feature_neighborhood",
        "manifold.neighborhoods.FeatureNeighborhood",
        "points n_neighbors radius max_distance",
    ),
    _stage(
        "interpolation",
        "manifold.out_of_sample.Interpolation",
        "space neighborhood values linear_weight decay",
    ),
    _stage("triangulation", "manifold.out_of_sample.Triangulation", "neighborhood paths map"),
)

BY_NAME = {saved.name: saved for saved in SAVED_TYPES}


def saved_type_of(kind: type) -> SavedType | None:
    """The entry of a class, or of the nearest of its bases that has one."""
    for base in kind.__mro__:
        for saved in SAVED_TYPES:
            if saved.home.endswith(f".{base.__name__}") and saved.load_class() is base:
                return saved
    return None
