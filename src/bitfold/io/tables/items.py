"""A table with a row for each item, in one file or in shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bitfold.io._dataset import Dataset, TableOptions
from bitfold.io._files import File, blaming
from bitfold.io._remarks import UNUSED_LABELS, report
from bitfold.io._spool import spooling
from bitfold.io.tables.columns import Column, join_columns
from bitfold.io.tables.formats import read_table
from bitfold.io.tables.roles import is_plain_range, read_id_column, read_label_column
from bitfold.io.tables.text import TextRules

NO_ROWS = "the file has a header and no rows"


@dataclass(frozen=True)
class Roles:
    """The columns that are used, and how those of the `features` become a matrix."""

    ids: Column | None
    labels: Column | None
    features: list[Column]
    convert: Callable[[list[Column]], Any]


def read_items(
    files: Sequence[File],
    options: TableOptions,
    rules: TextRules,
    choose: Callable[[list[Column]], Roles],
    with_labels: bool,
) -> Dataset:
    """Read the files one at a time. The first that has rows decides what each column is."""
    roles: Roles | None = None
    id_parts, label_parts, paths = [], [], []
    with spooling() as spool:
        for file in files:
            with blaming(file):
                columns = read_table(file, options, rules)
                if not columns:
                    continue
                if roles is None:
                    roles, first = choose(columns), columns
                    with_labels = with_labels or options.label_column is not None
                same = _counterparts(first, columns, roles)
                spool.append(roles.convert([same[column] for column in roles.features]))
                id_parts += [same[roles.ids]] if roles.ids else []
                label_parts += [same[roles.labels]] if roles.labels and with_labels else []
                paths.append(file.path)
        X = spool.matrix()
    with blaming(*files):
        if roles is None:
            raise ValueError(NO_ROWS)
        ids = read_id_column(join_columns(id_parts, paths), options) if id_parts else None
        labels = join_columns(label_parts, paths) if label_parts else None
        y, classes = read_label_column(labels) if labels else (None, None)
    features = roles.features
    used = {*features, None if ids is None else roles.ids, labels and roles.labels}
    report(
        files,
        f"{X.shape[0]:,} rows",
        (
            f"{column} {UNUSED_LABELS}" if column is roles.labels else column
            for column in first
            if column not in used and not is_plain_range(column)
        ),
        ids="the row numbers" if ids is None else roles.ids,
        features=features[0] if len(features) == 1 else _describe_many(features),
        labels=labels,
    )
    names = tuple(column.name or "" for column in features)
    is_named = "" not in names and len(names) == X.shape[1] and features[0].kind != "list"
    return Dataset(X, y, ids=ids, classes=classes, columns=names if is_named else None)


def _counterparts(
    first: Sequence[Column], columns: Sequence[Column], roles: Roles
) -> dict[Column, Column]:
    """For each column of the first file, this file's."""
    if columns is first:
        return dict(zip(first, first, strict=True))

    def key(column: Column) -> object:
        return column.name or ("" if column.is_index else column.position)

    here = {key(column): column for column in columns}
    for column in (roles.ids, roles.labels, *roles.features):
        if column and key(column) not in here:
            raise ValueError(f"{column} is missing, which the first file has")
    known = set(map(key, first))
    if extra := [c for c in columns if key(c) not in known and not c.is_index]:
        raise ValueError(f"there is a {extra[0]}, which the first file lacks")
    return {column: here[key(column)] for column in first if key(column) in here}


def _describe_many(columns: Sequence[Column]) -> str:
    first, last = (repr(c.name) if c.name else c.position for c in (columns[0], columns[-1]))
    return f"{len(columns):,} columns, {first} to {last}"
