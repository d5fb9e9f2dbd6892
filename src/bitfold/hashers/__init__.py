"""The hashing methods, and the stages that they share."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bitfold.hashers.base import Hasher as Hasher
    from bitfold.hashers.base import pack_signs as pack_signs
    from bitfold.hashers.baselines.agh import AGH as AGH
    from bitfold.hashers.baselines.chmis import CHMIS as CHMIS
    from bitfold.hashers.baselines.cmfh import CMFH as CMFH
    from bitfold.hashers.baselines.imh import IMH as IMH
    from bitfold.hashers.baselines.pcah import PCAH as PCAH
    from bitfold.hashers.baselines.sh import SH as SH
    from bitfold.hashers.blend import blend_rows as blend_rows
    from bitfold.hashers.blend import blend_training_rows as blend_training_rows
    from bitfold.hashers.hsd.estimator import HSD as HSD
    from bitfold.hashers.itq import ITQ as ITQ
    from bitfold.hashers.lsh import LSH as LSH
    from bitfold.hashers.manifold.diffusion import DiffusionHash as DiffusionHash
    from bitfold.hashers.manifold.isomh import IsoMH as IsoMH
    from bitfold.hashers.propagation.estimator import PropagationHash as PropagationHash
    from bitfold.hashers.propagation.modes import Modes as Modes
    from bitfold.hashers.stages.linear_map import LinearMap as LinearMap
    from bitfold.hashers.stages.linear_map import product as product
    from bitfold.hashers.stages.regression import Regression as Regression

# Loaded on first use, so that a program which has only codes never imports scikit-learn.
_HOMES = {
    "AGH": "baselines.agh",
    "CHMIS": "baselines.chmis",
    "CMFH": "baselines.cmfh",
    "DiffusionHash": "manifold.diffusion",
    "HSD": "hsd.estimator",
    "Hasher": "base",
    "IMH": "baselines.imh",
    "ITQ": "itq",
    "IsoMH": "manifold.isomh",
    "LSH": "lsh",
    "PCAH": "baselines.pcah",
    "PropagationHash": "propagation.estimator",
    "SH": "baselines.sh",
    "LinearMap": "stages.linear_map",
    "Modes": "propagation.modes",
    "Regression": "stages.regression",
    "blend_rows": "blend",
    "blend_training_rows": "blend",
    "pack_signs": "base",
    "product": "stages.linear_map",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value
