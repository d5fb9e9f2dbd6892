"""Results on standard output, and files that the user named."""

import glob
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bitfold.cli._inputs import Array
from bitfold.io import guard_formula

_ROWS_PER_WRITE = 1 << 15
# Some spreadsheets split at semicolons and tabs too.
_QUOTED = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_QUOTED}]")


def write_rows(names: Sequence[str], batches: Iterable[Sequence[Array]], args: Namespace) -> None:
    """Print batches of columns as CSV, or as one JSON array of objects.

    Nothing is printed before the first batch is ready, so a mistake leaves the output empty.
    """
    is_json = args.format == "json"
    opening = "[" if is_json else ",".join(names)
    for columns in batches:
        for start in range(0, len(columns[0]), _ROWS_PER_WRITE):
            piece = [column[start : start + _ROWS_PER_WRITE] for column in columns]
            text = _format_json(names, piece) if is_json else _format_csv(piece, args.raw_ids)
            _write(opening + text)
            opening = "," if is_json else ""
    _write(opening.rstrip(",") + ("\n]\n" if is_json else "\n"))


def write_report(rows: Any, format_: str | None) -> None:
    """Print a few records: as an aligned table for a person, and otherwise as CSV or JSON."""
    if format_ == "json":
        _write(json.dumps(rows, indent=1, ensure_ascii=False) + "\n")
        return
    lines = [list(rows[0]), *(list(map(str, row.values())) for row in rows)]
    if is_table(format_):
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        _write("".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines))
    else:
        _write("".join(",".join(_csv_cells(line, raw=False)) + "\n" for line in lines))


def is_table(format_: str | None) -> bool:
    """Say whether a report is to be laid out for a person."""
    return format_ == "table" or (format_ is None and sys.stdout.isatty())


def check_output(path: str, force: bool, inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, a file that could not or should not be written."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{path} is a folder; name a file in it")
    if not os.access(target.parent, os.W_OK) or not target.parent.is_dir():
        raise ValueError(f"{path}: the folder {target.parent} is missing, or cannot be written to")
    if target.exists() and any(map(target.samefile, _existing(inputs))):
        raise ValueError(f"{path} is also an input; write to another file")
    if target.exists() and not force:
        raise ValueError(f"{path} exists; pass --force to overwrite it")


def _existing(names: Iterable[str | None]) -> list[str]:
    """The files that these names and patterns stand for."""
    return [path for n in names if n for path in ([n] if os.path.exists(n) else glob.glob(n))]


def _write(text: str) -> None:
    # Bytes, so that ids come out in UTF-8 whatever the locale.
    sys.stdout.buffer.write(text.encode())


def _format_csv(columns: Sequence[Array], raw: bool) -> str:
    cells = [_csv_cells(c.tolist(), raw) if c.dtype.kind in "OU" else c.tolist() for c in columns]
    return _fill("\n" + ",".join(map(_placeholder, columns)), cells)


def _format_json(names: Sequence[str], columns: Sequence[Array]) -> str:
    quote = json.encoder.encode_basestring
    cells = [list(map(quote, c.tolist())) if c.dtype.kind in "OU" else c.tolist() for c in columns]
    fields = (f'"{name}": {_placeholder(c)}' for name, c in zip(names, columns, strict=True))
    return _fill(",\n{" + ", ".join(fields) + "}", cells)[1:]


def _placeholder(column: Array) -> str:
    return {"f": "%.7g", "i": "%d"}.get(column.dtype.kind, "%s")


def _fill(template: str, columns: Sequence[list[Any]]) -> str:
    """Format all rows in one operation, which is much faster than the csv module."""
    n_rows = len(columns[0])
    cells: list[Any] = [None] * (n_rows * len(columns))
    for place, column in enumerate(columns):
        cells[place :: len(columns)] = column
    return (template * n_rows) % tuple(cells)


def _csv_cells(texts: list[str], raw: bool) -> list[str]:
    # Few columns need either step, and one search of all their text is enough to tell.
    joined = "\0" + "\0".join(texts)
    if not raw and any(mark in joined and f"\0{mark}" in joined for mark in "'=+@-\t\r"):
        texts = list(map(guard_formula, texts))
    if any(mark in joined for mark in _QUOTED):
        return ['"' + t.replace('"', '""') + '"' if _NEEDS_QUOTES.search(t) else t for t in texts]
    return texts
