"""Tables of labels: by id, or in the order of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bitfold.io._dataset import Array, TableOptions
from bitfold.io._files import File
from bitfold.io._ids import all_differ
from bitfold.io._labels import Labels, as_labels, label_matrix
from bitfold.io._remarks import report
from bitfold.io.tables.columns import (
    Column,
    find_column,
    named_column,
    plain_name,
    stack_columns,
)
from bitfold.io.tables.items import NO_ROWS
from bitfold.io.tables.layout import DELIMITERS, Layout, counts_from_zero
from bitfold.io.tables.roles import ID_NAME, LABEL_NAME, is_plain_range, read_label_column
from bitfold.io.tables.side_tables import (
    are_ids,
    is_unknown_header,
    read_whole,
    rows_of,
    which_are_ids,
)
from bitfold.io.tables.text import TextRules


def read_label_table(
    files: Sequence[File], ids: Array, options: TableOptions, wanted: str | None
) -> Labels:
    """Return the labels of the rows with these ids, and the classes' names."""

    def has_header(layout: Layout) -> bool:
        rows = layout.rows
        keys = [plain_name(cell) for cell in rows[0] if cell]
        if wanted and not wanted.isdecimal():
            return True
        if len(keys) == 1 and not any(any(row[1:]) for row in rows):
            return keys[0] != "y" and LABEL_NAME.fullmatch(keys[0]) is not None
        if "id" in keys or not rows[0][0]:
            return True
        is_named = any(map(LABEL_NAME.fullmatch, keys)) and not are_ids(rows[0][:1], ids).any()
        return is_named or is_unknown_header(files[0], rows[0], rows[0][:1], ids)

    rules = TextRules(has_header, delimiters=DELIMITERS, is_beside=True)
    if not (columns := read_whole(files, options, rules)):
        raise ValueError(NO_ROWS)
    if _is_under_pandas_names(columns, ids):
        columns = [replace(column.under_header(), name=None) for column in columns]
    label = find_column(columns, wanted) if wanted else named_column(columns, LABEL_NAME)
    columns = _without_row_numbers(columns, ids)
    others = [column for column in columns if column is not label]
    id_column = named_column(others, ID_NAME) if len(columns) > 1 else None
    if (
        id_column is None
        and len(columns) > 1
        and (label or not all(map(Column.is_indicator, columns)))
    ):
        id_column = others[0]
    values = [label] if label else [column for column in others if column is not id_column]
    if id_column and _are_in_order(id_column, ids, wanted is not None):
        id_column = None
    if id_column:
        y, classes = _spread(*_read_values(values), rows_of(id_column, ids, ""), len(ids))
    else:
        y, classes = _read_in_order(values, len(ids))
    report(
        files,
        f"labels by the ids in {id_column}" if id_column else "labels in the order of the rows",
        [column for column in others if column is not id_column and column not in values],
        labels=values[0] if len(values) == 1 else f"{len(values):,} columns of 0 and 1",
    )
    return y, classes


def _is_under_pandas_names(columns: Sequence[Column], ids: Array) -> bool:
    """Whether the first row is 0, 1 and so on, and cannot be a row of labels."""
    first = columns[0]
    if first.name is not None or not counts_from_zero([str(c.values[0]).strip() for c in columns]):
        return False
    is_one_too_many = len(first.values) == len(ids) + 1
    if len(columns) > 2:
        return is_one_too_many
    if len(columns) == 1 or all(map(Column.is_indicator, columns)):
        # The name 0 above labels that are words is found later, as any other name is.
        if is_one_too_many and first.kind == "number":
            raise ValueError(
                f"there are {len(ids) + 1:,} labels for {len(ids):,} rows; "
                "if the first row is pandas' names for the columns, save them with header=False"
            )
        return False
    is_id = which_are_ids(first, ids)
    return bool(all_differ(first.ids()[1:]) if is_one_too_many else is_id[1:].all() > is_id[0])


def _without_row_numbers(columns: list[Column], ids: Array) -> list[Column]:
    """Drop what pandas added, unless it may be the ids. Its index comes first."""
    columns = [column for column in columns if not is_plain_range(column)]
    columns.sort(key=lambda column: not column.is_index)
    if columns[0].name != "" or len(columns) == 1 or named_column(columns, ID_NAME):
        return columns
    is_needless = len(columns) > 2 and not columns[1].is_indicator()
    if columns[0].kind == "number" and is_needless:
        names_rows = ids.dtype != object and not which_are_ids(columns[1], ids).any()
        return columns if names_rows else columns[1:]
    return columns


def _are_in_order(column: Column, ids: Array, is_label_chosen: bool) -> bool:
    """Whether a table has a row for each row, and `column` is something other than their ids."""
    if column.name is None or len(column.values) != len(ids):
        return False
    is_named = ID_NAME.fullmatch(column.key) is not None
    are_numbered = ids.dtype != object and (ids == np.arange(len(ids))).all()
    if not which_are_ids(column, ids).any():
        return bool(are_numbered or not is_named)
    if is_named or not are_numbered or all_differ(column.ids()):
        return False
    if not is_label_chosen:
        raise ValueError(
            f"{column} may hold row numbers, some with several labels: if so, name it 'id'; "
            "if the labels are in the order of the rows, name their column with --label-column"
        )
    return True


def _read_values(columns: Sequence[Column]) -> Labels:
    if len(columns) == 1:
        return read_label_column(columns[0])
    for column in columns:
        if not column.is_indicator():
            raise ValueError(
                f"{column} is not 0s and 1s; name the column of labels with --label-column"
            )
    names = [column.name or str(column.position) for column in columns]
    matrix = stack_columns(columns)
    return as_labels(matrix, len(matrix))[0], np.array(names, dtype=object)


def _spread(y: Array, classes: Array | None, rows: Array, n_rows: int) -> Labels:
    """Move each label to its row. A row that has several makes them a 0/1 matrix."""
    if y.ndim == 2:
        places, numbers = np.nonzero(y)
        return label_matrix(rows[places], numbers, n_rows, y.shape[1]), classes
    spread = np.full(n_rows, -1)
    spread[rows] = y
    if (spread[rows] == y).all():
        return spread, classes
    return label_matrix(rows, y, n_rows, int(y.max()) + 1), classes


def _read_in_order(columns: Sequence[Column], n_rows: int) -> Labels:
    values = columns[0].values
    is_unnamed = len(columns) == 1 and columns[0].name is None
    if is_unnamed and len(values) == n_rows + 1 and values[0] not in values[1:]:
        columns = [columns[0].under_header()]
    if len(columns[0].values) != n_rows:
        raise ValueError(
            f"there are {len(columns[0].values):,} labels for {n_rows:,} rows; "
            "write -1 for a row without a label, or add a column of ids"
        )
    y, classes = _read_values(columns)
    if y.ndim == 1 and classes is not None and len(classes) == n_rows > 2:
        raise ValueError("no two rows share a label; is the column of labels missing?")
    return y, classes
