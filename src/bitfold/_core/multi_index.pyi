from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Codes: TypeAlias = NDArray[np.uint8]
_Rows: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.uint64]

# The bitwise OR of each code's last byte.
def last_bytes(codes: _Codes, /) -> int: ...

class Tables:
    @property
    def nbytes(self) -> int: ...
    def radius(
        self,
        queries: _Codes,
        codes: _Codes,
        max_distance: int,
        rows: _Rows | None,
        mask: _Mask | None,
        max_hits: int,
        n_threads: int,
        /,
    ) -> tuple[_Rows, NDArray[np.int32], _Rows]: ...

def rebuild_gain(
    present: Tables | None, n_rows: int, n_bits: int, max_distance: int, n_queries: int, /
) -> float: ...
def build_tables(
    codes: _Codes, n_bits: int, max_distance: int, n_threads: int, /
) -> Tables | None: ...
def pairs(
    codes: _Codes, n_bits: int, max_distance: int, max_pairs: int, n_threads: int, /
) -> tuple[_Rows, _Rows, NDArray[np.int32]]: ...
def jaccard_radius(
    queries: _Codes,
    codes: _Codes,
    min_similarity: float,
    rows: _Rows | None,
    mask: _Mask | None,
    max_hits: int,
    n_threads: int,
    /,
) -> tuple[_Rows, NDArray[np.float32], _Rows]: ...

# For each item, the one that claims it or -1, as csrc/core/peel.h describes.
def peel_by_distance(
    codes: _Codes, n_bits: int, max_distance: int, chains: bool, n_threads: int, /
) -> _Rows: ...
def peel_by_jaccard(
    codes: _Codes, min_similarity: float, chains: bool, n_threads: int, /
) -> _Rows: ...
def peel_pairs(n_items: int, left: _Rows, right: _Rows, chains: bool, /) -> _Rows: ...
