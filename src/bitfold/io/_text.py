"""CSV and its kin, parsed by Arrow."""

import functools
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bitfold._common.extras import require
from bitfold.io._dataset import TableOptions
from bitfold.io._layout import (
    Layout,
    find_decimal_mark,
    find_layout,
    is_number,
    open_text,
    read_records,
)
from bitfold.io._table import Column, pa, pc

#: Decides from a table's first rows whether the very first is a header.
HeaderRule = Callable[[Sequence[list[str]]], bool]
#: Decides from a column's position and name whether it must be kept as typed.
TextRule = Callable[[int, str | None], bool]

# Arrow is fastest on small blocks, but needs many rows in each.
_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN = 1 << 21, 1 << 28, 1 << 13


def read_text(
    path: Path,
    options: TableOptions,
    has_header: HeaderRule,
    keep_text: TextRule,
    allow_spaces: bool = True,
) -> list[Column]:
    """Read the columns of a delimited text file, leaving out those with no name and no cells."""
    try:
        layout = find_layout(path, options, allow_spaces)
        return _read_columns(path, options, layout, has_header, keep_text)
    except UnicodeError as error:
        raise ValueError(
            f"the file is not {options.encoding.removesuffix('-sig')} text; save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error


def column_kind(cells: Sequence[str]) -> str:
    """Say what most of these cells look like: "number", "list" or "text"."""
    filled = [cell for cell in cells if cell]
    if 2 * sum(map(is_number, filled)) >= len(filled):
        return "number"
    is_list = all(c[0] == "[" and is_number(c[1:].split(",", 1)[0].strip()) for c in filled)
    return "list" if is_list else "text"


def _read_columns(
    path: Path, options: TableOptions, layout: Layout, has_header: HeaderRule, keep_text: TextRule
) -> list[Column]:
    first = layout.records[0]
    width = len(first.cells)
    rows = [record.cells for record in layout.records[:100] if len(record.cells) == width]
    if len(rows) == 1 < len(layout.records):
        _check_widths(path, options, layout)
    is_header = has_header(rows)
    if is_header and len(layout.records) == 1:
        raise ValueError("the file has a header and no rows")
    names: Sequence[str | None] = first.cells if is_header else [None] * width
    samples = list(zip(*rows[is_header:], strict=True))
    kinds = [column_kind(sample) for sample in samples]
    numeric = [kinds[i] == "number" and not keep_text(i + 1, names[i]) for i in range(width)]
    decimal = options.decimal or find_decimal_mark(
        [cell for i in range(width) if numeric[i] for cell in samples[i]], layout.delimiter
    )
    skipped_lines = first.last_line if is_header else first.line - 1

    def locate(row: int) -> str:
        with open_text(path, options.encoding) as file:
            records = read_records(file, layout.delimiter)
            body = (record for record in records if record.line > skipped_lines)
            return f"line {next(islice(body, row, None)).line}"

    parse = functools.partial(_parse, path, options, layout.delimiter, skipped_lines)
    try:
        table = parse(numeric, decimal)
    except pa.ArrowInvalid:
        # Arrow's error names no line. Read as text, each column can be converted and blamed.
        try:
            table = parse([False] * width, decimal)
        except pa.ArrowInvalid:
            _check_widths(path, options, layout)
            raise
    return [
        Column(i + 1, names[i], kinds[i], values, locate, "." if kinds[i] == "list" else decimal)
        for i, values in enumerate(_drop_blank_rows(table).columns)
        if names[i] or not pc.all(_is_blank(values)).as_py()
    ]


def _parse(
    path: Path,
    options: TableOptions,
    delimiter: str,
    skipped_lines: int,
    numeric: Sequence[bool],
    decimal: str,
) -> Any:
    arrow_csv = require("pyarrow.csv", "tables")
    types = {str(i): pa.float64() if flag else pa.string() for i, flag in enumerate(numeric)}
    return arrow_csv.read_csv(
        pa.input_stream(str(path)),
        arrow_csv.ReadOptions(
            column_names=list(types),
            skip_rows=skipped_lines,
            block_size=min(
                max(_BLOCK_BYTES_A_COLUMN * len(types), _MIN_BLOCK_BYTES), _MAX_BLOCK_BYTES
            ),
            # Arrow skips a byte-order mark by itself, and decodes its own UTF-8 fastest.
            encoding=options.encoding.removesuffix("-sig"),
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=not all(numeric),
            invalid_row_handler=lambda row: (
                "error" if row.text.strip(f"{delimiter} \t") else "skip"
            ),
        ),
        arrow_csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=decimal),
    )


def _check_widths(path: Path, options: TableOptions, layout: Layout) -> None:
    first = layout.records[0]
    with open_text(path, options.encoding) as file:
        for record in read_records(file, layout.delimiter):
            if record.line > first.line and len(record.cells) != len(first.cells):
                raise ValueError(
                    f"line {record.line} has {len(record.cells)} cells, but line {first.line} has "
                    f"{len(first.cells)}, when split at {layout.delimiter!r} (--delimiter)"
                )


def _is_blank(values: Any) -> Any:
    if values.type == pa.string():
        return pc.equal(pc.utf8_trim_whitespace(values), "")
    return values.is_null()


def _drop_blank_rows(table: Any) -> Any:
    blank = _is_blank(table.column(0))
    if not pc.any(blank).as_py():
        return table
    return table.filter(pc.invert(functools.reduce(pc.and_, map(_is_blank, table.columns))))
