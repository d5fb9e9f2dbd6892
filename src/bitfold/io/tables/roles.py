"""Which of a table's columns holds the ids, and which the labels."""

import re
from collections.abc import Sequence

import numpy as np

from bitfold.io._dataset import Array, TableOptions
from bitfold.io._ids import all_differ, check_row_ids
from bitfold.io._labels import label_matrix, number_classes
from bitfold.io.tables.columns import Column, find_column, is_text, pa, pc, plain_name

ID_NAME = re.compile(r"(\w+_)?(id|uuid)|key|doi|sku|isbn|pmid")
LABEL_NAME = re.compile(r"(label|class|category)(_id|_name)?|labels|tags?|target|y")
# What pandas and R call the row numbers that they add. They are the ids only if nothing else is.
_ROW_NUMBER_NAME = re.compile(r"|index|idx|level_0|unnamed_0(_\d+)?")
_ANY_NAME = re.compile(f"{ID_NAME.pattern}|{LABEL_NAME.pattern}|{_ROW_NUMBER_NAME.pattern}")


def may_name_rows(position: int, name: str | None, options: TableOptions) -> bool:
    """Say whether a column could turn out to hold ids or labels, and so must stay as typed."""
    key = plain_name(name or "")
    for chosen in (options.id_column, options.label_column):
        if chosen and plain_name(chosen) in (key, str(position)):
            return True
    return name is not None and key != "y" and _ANY_NAME.fullmatch(key) is not None


def holds_row_numbers(column: Column) -> bool:
    """Say whether pandas or R added this column."""
    named_so = column.name is not None and _ROW_NUMBER_NAME.fullmatch(column.key) is not None
    return named_so or column.is_index


def is_plain_range(column: Column) -> bool:
    """Say whether this is the index that pandas gives to every frame, which says nothing."""
    if not column.is_index or column.name:
        return False
    return (column.values[0].as_py(), column.values[-1].as_py()) == (0, len(column.values) - 1)


def assign_roles(
    columns: Sequence[Column], options: TableOptions, taken: Sequence[Column]
) -> tuple[Column | None, Column | None, list[Column]]:
    """Return the id column, the label column, and the others that are not ignored or `taken`."""
    id_column, label_column = (
        None if wanted is None or wanted == "none" else find_column(columns, str(wanted))
        for wanted in (options.id_column, options.label_column)
    )
    used = {id_column, label_column, *taken, *(find_column(columns, n) for n in options.ignore)}
    free = [column for column in columns if column not in used]
    if options.label_column is None:
        is_coordinate = any(column.key == "x" for column in free)
        named = (c for c in free if LABEL_NAME.fullmatch(c.key))
        label_column = next((c for c in named if c.key != "y" or not is_coordinate), None)
    if options.id_column is None:
        id_column = _find_ids([c for c in free if c is not label_column and c.kind != "nested"])
    return id_column, label_column, [c for c in free if c not in (id_column, label_column)]


def _find_ids(free: Sequence[Column]) -> Column | None:
    named = [column for column in free if ID_NAME.fullmatch(column.key) and column.kind != "list"]
    text = [column for column in free if column.kind == "text"]
    indexes = [column for column in free if column.is_index]
    if len(indexes) > 1:
        indexes = []
    candidates = (
        [column for column in free if column.is_words or column.key == "id"]
        or named
        or [c for c in indexes if (c.name or c.kind == "text") and _never_repeats(c)]
        or [column for column in text[:1] if _never_repeats(column)]
        or [column for column in free if holds_row_numbers(column)]
    )
    return candidates[0] if candidates else None


def _never_repeats(column: Column) -> bool:
    if is_text(column.values.type) and not pc.min(pc.binary_length(column.values)).as_py():
        return False
    return len(pc.unique(column.values).drop_null()) == len(column.values)


def read_id_column(column: Column, options: TableOptions) -> Array | None:
    """Return the ids, or None for row numbers of pandas' that tell no rows apart."""
    ids = column.ids()
    if options.id_column is None and holds_row_numbers(column) and ids.dtype != object:
        is_default = column.is_index and not column.name and (ids == np.arange(len(ids))).all()
        return None if is_default or not all_differ(ids) else ids
    hint = f", in {column}; name a column that never repeats with --id-column, or say none"
    return check_row_ids(ids, len(ids), column.locate, hint)


def read_label_column(column: Column) -> tuple[Array, Array]:
    """Return class numbers, or a 0/1 matrix for a column of lists, and the classes' names."""
    if column.kind != "list" and not pa.types.is_nested(column.values.type):
        distinct, places = column.labels()
        numbers, classes = number_classes(distinct)
        return numbers[places], classes
    lists = column.lists()
    rows, tags = pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)
    flat = Column(column.position, column.name, "text", tags, lambda i: column.locate(rows[i]))
    numbers, classes = read_label_column(flat)
    return label_matrix(rows, numbers, len(column.values), len(classes)), classes
