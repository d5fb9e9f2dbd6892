from collections.abc import Callable
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray

from . import hamming as hamming
from . import hsd as hsd
from . import ids as ids
from . import linear as linear
from . import manifold as manifold
from . import metrics as metrics
from . import multi_index as multi_index
from . import neighbors as neighbors
from . import paths as paths
from . import search as search

version: str
c_api: object
progress_hook: ContextVar[Callable[[float], None] | None]

class TooManyHits(ValueError): ...

def available_threads() -> int: ...
def cpu_quota(root: str, /) -> int: ...
def install_blas(product: object, /) -> None: ...
def reserve(least: int, wanted: int, /) -> NDArray[np.uint8]: ...
def simd() -> str: ...
def simd_levels() -> list[str]: ...
def use_simd(name: str, /) -> None: ...
