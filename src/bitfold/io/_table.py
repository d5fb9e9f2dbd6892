"""A table in memory, and the conversion of its columns, with errors that name the cell."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bitfold._common.extras import require
from bitfold.io._dataset import Array
from bitfold.io._ids import Locate, unguard_formula

pa = require("pyarrow", "tables")
pc = require("pyarrow.compute", "tables")

# Turning columns into rows is fastest in pieces that stay in the cache.
_CELLS_PER_PIECE = 1 << 17


def plain_name(name: str) -> str:
    """Reduce a column's name to lower-case words: "Page ID" and "pageId" give "page_id"."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


@dataclass(frozen=True)
class Column:
    """One column of a table.

    ``name`` is None if the file has no header. ``kind`` is "number", "text" or "list", by what
    most of its cells look like. ``values`` is an Arrow chunked array.
    """

    position: int
    name: str | None
    kind: str
    values: Any
    locate: Locate
    decimal: str = "."

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position}"

    @property
    def key(self) -> str:
        """The name, in the form in which it is compared with well-known names."""
        return plain_name(self.name or "")

    @property
    def selector(self) -> str:
        """How to name this column in a command."""
        return shlex.quote(self.name or str(self.position))

    def error(self, row: int, problem: str) -> ValueError:
        """Return the error for one cell."""
        return ValueError(f"{self.locate(row)}, {self}: {problem}")

    def text(self, hint: str = "") -> Any:
        """Return the cells as Arrow text, none of them empty."""
        if self.kind == "list":
            raise ValueError(f"{self} holds lists, where single values are needed")
        text = pc.utf8_trim_whitespace(self.values.cast(pa.large_string()))
        row = pc.index(pc.equal(text.fill_null(""), ""), True).as_py()
        if row >= 0:
            raise self.error(row, f"the cell is empty{hint}")
        return text

    def labels(self) -> tuple[Array, Array]:
        """Return the distinct cells, sorted, and the place of each row's cell among them."""
        text = self.text("; write -1 for a row without a label")
        distinct = pc.unique(text).sort()
        return distinct.to_numpy(False), pc.index_in(text, distinct).to_numpy()

    def ids(self) -> Array:
        """Return the cells as int64 if that would print them as typed, else as ``str`` objects."""
        text = self.text()
        try:
            numbers = text.cast(pa.int64())
            if numbers.cast(text.type).equals(text):
                return np.asarray(numbers.to_numpy())
        except pa.ArrowInvalid:
            pass
        ids: Array = text.to_numpy()
        if self.values.type == pa.string() and pc.any(pc.starts_with(text, "'")).as_py():
            return np.array([unguard_formula(id_) for id_ in ids], dtype=object)
        return ids

    def numbers(self) -> Any:
        """Return the cells as Arrow numbers."""
        if not (pa.types.is_string(self.values.type) or pa.types.is_large_string(self.values.type)):
            return self.values
        return self._parse(self.text(), lambda row: row)

    def vectors(self) -> Array:
        """Return a column of lists, or of text such as "[0.1, 0.2]", as a matrix."""
        lists = self.values
        is_text = not pa.types.is_nested(lists.type)
        if is_text:
            lists = pc.split_pattern(pc.utf8_trim(lists, "[] "), ",")
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        width = int(np.median(lengths))
        if (lengths != width).any() or not width:
            row = int(np.argmax(lengths != width))
            raise self.error(row, f"the list has {lengths[row]} values, and most have {width}")
        flat = pc.list_flatten(lists)
        if is_text:
            flat = self._parse(pc.utf8_trim_whitespace(flat), lambda place: place // width)
        matrix: Array = flat.to_numpy().reshape(-1, width)
        if matrix.dtype.kind not in "biuf":
            raise ValueError(f"{self} must hold lists of numbers, not of {flat.type}")
        if (cell := _first_non_finite(matrix)) is not None:
            raise self.error(cell[0], f"value {cell[1] + 1} of the list is missing or not finite")
        return matrix

    def _parse(self, text: Any, row_of: Callable[[int], int]) -> Any:
        plain = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        if self.decimal == ",":
            # Beside decimal commas a point may group thousands, so it must not parse.
            plain = pc.replace_substring(pc.replace_substring(plain, ".", "?"), ",", ".")
        try:
            return plain.cast(pa.float64())
        except pa.ArrowInvalid:
            place = _first_unparsable(plain)
        cell = text[place].as_py()
        other_mark = "." if self.decimal == "," else ","
        hint = f" with the decimal mark {self.decimal!r} (--decimal)" if other_mark in cell else ""
        raise self.error(row_of(place), f"{cell[:40]!r} is not a number{hint}")


def find_column(columns: Sequence[Column], wanted: str) -> Column:
    """Return the column with this name or, failing that, at this position."""
    for column in columns:
        if column.name == wanted:
            return column
    for column in columns:
        if wanted == str(column.position) or (column.key and column.key == plain_name(wanted)):
            return column
    known = ", ".join(column.name or str(column.position) for column in columns[:12])
    raise ValueError(f"there is no column {wanted!r}; the columns begin {known}")


def stack_columns(columns: Sequence[Column]) -> Array:
    """Return columns of finite numbers as one row-major matrix."""
    arrays = [column.numbers() for column in columns]
    dtype = np.dtype(np.float32 if all(a.type == pa.float32() for a in arrays) else np.float64)
    arrays = [array.cast(pa.from_numpy_dtype(dtype), safe=False) for array in arrays]
    table = pa.table(arrays, names=[str(column.position) for column in columns])
    matrix, start = np.empty(table.shape, dtype), 0
    for piece in table.to_batches(max(_CELLS_PER_PIECE // len(columns), 1024)):
        if len(piece):
            matrix[start : start + len(piece)] = piece.to_tensor(True, row_major=False).to_numpy()
            start += len(piece)
    if (cell := _first_non_finite(matrix)) is not None:
        row, place = cell
        is_empty = not arrays[place][row].is_valid
        problem = "the cell is empty" if is_empty else f"{matrix[cell]} is not a finite number"
        raise columns[place].error(row, problem)
    return matrix


def _first_non_finite(matrix: Array) -> tuple[int, int] | None:
    finite = np.isfinite(matrix)
    return None if finite.all() else divmod(int(finite.argmin()), matrix.shape[1])


def _first_unparsable(text: Any) -> int:
    """Find by bisection the cell that Arrow refused, since its error does not say."""
    start, stop = 0, len(text)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            text[start:middle].cast(pa.float64())
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start
