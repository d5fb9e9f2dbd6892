"""Parquet files, read by Arrow."""

from pathlib import Path
from typing import Any

from bitfold._common.extras import require
from bitfold.io._ids import array_row
from bitfold.io._table import Column, pa


def read_parquet(path: Path) -> list[Column]:
    """Read the columns of a Parquet file, or of a folder of them."""
    try:
        table = require("pyarrow.parquet", "tables").read_table(path)
        table.validate(full=True)
    except (OSError, pa.ArrowException) as error:
        raise ValueError(f"the file is damaged, or is not Parquet ({error})") from error
    if not table.num_rows:
        raise ValueError("the file has no rows")
    # pandas stores an unnamed index under a name of its own.
    names = ["" if name == "__index_level_0__" else name for name in table.column_names]
    return [
        Column(i + 1, names[i], _kind(values.type), values, array_row)
        for i, values in enumerate(table.columns)
    ]


def _kind(type_: Any) -> str:
    types = pa.types
    if types.is_list(type_) or types.is_large_list(type_) or types.is_fixed_size_list(type_):
        return "list"
    is_number = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal)
    return "number" if any(test(type_) for test in is_number) else "text"
