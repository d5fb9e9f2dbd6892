"""The tables whose cells have types: Parquet, Feather and JSON, all read by Arrow."""

import json
import uuid
from typing import Any
from urllib.parse import unquote

import numpy as np

from bitfold._common.extras import require
from bitfold.io._dataset import TableOptions
from bitfold.io._files import File
from bitfold.io._ids import array_row
from bitfold.io.tables.columns import SPARK_FIELDS, Column, column_kind, is_text, pa, pc
from bitfold.io.tables.layout import open_text
from bitfold.io.tables.text import TextRules, decoding, read_text

# Arrow needs each line of JSON to fit in a block.
_JSON_BLOCK_BYTES = 1 << 24


def read_table(file: File, options: TableOptions, rules: TextRules) -> list[Column]:
    """Read the columns of a table in any format. If it has no rows, there are none."""
    if file.reader in ("text", "words"):
        return read_text(file, options, rules)
    with decoding(options.encoding):
        try:
            table = _READERS[file.reader](file, options.encoding)
            table.validate(full=True)
        except (OSError, OverflowError, pa.ArrowException) as error:
            raise ValueError(f"the file is damaged, or is not {file.reader} ({error})") from error
    if not len(table):
        return []
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    named = [(n, v, n in indexes) for n, v in zip(table.column_names, table.columns, strict=True)]
    for key in file.keys:
        name, _, value = map(unquote, key.partition("="))
        if name not in table.column_names:
            named.append((name, pa.chunked_array([pa.repeat(value, len(table))]), False))
    # Of an index that is a range, pandas stores only the bounds.
    for index in indexes:
        bounds = [index[end] for end in ("start", "stop", "step")] if type(index) is dict else [0]
        if type(index) is dict and len(range(*bounds)) == len(table):
            named.append((index["name"], pa.chunked_array([np.arange(*bounds)]), True))
    return [_column(place, *column) for place, column in enumerate(named, 1)]


def _read_parquet(file: File, encoding: str) -> Any:
    with file.open_in_arrow() as stream:
        parquet = require("pyarrow.parquet", "tables").ParquetFile(stream)
        return parquet.read(use_threads=pa.cpu_count() > 1)


def _read_feather(file: File, encoding: str) -> Any:
    with file.open_in_arrow() as stream:
        has_footer = stream.read(6) == b"ARROW1"
        stream.seek(0)
        return (pa.ipc.open_file if has_footer else pa.ipc.open_stream)(stream).read_all()


def _read_json_lines(file: File, encoding: str) -> Any:
    arrow_json = require("pyarrow.json", "tables")

    def read(types: dict[str, Any]) -> Any:
        with file.open_in_arrow() as stream:
            return arrow_json.read_json(
                pa.transcoding_input_stream(stream, encoding.removesuffix("-sig"), "utf-8"),
                arrow_json.ReadOptions(pa.cpu_count() > 1, _JSON_BLOCK_BYTES),
                arrow_json.ParseOptions(pa.schema(types) if types else None),
            )

    table = read({})
    # Arrow turns text that looks like a date into one, and rounds integers past int64.
    types = {}
    for name, values in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_timestamp(values.type):
            types[name] = pa.string()
        elif values.type == pa.float64() and 2**63 <= (pc.max(values).as_py() or 0) <= 2**64:
            types[name] = pa.uint64()
    return read(types).select(table.column_names) if types else table


def _read_json(file: File, encoding: str) -> Any:
    with open_text(file, encoding) as stream:
        try:
            rows = json.load(stream)
        except json.JSONDecodeError as error:
            raise ValueError(f"{error}; for an object a line, pass --input-format jsonl") from error
    if not isinstance(rows, list):
        raise ValueError(
            "the file must hold an array, with an entry for each row, "
            "as pandas writes with orient='records'"
        )
    values = pa.array(rows)
    return (
        pa.Table.from_struct_array(values)
        if pa.types.is_struct(values.type)
        else pa.table({"values": values})
    )


_READERS = {
    "parquet": _read_parquet,
    "feather": _read_feather,
    "jsonl": _read_json_lines,
    "json": _read_json,
}


def _column(position: int, name: Any, values: Any, is_index: bool) -> Column:
    # pandas and Dask make up names for an index that has none.
    name = "" if name is None or name in ("__index_level_0__", "__null_dask_index__") else str(name)
    if isinstance(values.type, pa.BaseExtensionType):
        values = pa.chunked_array([c.storage for c in values.chunks], values.type.storage_type)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.type == pa.binary(16) and "id" in name.lower():
        text = [cell and str(uuid.UUID(bytes=cell)) for cell in values.to_pylist()]
        values = pa.chunked_array([text], pa.large_string())
    if pa.types.is_string_view(values.type):
        values = values.cast(pa.large_string())
    return Column(position, name, _kind(values), values, array_row, is_index=is_index)


def _kind(values: Any) -> str:
    type_, types = values.type, pa.types
    if types.is_struct(type_):
        return "list" if tuple(field.name for field in type_) == SPARK_FIELDS else "nested"
    if types.is_nested(type_):
        return "list" if _is_number(getattr(type_, "value_type", type_)) else "nested"
    if is_text(type_) and column_kind([cell or "" for cell in values[:9].to_pylist()]) == "list":
        return "list"
    return "number" if _is_number(type_) else "text"


def _is_number(type_: Any) -> bool:
    types = pa.types
    tests = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal)
    return any(test(type_) for test in tests)
