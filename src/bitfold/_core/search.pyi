from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
_Rows: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.uint64]
# A 2-D array, or CSR offsets, columns and values and a width.
_Set: TypeAlias = Any
# A set; or a 1-D array of stored rows, each to be left out of its own result.
_Queries: TypeAlias = Any

every_hit: int
from_itself: int
links_per_row: int
centres_per_block: int
fields_per_byte: int
trailer_bytes: int
most_shared_ratio: float

class Request:
    def __init__(self, k: int, limit: float, efforts: Sequence[tuple[Any, ...]], /) -> None: ...

class Searcher:
    def __init__(
        self,
        metric: str,
        sets: tuple[_Set, ...],
        parts: tuple[Any, ...],
        live: _Mask | None,
        rows: _Rows | None,
        mask: _Mask | None,
        /,
    ) -> None: ...
    @property
    def counts(self) -> list[int]: ...
    def nearest(
        self, queries: _Queries, request: Request, k: int, n_threads: int, /
    ) -> tuple[_Floats, _Rows]: ...
    # Also the numbers of rows that were scanned, and reached by links.
    def trial(
        self, queries: _Queries, request: Request, n_threads: int, /
    ) -> tuple[_Floats, _Rows, int, int]: ...
    def nearest_among(
        self, queries: _Queries, candidates: _Rows, k: int, precise: bool, n_threads: int, /
    ) -> tuple[_Floats, _Rows]: ...
    def within(
        self, queries: _Queries, request: Request, max_hits: int, n_threads: int, /
    ) -> tuple[_Rows, _Floats, _Rows]: ...
    def count_scanned(self, queries: _Queries, request: Request, n_threads: int, /) -> int: ...
    def peel(self, request: Request, chains: bool, /) -> _Rows: ...

# The steps of csrc/search/build.h. `encode` fills the cells' records, and `link` its argument.
def distances_from(
    point: NDArray[np.float64], sets: tuple[_Set, ...], rows: _Rows, n_threads: int, /
) -> NDArray[np.float64]: ...
def rotate(frame: Any, points: _Floats, /) -> _Floats: ...
def assign(
    frame: Any, centres: Any, sets: tuple[_Set, ...], rows: _Rows, n_threads: int, /
) -> NDArray[np.uint32]: ...
def encode(cells: Any, sets: tuple[_Set, ...], first: int, n_threads: int, /) -> None: ...
def link(
    cells: Any,
    sets: tuple[_Set, ...],
    first: int,
    links: NDArray[np.uint32],
    n_threads: int,
    /,
) -> None: ...
def measure_margins(
    cells: Any, queries: _Set, distances: _Floats, /
) -> tuple[_Floats, _Floats]: ...
