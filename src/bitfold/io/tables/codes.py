"""Tables of hashes or codes: which column holds them."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bitfold._common.checks import Codes
from bitfold.io._codes import CELLS, HASH_DIGITS, CodeReader
from bitfold.io._dataset import Dataset, TableOptions
from bitfold.io._files import File
from bitfold.io.tables.columns import (
    Column,
    column_kind,
    find_column,
    is_text,
    pa,
    pc,
    stack_columns,
)
from bitfold.io.tables.items import Roles, read_items
from bitfold.io.tables.layout import Layout, counts_from_zero
from bitfold.io.tables.roles import ID_NAME, LABEL_NAME, assign_roles, holds_row_numbers
from bitfold.io.tables.text import TextRules

_CODE_NAME = re.compile(r"(\w+_)?(\w*hash|code|fingerprint|fp|pdq)(e?s)?(_\w+)?")
_ANY_FORM = re.compile(f"{CELLS['hex'].pattern}|{CELLS['int'].pattern}")


def read_code_table(files: Sequence[File], options: TableOptions, reader: CodeReader) -> Dataset:
    """Read a table with one row a code."""
    rules = TextRules(
        lambda layout: _has_header(layout) if options.header is None else options.header
    )
    choose = partial(_choose, options=options, reader=reader)
    return read_items(files, options, rules, choose, with_labels=False)


def _looks_like_a_code(cell: str) -> bool:
    return bool(_ANY_FORM.fullmatch(cell)) or (cell != "" and column_kind([cell]) != "text")


def _has_header(layout: Layout) -> bool:
    first, *body = layout.rows
    if not body:
        return not any(map(_looks_like_a_code, first))
    some = body[:9]
    counts = [sum(map(_looks_like_a_code, cells)) for cells in zip(*some, strict=True)]
    places = [place for place, count in enumerate(counts) if 2 * count > len(some)]
    longest = [i for i in places if len(body[0][i]) >= HASH_DIGITS] or places
    if any(not _looks_like_a_code(first[i]) for i in longest) or not first[0]:
        return True
    if len(places) > 2 and counts_from_zero([first[i] for i in places]):
        return True
    # pandas calls a column that has no name 0.
    if places == [len(first) - 1] and first[-1] == "0" and len(body[0][-1]) > 1:
        if len({len(row[-1]) for row in body}) == 1 and not body[0][-1].isdecimal():
            return True
        raise ValueError("the first row, 0, may be a code or a name; pass --header or --no-header")
    return False


def _choose(columns: list[Column], options: TableOptions, reader: CodeReader) -> Roles:
    if options.features:
        features = [find_column(columns, options.features)]
    else:
        features = _find_codes(columns, options)
    ids, labels, others = assign_roles(columns, options, features)
    if ids is None and options.id_column is None and len(others) == 1 and others[0].name is None:
        ids = others[0]
    return Roles(ids, labels, features, partial(_convert, reader=reader))


def _find_codes(columns: Sequence[Column], options: TableOptions) -> list[Column]:
    named = [options.id_column, options.label_column, *options.ignore]
    taken = {find_column(columns, name) for name in named if name and name != "none"}
    lengths = {
        column: length
        for column in columns
        if column not in taken
        and not (ID_NAME.fullmatch(column.key) or LABEL_NAME.fullmatch(column.key))
        and not holds_row_numbers(column)
        and (length := _length_as_a_code(column))
    }
    by_name = [column for column in lengths if _CODE_NAME.fullmatch(column.key)]
    long = [column for column, length in lengths.items() if length >= HASH_DIGITS]
    if not long and len(lengths) > 2 and len(by_name) != 1:
        return list(lengths)  # a column for each bit, or for each byte
    candidates = by_name or long or list(lengths)
    if len(candidates) == 1:
        return candidates
    if not candidates:
        raise ValueError("no column holds codes; name the one that should with --features")
    raise ValueError(
        f"{candidates[0]} and {candidates[1]} may both hold the codes; name one with --features"
    )


def _length_as_a_code(column: Column) -> int:
    """The length of the longest of the first cells, or 0 if most of them cannot be codes."""
    if column.kind == "list" or _is_binary(column):
        return HASH_DIGITS
    cells = [str(cell).strip().removesuffix(".0") for cell in column.values[:9].to_pylist()]
    fitting = [cell for cell in cells if _ANY_FORM.fullmatch(cell) or cell in ("True", "False")]
    return max(map(len, fitting)) if 2 * len(fitting) > len(cells) else 0


def _is_binary(column: Column) -> bool:
    tests = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    return any(test(column.values.type) for test in tests)


def _convert(columns: list[Column], reader: CodeReader) -> Codes:
    column = columns[0]
    if len(columns) > 1:
        return reader.from_array(stack_columns(columns))
    if column.kind == "list":
        return reader.from_array(column.vectors())
    if _is_binary(column):
        _check_lengths(column, column.values)
        content = b"".join(column.values.to_pylist())
        reader.form = reader.form or "packed"
        return reader.from_array(np.frombuffer(content, np.uint8).reshape(len(column.values), -1))
    if not is_text(column.values.type):
        if column.values.null_count:
            column.text()
        return reader.from_array(column.values.to_numpy())
    text = column.text()
    cells = text.to_numpy().tolist()
    try:
        return reader.from_text(cells)
    except ValueError:
        _check_cells(column, text, reader.form)
        if reader.form in ("hex", "bits") and not cells[0].lower().startswith("0x"):
            _check_lengths(column, text)
        raise


def _check_cells(column: Column, text: Any, form: str | None) -> None:
    pattern = CELLS.get(form or "", _ANY_FORM).pattern
    if (row := pc.index(pc.match_substring_regex(text, f"^({pattern})$"), False).as_py()) >= 0:
        raise column.error(row, f"{text[row].as_py()[:40]!r} is not a code in the form {form}")


def _check_lengths(column: Column, cells: Any) -> None:
    lengths = pc.binary_length(cells).fill_null(0).to_numpy()
    usual = int(np.bincount(lengths).argmax())
    if (lengths != usual).any():
        row = int(np.argmax(lengths != usual))
        raise column.error(
            row, f"the code is {lengths[row]} long, and most are {usual}; were leading zeros lost?"
        )
