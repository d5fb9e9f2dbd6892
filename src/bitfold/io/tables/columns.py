"""A table in memory, and the conversion of its columns, with errors that name the cell."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold._common.checks import check_features
from bitfold._common.extras import require
from bitfold.io._dataset import Array, NoSuchColumn
from bitfold.io._ids import Locate, as_ids, unguard_formula
from bitfold.io.tables.layout import is_number

pa = require("pyarrow", "tables")
pc = require("pyarrow.compute", "tables")

# Turning columns into rows is fastest in pieces that stay in the cache.
_CELLS_PER_PIECE = 1 << 17

SPARK_FIELDS = ("type", "size", "indices", "values")
# What NumPy and PyTorch print around numbers: array([np.float32(1), 2], dtype=float32).
_WRAPPERS = r",\s*(dtype|device|shape)=(\([^)]*\)|[^,)]*)|(np\.\w+|array|tensor)?\(|\)"
_FLOAT = r"[-+]?(\d+\.\d*|\.\d+)(e[-+]?\d+)?"
_PRINTED_LIST = re.compile(
    rf"((array|tensor)\()?[\[({{]+\s*(np\.\w+\()?[-+]?(\.?\d[-+.\de]*|nan|inf)[\s,)\]}}]"
    rf"[^\0]*(?<=[\])}}])\Z|{_FLOAT}[\s,;|]+{_FLOAT}[-+.\de\s,;|]*\Z",
    re.IGNORECASE,
)


def is_text(type_: Any) -> bool:
    """Say whether an Arrow type is one of strings."""
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_))


def column_kind(cells: Sequence[str]) -> str:
    """Say what most of these cells look like: "number", "list" or "text"."""
    if all(map(is_number, cells[:: len(cells) // 3 + 1])):
        return "number"
    filled = [cell for cell in cells if cell]
    if 2 * sum(map(is_number, filled)) >= len(filled):
        return "number"
    some = filled[:9]
    return "list" if 2 * sum(map(_is_printed_list, some)) > len(some) else "text"


def _is_printed_list(cell: str) -> bool:
    # Accountants write -1,5 as (1,5), and two numbers may be a range or a place.
    least = 2 if "[" in cell[:9] else 3
    return bool(_PRINTED_LIST.match(cell)) and len(re.findall(r"\d[\d.]*", cell[:200])) >= least


def plain_name(name: str) -> str:
    """Reduce a column's name to lower-case words: "Page ID" and "pageId" give "page_id"."""
    if name.isalnum() and name == name.lower():
        return name
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


@dataclass(eq=False)
class Column:
    """One column of a table.

    ``name`` is None if the file has no header. ``kind`` is "number", "text" or "list" (of numbers),
    by what most of its cells look like, or "nested" for Arrow's other lists and structs.
    ``values`` is an Arrow chunked array. ``is_index`` marks what pandas stored as its index, and
    ``is_words`` the words of word vectors, which are ids exactly as they stand.
    """

    position: int
    name: str | None
    kind: str
    values: Any
    locate: Locate
    decimal: str = "."
    is_index: bool = False
    is_words: bool = False

    def __str__(self) -> str:
        if self.is_index and not self.name:
            return "pandas' index"
        return f"column {self.name!r}" if self.name else f"column {self.position}"

    @cached_property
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

    def under_header(self) -> "Column":
        """Return this column with its first cell taken for its name."""
        name, locate = self.values[0].as_py().strip(), self.locate
        return replace(self, name=name, values=self.values[1:], locate=lambda row: locate(row + 1))

    def text(self, hint: str = "") -> Any:
        """Return the cells as Arrow text, none of them empty."""
        if pa.types.is_nested(self.values.type):
            raise ValueError(f"{self} holds lists, where single values are needed")
        text = self.values.cast(pa.large_string())
        text = text if self.is_words else pc.utf8_trim_whitespace(text)
        lengths = pc.binary_length(text)
        if lengths.null_count or pc.min(lengths).as_py() == 0:
            raise self.error(
                int(lengths.fill_null(0).to_numpy().argmin()), f"the cell is empty{hint}"
            )
        return text

    def labels(self) -> tuple[Array, Array]:
        """Return the distinct cells, sorted, and the place of each row's cell among them."""
        text = self.text("; write -1 for a row without a label")
        distinct = pc.unique(text).sort()
        return distinct.to_numpy(False), pc.index_in(text, distinct).to_numpy()

    def ids(self) -> Array:
        """Return the cells as int64 if that would print them as typed, else as ``str`` objects."""
        type_ = self.values.type
        if pa.types.is_signed_integer(type_) and not self.values.null_count:
            return np.asarray(self.values.to_numpy(), np.int64)
        if pa.types.is_floating(type_) and not self.values.null_count:
            return as_ids(self.values.to_numpy())
        text = self.text()
        try:
            text[:1].cast(pa.int64())  # fails sooner than the whole column would
            numbers = text.cast(pa.int64())
            if numbers.cast(text.type).equals(text):
                return np.asarray(numbers.to_numpy())
        except pa.ArrowInvalid:
            pass
        ids: Array = text.to_numpy()
        if type_ == pa.string() and not self.is_words and pc.any(pc.starts_with(text, "'")).as_py():
            return np.array([unguard_formula(id_) for id_ in ids], dtype=object)
        return ids

    def numbers(self) -> Any:
        """Return the cells as Arrow numbers."""
        if not is_text(self.values.type):
            return self.values
        text = self.text()
        if not text[0].as_py().isalpha():
            return self._parse(text, lambda row: row)
        for digit, word in enumerate(("false", "true")):
            text = pc.if_else(pc.equal(pc.ascii_lower(text), word), str(digit), text)
        return self._parse(text, lambda row: row)

    def is_indicator(self) -> bool:
        """Say whether every cell is 0 or 1."""
        try:
            return self.kind == "number" and bool(np.isin(stack_columns([self]), (0, 1)).all())
        except ValueError:
            return False

    def lists(self) -> Any:
        """Return a column of lists as Arrow lists. Printed ones give lists of text."""
        if not is_text(self.values.type):
            return self.values
        text = self.values
        if pc.any(pc.match_substring(text, "(")).as_py():
            text = pc.replace_substring_regex(text, _WRAPPERS, "")
        text = pc.ascii_trim(text, "[]{} \t\r\n")
        for mark in ",;|":
            if pc.any(pc.match_substring(text, mark)).as_py():
                return pc.split_pattern(text, mark)
        return pc.ascii_split_whitespace(text)

    def vectors(self) -> Any:
        """Return a column of lists, of Spark's vectors, or of printed vectors, as a matrix."""
        if pa.types.is_struct(self.values.type):
            return self._spark_vectors()
        lists = self.lists()
        width = self._check_lengths(pc.list_value_length(lists).fill_null(0).to_numpy())
        flat = pc.list_flatten(lists)
        if is_text(self.values.type):
            flat = self._parse(pc.ascii_trim_whitespace(flat), lambda place: place // width)
        elif pa.types.is_decimal(flat.type):
            flat = flat.cast(pa.float64())
        matrix: Array = flat.to_numpy().reshape(-1, width)
        if matrix.dtype.kind not in "biuf":
            raise ValueError(f"{self} must hold lists of numbers, not of {flat.type}")
        if (cell := _first_non_finite(matrix)) is not None:
            raise self.error(cell[0], f"value {cell[1] + 1} of the list is missing or not finite")
        return matrix

    def _check_lengths(self, lengths: Array) -> int:
        width = int(lengths[0] if lengths.min() == lengths.max() else np.median(lengths))
        if (lengths != width).any() or not width:
            row = int(np.argmax(lengths != width))
            raise self.error(row, f"the list has {lengths[row]} values, and most have {width}")
        return width

    def _spark_vectors(self) -> Any:
        """Each row is dense, with values alone, or sparse, with a size and indices too."""
        size, indices, values = (pc.struct_field(self.values, f) for f in SPARK_FIELDS[1:])
        is_dense = pc.struct_field(self.values, "type").fill_null(1).to_numpy() == 1
        if is_dense.all():
            return replace(self, values=values).vectors()
        counts = pc.list_value_length(values).fill_null(0).to_numpy()
        width = self._check_lengths(np.where(is_dense, counts, size.fill_null(0).to_numpy()))
        offsets = np.concatenate([[0], counts.cumsum()])
        places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
        places[np.repeat(~is_dense, counts)] = pc.list_flatten(indices).to_numpy()
        parts = pc.list_flatten(values).to_numpy(), places, offsets
        return check_features(sp.csr_array(parts, shape=(len(counts), width)), str(self))

    def _parse(self, text: Any, row_of: Callable[[int], int]) -> Any:
        if self.decimal == ".":
            with suppress(pa.ArrowInvalid):
                return text.cast(pa.float64())
        plain = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        if self.decimal == ",":
            # Beside decimal commas a point may group thousands, so it must not parse.
            plain = pc.replace_substring(pc.replace_substring(plain, ".", "?"), ",", ".")
        try:
            return plain.cast(pa.float64())
        except pa.ArrowInvalid:
            place = _first_unparsable(plain)
        cell = text[place].as_py()
        if cell == "...":
            raise self.error(row_of(place), "the vector was cut short with ... when it was printed")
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
    raise NoSuchColumn(f"there is no column {wanted!r}; the columns begin {known}", wanted)


def named_column(columns: Sequence[Column], pattern: re.Pattern[str]) -> Column | None:
    """Return the first column whose name, in its plain form, is like this."""
    return next((column for column in columns if pattern.fullmatch(column.key)), None)


def join_columns(parts: Sequence[Column], names: Sequence[object]) -> Column:
    """Put one column of several files end to end. Errors will name the file too."""
    if len(parts) == 1:
        return parts[0]
    arrays = [part.values for part in parts]
    if len({array.type for array in arrays}) > 1:
        arrays = [array.cast(pa.large_string()) for array in arrays]
    starts = np.cumsum([0, *map(len, arrays)])
    locators = [part.locate for part in parts]

    def locate(row: int) -> str:
        place = int(np.searchsorted(starts, row, "right")) - 1
        return f"{locators[place](row - int(starts[place]))} of {names[place]}"

    values = pa.chunked_array([chunk for array in arrays for chunk in array.chunks])
    return replace(parts[0], values=values, locate=locate)


def stack_columns(columns: Sequence[Column]) -> Array:
    """Return columns of finite numbers as one row-major matrix."""
    arrays = [column.numbers() for column in columns]
    types = {array.type.id for array in arrays}
    dtype = np.dtype(np.float32 if types == {pa.float32().id} else np.float64)
    if types != {pa.from_numpy_dtype(dtype).id}:
        arrays = [array.cast(pa.float64(), safe=False) for array in arrays]
    table = pa.Table.from_arrays(arrays, names=[str(column.position) for column in columns])
    matrix, start = np.empty(table.shape, dtype), 0
    for piece in table.to_batches(max(_CELLS_PER_PIECE // len(columns), 1024)):
        if len(piece):
            values = piece.to_tensor(True, row_major=False).to_numpy()
            if (cell := _first_non_finite(values)) is not None:
                row, place = start + cell[0], cell[1]
                problem = f"{values[cell]} is not a finite number"
                is_empty = not arrays[place][row].is_valid
                raise columns[place].error(row, "the cell is empty" if is_empty else problem)
            matrix[start : start + len(piece)] = values
            start += len(piece)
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
