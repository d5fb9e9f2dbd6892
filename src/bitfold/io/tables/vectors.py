"""Tables of vectors: which columns are the features."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bitfold.io._codes import CODES_HINT, refuse_hashes
from bitfold.io._dataset import Array, Dataset, TableOptions
from bitfold.io._files import File
from bitfold.io.tables.columns import Column, column_kind, find_column, plain_name, stack_columns
from bitfold.io.tables.items import Roles, read_items
from bitfold.io.tables.layout import Layout, counts_from_zero, is_number
from bitfold.io.tables.roles import (
    ID_NAME,
    assign_roles,
    holds_row_numbers,
    is_plain_range,
    may_name_rows,
)
from bitfold.io.tables.text import LIBSVM_CELL, LIBSVM_HINT, TextRules

_HASH = re.compile(r"(0x)?[0-9a-f]{8,}", re.IGNORECASE)
_MOST_HINTS = 8


def read_vector_table(files: Sequence[File], options: TableOptions, with_labels: bool) -> Dataset:
    """Read a table with one row a vector."""
    is_words = files[0].reader == "words"
    rules = TextRules(
        lambda layout: _has_header(layout, is_words) if options.header is None else options.header,
        partial(may_name_rows, options=options),
        may_be_words=True,
    )
    return read_items(files, options, rules, partial(_choose, options=options), with_labels)


def _has_header(layout: Layout, is_words: bool) -> bool:
    if is_words or layout.promised_rows is not None:
        return False
    rows = layout.rows
    first, body = rows[0], rows[1:] or rows[:1]
    if any(plain_name(cell) in ("id", "label") for cell in first):
        return not _is_a_word_with_numbers(first, layout)
    samples = list(zip(*body, strict=True))
    kinds = [column_kind(sample) for sample in samples]
    if "list" in kinds:
        return column_kind([first[kinds.index("list")]]) != "list"
    numeric = [i for i, kind in enumerate(kinds) if kind == "number" and any(samples[i])]
    above = [first[i] for i in numeric if first[i]]
    n_words = sum(not is_number(cell) and cell.lower() not in ("nan", "inf") for cell in above)
    if 2 * n_words > len(above) or not above:
        return True
    numbers = [cell for cell in above if is_number(cell)]
    if len(rows) == 1 or not numbers:
        return False
    if counts_from_zero(numbers) and (len(numbers) > 1 or not first[0]):
        if not first[0] or not all(cell.isdigit() for i in numeric for cell in samples[i]):
            return True
    elif not _is_a_series(numbers) or any(_is_a_series([r[i] for i in numeric]) for r in body):
        return False
    elif not first[0]:
        return True
    raise ValueError(
        f"the first row, {numbers[0]}, {numbers[1]}, ..., may be data or column names; "
        "pass --header or --no-header"
    )


def _is_a_series(cells: Sequence[str]) -> bool:
    """Whole numbers in equal steps, as years and wavelengths are. Three may be so by chance."""
    if len(cells) < 4 or not all(map(str.isdecimal, cells)):
        return False
    steps = {later - earlier for earlier, later in pairwise(map(int, cells))}
    return len(steps) == 1 and 0 not in steps


def _is_a_word_with_numbers(row: Sequence[str], layout: Layout) -> bool:
    """Tell the vector of the word "id" from a header of years or wavelengths, which are sorted."""
    if len(row) < 2 or not all(map(is_number, row[1:])):
        return False
    if all(map(str.isdigit, row[1:])) and len(set(row)) == len(row):
        return False
    numbers = [float(cell) if re.fullmatch(r"\d+\.?\d*", cell) else np.nan for cell in row[1:]]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    is_sorted = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    return not layout.quoting or not is_sorted


def _choose(columns: list[Column], options: TableOptions) -> Roles:
    given = [find_column(columns, options.features)] if options.features else []
    ids, labels, others = assign_roles(columns, options, given)
    features = given or _choose_features(others, ids, options)
    has_ids = options.id_column is not None or (ids is not None and not is_plain_range(ids))

    def convert(these: list[Column]) -> Any:
        if features[0].kind == "list":
            return these[0].vectors()
        # What the first file has settled is not asked again.
        if given or these[0] is not features[0]:
            return stack_columns(these)
        X = stack_columns(these) if len(these) > 1 else _read_lone_feature(these[0])
        if not has_ids:
            _refuse_unnamed_ids(X, these)
        if ids and _ends_with_totals(X, ids):
            raise ids.error(len(X) - 1, "this row holds the columns' totals; remove it")
        return X

    return Roles(ids, labels, features, convert)


def _read_lone_feature(column: Column) -> Array:
    try:
        X = stack_columns([column])
    except ValueError as error:
        raise ValueError(f"{error}{CODES_HINT}") from error
    refuse_hashes(X, str(column), f"; if it is a feature, pass --features {column.selector}")
    return X


def _choose_features(
    columns: Sequence[Column], ids: Column | None, options: TableOptions
) -> list[Column]:
    features = [column for column in columns if column.kind == "list"]
    if len(features) > 1:
        raise ValueError(
            f"{features[0]} and {features[1]} both hold lists; name the vectors with --features, "
            "or --ignore the others"
        )
    unexplained: list[Column] = []
    for column in () if features else columns:
        if column.is_index or (options.id_column != "none" and holds_row_numbers(column)):
            continue
        is_an_id = options.id_column != "none" and ID_NAME.fullmatch(column.key)
        (unexplained if column.kind != "number" or is_an_id else features).append(column)
    if unexplained:
        raise _unexplained(*unexplained)
    if not features:
        raise ValueError(f"no column holds numbers to use as features{_hint(ids)}")
    name, count = Counter(column.name for column in features).most_common(1)[0]
    if name and count > 1:
        raise ValueError(f"{count} columns are named {name!r}")
    return features


def _unexplained(column: Column, *others: Column) -> ValueError:
    example = str(column.values[0].as_py())[:40]
    problem = {
        "number": "is not named like a feature",
        "text": f"holds text such as {example!r}",
        "nested": f"holds values such as {example}, and not lists of numbers",
    }[column.kind]
    more = "".join(f" --ignore {other.selector}" for other in others[:_MOST_HINTS])
    more = more and f", and likewise{more}{' ...' * (len(others) > _MOST_HINTS)}"
    return ValueError(
        f"{column} {problem}; say what it is with --id-column, --label-column or "
        f"--ignore {column.selector}{more}{_hint(column)}"
    )


def _hint(column: Column | None) -> str:
    cells = column.values[:3].to_pylist() if column else []
    if any(isinstance(cell, bytes) or _HASH.fullmatch(str(cell)) for cell in cells):
        return CODES_HINT
    return LIBSVM_HINT if any(LIBSVM_CELL.search(str(cell)) for cell in cells) else ""


def _refuse_unnamed_ids(X: Array, features: Sequence[Column]) -> None:
    """Refuse a column of whole numbers that never repeat, unless every column is like that."""

    def never_repeats(values: Array) -> bool:
        return bool((values == np.rint(values)).all() and len(np.unique(values)) == len(values))

    head = X[:1000]
    whole = np.flatnonzero(X[0] == np.rint(X[0])).tolist()
    suspects = [i for i in whole if never_repeats(head[:, i])]
    for i in suspects if len(X) > 1 else ():
        counts_up = len(X) > 2 and (np.diff(head[:, i]) == 1).all()
        stands_out = len(suspects) <= max(X.shape[1] // 2, 1) and (i == 0 or len(X) >= 20)
        if (counts_up or stands_out) and never_repeats(X[:, i]):
            raise ValueError(
                f"{features[i]} holds whole numbers that never repeat, as ids do; pass --id-column "
                f"{features[i].selector} if they are ids, or --id-column none if they are a feature"
            )


def _ends_with_totals(X: Array, ids: Column) -> bool:
    is_named_so = plain_name(str(ids.values[-1])) in ("total", "totals", "sum", "grand_total")
    return is_named_so and len(X) > 2 and np.allclose(X[:-1].sum(0), X[-1], rtol=1e-3, atol=1e-3)
