from collections.abc import Callable
from contextvars import ContextVar

from . import hamming as hamming
from . import hsd as hsd
from . import index as index
from . import linear as linear
from . import manifold as manifold
from . import metrics as metrics
from . import neighbors as neighbors
from . import paths as paths

version: str
c_api: object
progress_hook: ContextVar[Callable[[float], None] | None]

class TooManyHits(ValueError): ...

def available_threads() -> int: ...
def cpu_quota(root: str, /) -> int: ...
def install_blas(product: object, /) -> None: ...
def simd() -> str: ...
def simd_levels() -> list[str]: ...
def use_simd(name: str, /) -> None: ...
