"""Learn short binary codes from vectors, and search them."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from bitfold import _core

if TYPE_CHECKING:
    from bitfold._features import HashFeatures as HashFeatures
    from bitfold.evaluation import evaluate as evaluate
    from bitfold.hashers import AGH as AGH
    from bitfold.hashers import CHMIS as CHMIS
    from bitfold.hashers import CMFH as CMFH
    from bitfold.hashers import HSD as HSD
    from bitfold.hashers import IMH as IMH
    from bitfold.hashers import ITQ as ITQ
    from bitfold.hashers import LSH as LSH
    from bitfold.hashers import PCAH as PCAH
    from bitfold.hashers import SH as SH
    from bitfold.hashers import DiffusionHash as DiffusionHash
    from bitfold.hashers import Hasher as Hasher
    from bitfold.hashers import IsoMH as IsoMH
    from bitfold.hashers import PropagationHash as PropagationHash
    from bitfold.index import HammingIndex as HammingIndex
    from bitfold.index import HashingNeighborsTransformer as HashingNeighborsTransformer
    from bitfold.index import VectorIndex as VectorIndex
    from bitfold.storage import load as load
    from bitfold.storage import save as save

__version__ = _core.version

# Loaded on first use, so that a program which only searches never pays for scikit-learn.
_HOMES = {
    "AGH": "hashers",
    "CHMIS": "hashers",
    "CMFH": "hashers",
    "DiffusionHash": "hashers",
    "HSD": "hashers",
    "Hasher": "hashers",
    "IMH": "hashers",
    "ITQ": "hashers",
    "IsoMH": "hashers",
    "LSH": "hashers",
    "PCAH": "hashers",
    "PropagationHash": "hashers",
    "SH": "hashers",
    "HashFeatures": "_features",
    "HammingIndex": "index",
    "HashingNeighborsTransformer": "index",
    "VectorIndex": "index",
    "evaluate": "evaluation",
    "load": "storage",
    "save": "storage",
}
__all__ = [*_HOMES, "get_include", "simd"]
_SUBMODULES = ("dask", "evaluation", "graph", "hamming", "io", "metrics", "objective", "plot")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"bitfold.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'bitfold' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"bitfold.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})


def simd() -> str:
    """Name the instruction set in use: "scalar", "avx2", "avx512" or "neon".

    It is the CPU's best, unless the environment variable ``BITFOLD_SIMD`` names another.
    """
    return _core.simd()


def get_include() -> str:
    """Return the folder to add to a C compiler's search path, for ``<bitfold/bitfold.h>``."""
    from importlib.resources import files

    # Asking for the file also finds it in an editable install.
    header = files("bitfold") / "include" / "bitfold" / "bitfold.h"
    return os.path.dirname(os.path.dirname(str(header)))
