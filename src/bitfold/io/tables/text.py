"""CSV and its kin, parsed by Arrow."""

import functools
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from bitfold._common.extras import require
from bitfold.io._dataset import TableOptions
from bitfold.io._files import File
from bitfold.io.tables.columns import Column, column_kind, pa, pc
from bitfold.io.tables.layout import (
    DELIMITERS,
    Layout,
    find_decimal_mark,
    find_layout,
    is_comment,
    open_text,
)
from bitfold.io.tables.records import Record, read_records, write_record

# Arrow is fastest on small blocks, but needs many rows in each.
_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN = 1 << 19, 1 << 28, 1 << 12

LIBSVM_CELL = re.compile(r"(^| )\d+:[-+.\de]+$")
LIBSVM_HINT = "; for libsvm's format, pass --input-format libsvm"


@dataclass(frozen=True)
class TextRules:
    """What a kind of table knows about itself.

    `has_header` decides whether the first row is one, and `keep_text` whether the column with a
    position and a name must be kept as typed. The options describe the file of vectors, so for a
    table that `is_beside` it, their delimiter is only the first to be tried.
    """

    has_header: Callable[[Layout], bool]
    keep_text: Callable[[int, str | None], bool] = lambda position, name: True
    delimiters: str = DELIMITERS + " "
    is_beside: bool = False
    may_be_words: bool = False


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    """Say what to do about text in another encoding."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"the file is not {encoding.removesuffix('-sig')} text; save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error


def read_text(file: File, options: TableOptions, rules: TextRules) -> list[Column]:
    """Read the columns of a delimited text file, leaving out those with no name and no cells.

    A header with no rows gives no columns.
    """
    given = options.delimiter or ""
    delimiters = given + rules.delimiters if rules.is_beside or not given else given
    with decoding(options.encoding):
        layout = find_layout(file, options.encoding, delimiters, rules.may_be_words)
        is_alike = not given or layout.delimiter == given
        decimal = options.decimal if is_alike else None
        return _read_columns(file, options.encoding, layout, rules, decimal)


def _read_columns(
    file: File, encoding: str, layout: Layout, rules: TextRules, decimal: str | None
) -> list[Column]:
    first, width, rows = layout.records[0], layout.width, layout.rows
    if len(rows) == 1 < len(layout.records):
        raise _width_error(layout.records[1], layout)
    is_header = rules.has_header(layout)
    if is_header and len(layout.records) == 1:
        return []
    names: Sequence[str | None] = first.cells if is_header else [None] * width
    samples = list(zip(*rows[is_header:], strict=True))
    kinds = [column_kind(sample) for sample in samples]
    if not layout.quoting:
        kinds[0] = "text"
    # True and False stay text until they are converted.
    numeric = [
        kinds[i] == "number" and not samples[i][0].isalpha() and not rules.keep_text(i + 1, name)
        for i, name in enumerate(names)
    ]
    decimal = decimal or find_decimal_mark(
        [cell for i in range(width) if numeric[i] for cell in samples[i]], layout.delimiter
    )
    body = _Body(file, encoding, layout, first.last_line if is_header else first.line - 1)
    table = _drop_blank_rows(body.parse(numeric, decimal))
    if layout.promised_rows not in (None, len(table)):
        raise ValueError(
            f"the first line promises {layout.promised_rows:,} rows, but there are {len(table):,}"
        )
    columns = [
        Column(
            i + 1,
            names[i],
            kinds[i],
            values,
            body.locate,
            decimal="." if kinds[i] == "list" else decimal,
            is_words=i == 0 and not layout.quoting,
        )
        for i, values in enumerate(table.columns)
        if names[i] or any(samples[i]) or not pc.all(_is_blank(values)).as_py()
    ]
    if columns and layout.quoting and not numeric[0] and width > 1 and all(numeric[1:]):
        _refuse_swallowed_rows(columns[0], layout)
    return columns


@dataclass(frozen=True)
class _Body:
    """The rows of a table, under its first `skipped_lines` lines."""

    file: File
    encoding: str
    layout: Layout
    skipped_lines: int

    def records(self) -> Iterator[Record]:
        layout, width = self.layout, self.layout.width
        with open_text(self.file, self.encoding) as lines:
            for record in read_records(lines, layout.delimiter, layout.quoting):
                if record.line <= self.skipped_lines:
                    continue
                if len(record.cells) == width:
                    yield record
                elif not (layout.quoting and is_comment(record.cells, width)):
                    raise _width_error(record, layout)

    def locate(self, row: int) -> str:
        return f"line {next(islice(self.records(), row, None)).line}"

    def parse(self, numeric: Sequence[bool], decimal: str) -> Any:
        """Parse the file as it is or, failing that, without its padding and its comments."""
        layout = self.layout
        with suppress(pa.ArrowInvalid), self.file.open_in_arrow() as stream:
            types = [*numeric, True] if layout.is_padded else numeric
            # Arrow skips a byte-order mark by itself, and decodes its own UTF-8 fastest.
            encoding = self.encoding.removesuffix("-sig")
            table = self._parse(stream, types, decimal, encoding, self.skipped_lines)
            is_even = not layout.is_padded or table.column(len(numeric)).null_count == len(table)
            texts = [table.column(i) for i, flag in enumerate(numeric) if not flag]
            if is_even and not (layout.quoting and any(map(_has_padded_quotes, texts))):
                return table.remove_column(len(numeric)) if layout.is_padded else table
        if layout.delimiter == " " and (content := self._without_padding()):
            with suppress(pa.ArrowInvalid):
                return self._parse(content, numeric, decimal, "utf-8", self.skipped_lines)
        tidy = io.BytesIO()
        for record in self.records():
            tidy.write(write_record(record.cells, layout.delimiter, layout.quoting).encode())
        content = pa.py_buffer(tidy.getvalue())
        try:
            return self._parse(content, numeric, decimal)
        except pa.ArrowInvalid:
            # Arrow's error names no line. Read as text, each column can be converted and blamed.
            return self._parse(content, [False] * len(numeric), decimal)

    def _without_padding(self) -> Any:
        """The file with one space between cells, or None if spaces may not be all that splits."""
        marks = b'\t"[{' if self.layout.quoting else b"\t"
        content = bytearray()
        with open_text(self.file, self.encoding) as stream:
            while text := (stream.read(_MIN_BLOCK_BYTES) + stream.readline()).encode():
                if any(mark in text for mark in marks):
                    return None
                codes = np.frombuffer(text, np.uint8)
                is_kept = codes != ord(" ")
                is_kept[:-1] |= codes[1:] > ord(" ")
                # Of each run the last space is left, which may begin a line.
                content += codes[is_kept].tobytes().replace(b"\n ", b"\n").removeprefix(b" ")
        return pa.py_buffer(content)

    def _parse(
        self,
        source: Any,
        numeric: Sequence[bool],
        decimal: str,
        encoding: str = "utf-8",
        skipped_lines: int = 0,
    ) -> Any:
        arrow_csv = require("pyarrow.csv", "tables")
        number, text = pa.float64(), pa.string()
        types = {str(i): number if flag else text for i, flag in enumerate(numeric)}
        block_bytes = max(_BLOCK_BYTES_A_COLUMN * len(types), _MIN_BLOCK_BYTES)
        return arrow_csv.read_csv(
            source,
            arrow_csv.ReadOptions(
                use_threads=pa.cpu_count() > 1,
                column_names=list(types),
                skip_rows=skipped_lines,
                block_size=min(block_bytes, _MAX_BLOCK_BYTES),
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.layout.delimiter,
                quote_char=self.layout.quoting and '"',
                newlines_in_values=self.layout.quoting and not all(numeric),
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=decimal),
        )


def _width_error(record: Record, layout: Layout) -> ValueError:
    hint = LIBSVM_HINT if LIBSVM_CELL.search(record.cells[-1]) else ""
    return ValueError(
        f"line {record.line} has {len(record.cells)} cells, but line {layout.records[0].line} has "
        f"{layout.width}, when split at {layout.delimiter!r} (--delimiter){hint}"
    )


def _has_padded_quotes(text: Any) -> bool:
    """Arrow takes a quote for one only at the very start of a cell."""
    is_padded = pc.any(pc.starts_with(text, " ")).as_py()
    return bool(is_padded and pc.any(pc.match_substring(text, ' "')).as_py())


def _refuse_swallowed_rows(column: Column, layout: Layout) -> None:
    """Refuse a cell that holds whole rows, as one does from a stray quote to the next."""
    if not pc.any(pc.match_substring(column.values, "\n")).as_py():
        return
    mark = f"\\x{ord(layout.delimiter):02x}"
    pattern = f"^[^\n]*({mark} *[-+.0-9eE]+){{{min(layout.width - 1, 8)}}} *\r?\n"
    if (row := pc.index(pc.match_substring_regex(column.values, pattern), True).as_py()) >= 0:
        raise column.error(
            row,
            "a quote opens here, and takes in the next rows; "
            "if quotes are part of the words, pass --input-format word2vec",
        )


def _is_blank(values: Any) -> Any:
    if values.type == pa.string():
        return pc.equal(pc.utf8_trim_whitespace(values), "")
    return values.is_null()


def _drop_blank_rows(table: Any) -> Any:
    if any(values.type != pa.string() and not values.null_count for values in table.itercolumns()):
        return table
    blank = _is_blank(table.column(0))
    if not pc.any(blank).as_py():
        return table
    return table.filter(pc.invert(functools.reduce(pc.and_, map(_is_blank, table.columns))))
