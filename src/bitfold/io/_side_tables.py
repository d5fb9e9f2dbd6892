"""Tables that speak of rows of another file: edge lists, and labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bitfold.io._dataset import Array, TableOptions
from bitfold.io._ids import check_labels, log, match_ids, whole_numbers
from bitfold.io._layout import is_number
from bitfold.io._parquet import read_parquet
from bitfold.io._table import Column, pa, pc, plain_name, stack_columns
from bitfold.io._text import read_text
from bitfold.io._vector_tables import ID_NAME, LABEL_NAME, label_matrix, read_label_column

_SOURCE_NAME = re.compile(r"(source|src|from|citing|left|query)(_\w+)?|(node|id|page)_?1")
_TARGET_NAME = re.compile(r"(target|dst|dest|destination|to|cited|right)(_\w+)?|(node|id|page)_?2")
_WEIGHT_NAME = re.compile(r"(\w+_)?(weight|count|strength)s?|w|value")


def read_edge_table(
    path: Path, ids: Array, options: TableOptions, is_parquet: bool
) -> tuple[Array, Array, Array | None]:
    """Return the source row, target row and weight of each edge."""

    def has_header(rows: Sequence[list[str]]) -> bool:
        keys = [plain_name(cell) for cell in rows[0]]
        if any(map(_SOURCE_NAME.fullmatch, keys)) and any(map(_TARGET_NAME.fullmatch, keys)):
            return not _are_ids(rows[0][:2], ids).all()
        return _is_unknown_header(path, rows[0], rows[0][:2], ids)

    def keep_text(position: int, name: str | None) -> bool:
        return position != 3 if name is None else not _WEIGHT_NAME.fullmatch(plain_name(name))

    columns = read_parquet(path) if is_parquet else read_text(path, options, has_header, keep_text)
    columns = [column for column in columns if column.name != ""]
    weight = _named(columns, _WEIGHT_NAME)
    source, target = _named(columns, _SOURCE_NAME), _named(columns, _TARGET_NAME)
    if source is None or target is None:
        ends = [column for column in columns if column is not weight]
        if len(ends) < 2:
            raise ValueError("an edge list needs two columns, the source and the target")
        source, target = ends[:2]
    rest = [c for c in columns if all(c is not used for used in (source, target, weight))]
    if rest and rest[0].name is None and rest[0].kind == "number":
        weight = rest.pop(0)
    if rest:
        unused = ", ".join(map(str, rest))
        log.info("%s: not used: %s (a column of weights is named 'weight')", path, unused)
    weights = stack_columns([weight])[:, 0] if weight else None
    if weight and weights is not None and (weights < 0).any():
        raise weight.error(int(np.argmax(weights < 0)), "a weight cannot be negative")
    return _rows_of(source, ids), _rows_of(target, ids), weights


def read_label_table(
    path: Path, ids: Array, options: TableOptions, is_parquet: bool
) -> tuple[Array, Array | None]:
    """Return the labels of the rows with these ids, and the classes' names."""

    def has_header(rows: Sequence[list[str]]) -> bool:
        keys = [plain_name(cell) for cell in rows[0] if cell]
        if len(keys) == 1 and not any(any(row[1:]) for row in rows):
            return keys[0] != "y" and LABEL_NAME.fullmatch(keys[0]) is not None
        return "id" in keys or _is_unknown_header(path, rows[0], rows[0][:1], ids)

    if is_parquet:
        columns = read_parquet(path)
    else:
        columns = read_text(path, options, has_header, lambda *_: True, allow_spaces=False)
    if len(columns) > 2 and columns[0].name == "" and not _is_indicator(columns[1]):
        columns = columns[1:]  # pandas' row numbers
    if len(columns) == 1:
        return _read_lone_column(columns[0], len(ids))
    label = _named(columns, LABEL_NAME)
    others = [column for column in columns if column is not label]
    id_column = _named(others, ID_NAME)
    if id_column is None and label is None and all(map(_is_indicator, columns)):
        return _read_indicators(columns, len(ids))
    id_column = id_column or others[0]
    rows = _rows_of(id_column, ids)
    values = [label] if label else [column for column in others if column is not id_column]
    y, classes = (
        read_label_column(values[0]) if len(values) == 1 else _read_indicators(values, len(rows))
    )
    if y.ndim == 2:
        places, numbers = np.nonzero(y)
        return label_matrix(rows[places], numbers, len(ids), y.shape[1]), classes
    spread = np.full(len(ids), -1)
    spread[rows] = y
    if (spread[rows] == y).all():
        return spread, classes
    return label_matrix(rows, y, len(ids), int(y.max()) + 1), classes


def _read_lone_column(column: Column, n_rows: int) -> tuple[Array, Array]:
    """Read labels that are in the rows' order, under a header or not."""
    values = column.values
    if column.name is None and len(values) == n_rows + 1 and values[0] not in values[1:]:
        locate = column.locate
        column = replace(column, values=values[1:], locate=lambda row: locate(row + 1))
    if len(column.values) != n_rows:
        raise ValueError(
            f"there are {len(column.values):,} labels for {n_rows:,} rows; "
            "write -1 for a row without a label, or add a column of ids"
        )
    y, classes = read_label_column(column)
    if y.ndim == 1 and len(classes) == n_rows > 2:
        raise ValueError("no two rows share a label; is the column of labels missing?")
    return y, classes


def _is_indicator(column: Column) -> bool:
    return column.kind == "number" and set(column.labels()[0]) <= {"0", "1", "0.0", "1.0"}


def _read_indicators(columns: Sequence[Column], n_rows: int) -> tuple[Array, Array | None]:
    for column in columns:
        if column.kind != "number":
            raise ValueError(f"{column} is not 0s and 1s; name the column of labels 'label'")
    names = [column.name or str(column.position) for column in columns]
    return check_labels(stack_columns(columns), n_rows)[0], np.array(names, dtype=object)


def _named(columns: Sequence[Column], pattern: re.Pattern[str]) -> Column | None:
    return next((column for column in columns if pattern.fullmatch(column.key)), None)


def _are_ids(cells: Sequence[str], ids: Array) -> Array:
    if ids.dtype.kind in "iu":
        return np.array([cell.lstrip("-").isdigit() for cell in cells])
    return np.array([(ids == cell).any() for cell in cells])


def _is_unknown_header(path: Path, row: list[str], id_cells: list[str], ids: Array) -> bool:
    """Take a first row for a header if it has words where ids belong, and no numbers."""
    if any(map(is_number, row)) or _are_ids(id_cells, ids).any():
        return False
    if ids.dtype.kind not in "iu":
        if any(character.isdigit() for cell in id_cells for character in cell):
            return False
        log.info("%s: taking the first row (%s) for a header", path, ", ".join(row[:3]))
    return True


def _rows_of(column: Column, ids: Array) -> Array:
    if ids.dtype.kind == "O":
        # Arrow's lookup makes no Python string for each cell. What it misses is tried again below.
        found = pc.index_in(column.text(), pa.array(ids, pa.large_string()))
        if not found.null_count:
            return np.asarray(found.to_numpy())
    wanted = column.ids()
    if wanted.dtype.kind == "O" and ids.dtype.kind in "iu" and column.kind == "number":
        # np.savetxt and pandas write the integer 7 as 7.0e+00 and 7.0.
        wanted = whole_numbers(stack_columns([column])[:, 0])
    rows = match_ids(wanted, ids)
    if (rows < 0).any():
        row = int(np.argmax(rows < 0))
        raise column.error(row, f"no row has the id {wanted[row : row + 1].item()!r}")
    return rows
