"""Exact Hamming search on the caller's arrays, and converters for packed codes.

Codes are uint8 arrays with one code a row, in the bit order of ``np.packbits``. Results are
ordered by distance, then by row, whatever the instruction set, thread count or batch size.
"""

import string
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitfold import _core
from bitfold._common.checks import MAX_CODE_BYTES, Codes, check_codes, check_integer, check_rows
from bitfold._common.threads import resolve_threads

__all__ = [
    "MAX_HITS",
    "Nearest",
    "Within",
    "distances_to",
    "from_hex",
    "from_integers",
    "from_signed",
    "pack",
    "pairwise",
    "radius",
    "reverse_bit_order",
    "to_hex",
    "topk",
    "unpack",
]

MAX_HITS = 100_000_000
"""The default limit on the hits of one radius search, which then needs about 2 GB."""


class Nearest(NamedTuple):
    """Row q of each array holds query q's hits, nearest first."""

    distances: NDArray[np.int32]
    rows: NDArray[np.int64]


class Within(NamedTuple):
    """Query q's hits are ``rows[offsets[q]:offsets[q + 1]]``, nearest first."""

    offsets: NDArray[np.int64]
    distances: NDArray[np.int32]
    rows: NDArray[np.int64]


def _check_search(queries: ArrayLike, codes: ArrayLike) -> tuple[Codes, Codes]:
    codes = check_codes(codes, "codes")
    return check_codes(queries, "queries", codes.shape[1]), codes


def topk(queries: ArrayLike, codes: ArrayLike, k: int, *, n_threads: int | None = None) -> Nearest:
    """Find each query's `k` nearest codes. With fewer than `k` codes, there are fewer columns.

    Examples
    --------
    >>> topk([[0x00]], [[0x70], [0x10], [0x30]], k=2)
    Nearest(distances=array([[1, 2]], dtype=int32), rows=array([[1, 2]]))
    """
    queries, codes = _check_search(queries, codes)
    k = min(check_integer(k, "k", 1), len(codes))
    return Nearest(*_core.hamming.topk(queries, codes, k, None, None, resolve_threads(n_threads)))


def radius(
    queries: ArrayLike,
    codes: ArrayLike,
    max_distance: int,
    *,
    max_hits: int = MAX_HITS,
    n_threads: int | None = None,
) -> Within:
    """Find every code at most `max_distance` bits from each query.

    Raises ValueError as soon as all the queries together have more than `max_hits` hits.

    Examples
    --------
    >>> radius([[0], [7]], [[1], [2], [4], [0]], max_distance=0)
    Within(offsets=array([0, 1, 1]), distances=array([0], dtype=int32), rows=array([3]))
    """
    queries, codes = _check_search(queries, codes)
    max_distance = min(check_integer(max_distance, "max_distance"), 8 * codes.shape[1])
    max_hits = min(check_integer(max_hits, "max_hits"), len(queries) * len(codes))
    threads = resolve_threads(n_threads)
    return Within(
        *_core.hamming.radius(queries, codes, max_distance, None, None, max_hits, threads)
    )


def pairwise(a: ArrayLike, b: ArrayLike, *, n_threads: int | None = None) -> NDArray[np.int32]:
    """Return the ``(len(a), len(b))`` matrix of distances.

    Examples
    --------
    >>> pairwise([[0, 0]], [[15, 0], [1, 2]])
    array([[4, 2]], dtype=int32)
    """
    a = check_codes(a, "a")
    return _core.hamming.pairwise(a, check_codes(b, "b", a.shape[1]), resolve_threads(n_threads))


def distances_to(
    queries: ArrayLike, codes: ArrayLike, rows: ArrayLike, *, n_threads: int | None = None
) -> NDArray[np.int32]:
    """Return the distance from each query q to ``codes[rows[q]]``, in the shape of `rows`.

    This scores the candidates of another index. Padding such as -1 is refused.

    Examples
    --------
    >>> distances_to([[0]], [[1], [3], [7]], rows=[[2, 0]])
    array([[3, 1]], dtype=int32)
    """
    queries, codes = _check_search(queries, codes)
    rows = check_rows(rows, "rows", len(codes), ndim=2)
    if len(rows) != len(queries):
        raise ValueError(f"rows has {len(rows)} rows, but there are {len(queries)} queries")
    return _core.hamming.distances_to(queries, codes, rows, resolve_threads(n_threads))


def pack(bits: ArrayLike) -> Codes:
    """Pack rows of booleans, of 0 and 1, or of -1 and 1, into codes. A 1-D array is one row.

    Examples
    --------
    >>> pack([[1, 0, 0, 0, 0, 0, 0, 1, 1]])
    array([[129, 128]], dtype=uint8)
    """
    array = np.asarray(bits)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"bits must hold booleans or numbers, got {array.dtype}")
    array = array[None] if array.ndim == 1 else array
    if array.ndim != 2:
        raise ValueError(f"bits must be 2-D, with one code a row, got shape {array.shape}")
    if array.dtype != bool:
        ones = array == 1
        if not ((ones | (array == 0)).all() or (ones | (array == -1)).all()):
            raise ValueError("bits must be all 0 or 1, or all -1 or 1; for signs, pack(values > 0)")
        array = ones
    return np.packbits(array, axis=1)


def unpack(codes: ArrayLike, n_bits: int) -> NDArray[np.uint8]:
    """Unpack codes into rows of `n_bits` zeros and ones.

    Examples
    --------
    >>> unpack([[160]], n_bits=3)
    array([[1, 0, 1]], dtype=uint8)
    """
    n_bits = check_integer(n_bits, "n_bits", 1)
    return np.unpackbits(check_codes(codes, "codes", (n_bits + 7) // 8), axis=1, count=n_bits)


def from_hex(strings: str | Iterable[str]) -> Codes:
    """Convert hashes in hexadecimal, all of one length, into codes: four bits a digit, in order.

    Either letter case will do, and so will a leading ``0x``. One string gives one row.

    Examples
    --------
    >>> from_hex(["ff01", "0x00A0"])
    array([[255,   1],
           [  0, 160]], dtype=uint8)
    """
    cells = [strings] if isinstance(strings, str) else list(strings)
    if not cells:
        raise ValueError("strings is empty, so the length of a code is unknown")
    try:
        text = "".join(cells)
    except TypeError:
        place = next(i for i, cell in enumerate(cells) if not isinstance(cell, str))
        raise TypeError(f"strings[{place}] must be a str, got {cells[place]!r}") from None
    if text.encode(errors="replace").translate(None, string.hexdigits.encode()):
        cells = [cell.strip().lower().removeprefix("0x") for cell in cells]
        for place, cell in enumerate(cells):
            if cell.strip(string.hexdigits):
                raise ValueError(f"strings[{place}] is not hexadecimal: {cell[:40]!r}")
    n_digits = len(cells[0])
    if set(map(len, cells)) != {n_digits}:
        place = next(i for i, cell in enumerate(cells) if len(cell) != n_digits)
        raise ValueError(
            f"strings[{place}] has {len(cells[place])} digits, but strings[0] has {n_digits}; "
            "if leading zeros were left out, put them back with str.zfill"
        )
    spare = "0" * (n_digits % 2)
    content = bytearray.fromhex(spare.join(cells) + spare)
    return check_codes(np.frombuffer(content, np.uint8).reshape(len(cells), -1), "strings")


def to_hex(codes: ArrayLike) -> list[str]:
    """Return each code in hexadecimal, with two lower-case digits a byte.

    Examples
    --------
    >>> to_hex([[255, 1], [0, 160]])
    ['ff01', '00a0']
    """
    codes = check_codes(codes, "codes")
    return codes.tobytes().hex(" ", codes.shape[1]).split()


def from_integers(values: ArrayLike, n_bits: int = 64) -> Codes:
    """Convert hashes that are integers into codes, highest bit first, as `from_hex` would.

    A negative value is in two's complement, as a database's signed column keeps it. Python's
    integers may have more than 64 bits.

    Examples
    --------
    >>> from_integers([0xFF01, -2], n_bits=16)
    array([[255,   1],
           [255, 254]], dtype=uint8)
    """
    n_bits = check_integer(n_bits, "n_bits", 1, 8 * MAX_CODE_BYTES)
    # NumPy would round a list that has values on both sides of 2**63.
    array = np.atleast_1d(np.asarray(values, None if hasattr(values, "dtype") else object))
    if array.ndim != 1:
        raise ValueError(f"values must be 1-D, got shape {array.shape}")
    for kind in set(map(type, array)) if array.dtype == object else [array.dtype.type]:
        if not issubclass(kind, int | np.integer) or kind is bool:
            raise TypeError(f"values must be integers, got {kind.__name__}")
    for value in map(int, (array.min(initial=0), array.max(initial=0))):
        if not -(1 << (n_bits - 1)) <= value < 1 << n_bits:
            raise ValueError(f"values holds {value}, which does not fit in {n_bits} bits")
    n_bytes = (n_bits + 7) // 8
    if array.dtype != object and n_bits <= 64:
        words = (array.astype(np.uint64) << np.uint64(64 - n_bits)).astype(">u8")
        return np.ascontiguousarray(words.view(np.uint8).reshape(-1, 8)[:, :n_bytes])
    mask, spare = (1 << n_bits) - 1, -n_bits % 8
    rows = [((int(value) & mask) << spare).to_bytes(n_bytes) for value in array.tolist()]
    return np.frombuffer(bytearray().join(rows), np.uint8).reshape(-1, n_bytes)


def from_signed(int8_codes: ArrayLike) -> Codes:
    """Convert sentence-transformers' ``binary`` codes, in which each byte is less by 128.

    Examples
    --------
    >>> from_signed(np.array([[-128, 0, 127]], dtype=np.int8))
    array([[  0, 128, 255]], dtype=uint8)
    """
    array = np.asarray(int8_codes)
    if array.dtype != np.int8:
        raise TypeError(f"int8_codes must be int8, got {array.dtype}")
    return check_codes(array.view(np.uint8), "int8_codes") ^ np.uint8(0x80)


def reverse_bit_order(codes: ArrayLike) -> Codes:
    """Reverse the bits of each byte, to or from the order of faiss's encoders.

    Examples
    --------
    >>> reverse_bit_order([[128, 3]])
    array([[  1, 192]], dtype=uint8)
    """
    every_byte = np.arange(256, dtype=np.uint8)
    reversed_bytes = np.packbits(np.unpackbits(every_byte), bitorder="little")
    return reversed_bytes[check_codes(codes, "codes")]
