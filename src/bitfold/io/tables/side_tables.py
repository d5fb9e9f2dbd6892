"""What the tables that speak of another file's rows share, and the tables of ids."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bitfold.io._dataset import Array, TableOptions, log
from bitfold.io._files import File
from bitfold.io._ids import array_row, match_ids, whole_numbers
from bitfold.io.tables.columns import (
    Column,
    find_column,
    join_columns,
    named_column,
    pa,
    pc,
    plain_name,
    stack_columns,
)
from bitfold.io.tables.formats import read_table
from bitfold.io.tables.layout import DELIMITERS, Layout, is_number, open_text
from bitfold.io.tables.roles import ID_NAME, holds_row_numbers
from bitfold.io.tables.text import TextRules, decoding


def read_whole(files: Sequence[File], options: TableOptions, rules: TextRules) -> list[Column]:
    """Read a table, from one file or from the parts of a folder."""
    tables = [(file.path, table) for file in files if (table := read_table(file, options, rules))]
    if not tables:
        return []
    if len({tuple(column.name for column in columns) for _, columns in tables}) > 1:
        raise ValueError("the files do not have the same columns")
    paths, parts = zip(*tables, strict=True)
    return [join_columns(same, paths) for same in zip(*parts, strict=True)]


def are_ids(cells: Sequence[str], ids: Array) -> Array:
    """Say of each cell whether it is one of these ids, or, if they are integers, could be."""
    if ids.dtype.kind in "iu":
        return np.array([cell.lstrip("-").isdigit() for cell in cells])
    return np.array([(ids == cell).any() for cell in cells])


def is_unknown_header(file: File, row: list[str], id_cells: list[str], ids: Array) -> bool:
    """Take a first row for a header if it has words where ids belong, and no numbers."""
    if any(map(is_number, row)) or are_ids(id_cells, ids).any():
        return False
    if ids.dtype.kind not in "iu":
        if any(character.isdigit() for cell in id_cells for character in cell):
            return False
        log.info("%s: taking the first row (%s) for a header", file.path, ", ".join(row[:3]))
    return True


def rows_of(column: Column, ids: Array, hint: str | None) -> Array:
    """Return the row that each cell names. An unknown id gives -1, or, with a `hint`, an error."""
    if ids.dtype.kind == "O":
        # Arrow's lookup makes no Python string for each cell. What it misses is tried again below.
        found = pc.index_in(column.text(), pa.array(ids, pa.large_string()))
        if not found.null_count:
            return np.asarray(found.to_numpy())
    wanted = column.ids()
    if wanted.dtype.kind == "O" and ids.dtype.kind in "iu" and column.kind == "number":
        # np.savetxt and pandas write the integer 7 as 7.0e+00 and 7.0.
        with suppress(ValueError):
            numbers = whole_numbers(stack_columns([column])[:, 0])
            wanted = numbers if numbers.dtype == np.int64 else wanted
    rows = match_ids(wanted, ids)
    if hint is not None and (rows < 0).any():
        row = int(np.argmax(rows < 0))
        raise column.error(row, f"no row has the id {wanted[row : row + 1].item()!r}{hint}")
    return rows


def which_are_ids(column: Column, ids: Array) -> Array:
    """Which cells are ids. None is, in a column of lists."""
    if pa.types.is_nested(column.values.type):
        return np.zeros(1, bool)
    text = column.values.cast(pa.large_string()).fill_null("")
    # An empty cell is no id, which is all that is asked here.
    filled = pc.if_else(pc.equal(pc.utf8_trim_whitespace(text), ""), "?", text)
    return rows_of(replace(column, values=filled), ids, None) >= 0


def read_id_table(
    files: Sequence[File], options: TableOptions, wanted: str | None, n_rows: int | None
) -> tuple[Column, list[Column]]:
    """Return the column of ids, and the others. A .txt file has one id on each line."""

    def has_header(layout: Layout) -> bool:
        first = layout.rows[0]
        if layout.width == 1:
            return False
        keys = [plain_name(cell) for cell in first]
        is_named = any(map(ID_NAME.fullmatch, keys)) or plain_name(wanted or "?") in keys
        return not first[0] or (is_named and not any(map(is_number, first)))

    if files[0].format == "txt" and len(files) == 1 and wanted is None:
        columns = [_read_lines(files[0], options.encoding)]
    else:
        rules = TextRules(has_header, delimiters=DELIMITERS, is_beside=True)
        columns = read_whole(files, options, rules)
    if not columns:
        return Column(1, None, "text", pa.chunked_array([], pa.string()), array_row), []
    own = [column for column in columns if not holds_row_numbers(column)] or columns
    if len(columns) == 1 and columns[0].name is None:
        return _without_header(columns[0], n_rows, files[0].format != "txt"), []
    chosen = (
        (wanted and find_column(columns, wanted))
        or next((column for column in own if column.key == "id"), None)
        or named_column(own, ID_NAME)
        or (own[0] if len(own) == 1 else None)
    )
    if not chosen:
        raise ValueError("no column is named like ids; name one with --id-column")
    return chosen, [column for column in own if column is not chosen]


def _read_lines(file: File, encoding: str) -> Column:
    with decoding(encoding), open_text(file, encoding) as stream:
        lines = pa.chunked_array([list(stream)], pa.string())
    lines = pc.utf8_trim_whitespace(lines)
    filled = pc.not_equal(lines, "")
    numbers = np.flatnonzero(filled.to_numpy()) + 1
    return Column(1, None, "text", lines.filter(filled), lambda row: f"line {numbers[row]}")


def _without_header(column: Column, n_rows: int | None, may_be_pandas: bool) -> Column:
    """One row too many is a header. With no count to go by, so is a name such as "id"."""
    if not len(column.values):
        return column
    name = column.values[0].as_py().strip()
    is_named = plain_name(name) == "ids" or ID_NAME.fullmatch(plain_name(name)) is not None
    if n_rows is None:
        if name == "0" and may_be_pandas and len(column.values) > 1:
            raise ValueError(
                "the first row, 0, may be an id or pandas' name for the column; "
                "begin the file with a line that says id, in its place if it is a name"
            )
        return column.under_header() if is_named else column
    # A first row that is like the others is more likely a sign of the wrong file.
    is_word = is_named or name == "0" or not any(map(str.isdigit, name))
    is_counted = name != "0" or column.values[1:2].to_pylist() != ["1"]
    return (
        column.under_header()
        if len(column.values) == n_rows + 1 and is_word and is_counted
        else column
    )
