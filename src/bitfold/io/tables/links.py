"""Tables of links: edge lists, and square matrices."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bitfold._common.checks import check_graph
from bitfold.io._dataset import Array, TableOptions
from bitfold.io._files import File
from bitfold.io._ids import all_differ, match_ids
from bitfold.io._links import SKIP_HINT, graph_from_pairs, graph_from_rows
from bitfold.io._remarks import report
from bitfold.io.tables.columns import (
    Column,
    find_column,
    is_text,
    named_column,
    pc,
    plain_name,
    stack_columns,
)
from bitfold.io.tables.items import NO_ROWS
from bitfold.io.tables.layout import Layout, counts_from_zero
from bitfold.io.tables.roles import holds_row_numbers
from bitfold.io.tables.side_tables import (
    are_ids,
    is_unknown_header,
    read_whole,
    rows_of,
    which_are_ids,
)
from bitfold.io.tables.text import TextRules

_SOURCE_NAME = re.compile(r"(source|src|from|citing|left|query)(_\w+)?|(node|id|page)_?1")
_TARGET_NAME = re.compile(r"(target|dst|dest|destination|to|cited|right)(_\w+)?|(node|id|page)_?2")
_WEIGHT_NAME = re.compile(r"(\w+_)?(weight|count|strength)s?|w|value")
_NO_END_NAME = re.compile(rf"{_WEIGHT_NAME.pattern}|unnamed_0(_\d+)?")
# An edge list has a source, a target, a weight, and at times a fourth column, such as a time.
_WIDEST_LIST = 4
# Dates written as 20240131 are above this, and so are Unix times.
_LEAST_TIME = 10**7
_HEADER_HINT = ", and --graph-header takes the first row for names"


def read_link_table(
    files: Sequence[File],
    ids: Array,
    options: TableOptions,
    header: bool | None,
    weight_column: str | None,
    skip_unknown: bool,
) -> Any:
    """Return the weights of the links among the rows with these ids."""

    def keep_text(position: int, name: str | None) -> bool:
        return position < 3 if name is None else not _WEIGHT_NAME.fullmatch(plain_name(name))

    rules = TextRules(
        lambda layout: _has_header(files[0], layout, ids) if header is None else header,
        keep_text,
        is_beside=True,
    )
    if not (everything := read_whole(files, options, rules)):
        raise ValueError(NO_ROWS)
    columns = [c for c in everything if c.name != "" and not (c.is_index and not c.name)]
    source, target = named_column(columns, _SOURCE_NAME), named_column(columns, _TARGET_NAME)
    if source and source.key == "query":
        target = target or named_column(columns, re.compile("id"))  # as search prints them
    if source is None or target is None:
        if (graph := _read_other_shapes(files, everything, ids, skip_unknown)) is not None:
            return graph
        ends = [column for column in columns if not _NO_END_NAME.fullmatch(column.key)]
        if len(ends) < 2:
            raise ValueError("an edge list needs two columns, the source and the target")
        _refuse_doubtful_ends(ends, ids, weight_column)
        source, target = ends[:2]
    rest = [column for column in columns if column not in (source, target)]
    weight = _find_weights(everything, rest, weight_column)
    weights = _read_weights(weight, weight_column) if weight else None
    hint = SKIP_HINT + (_HEADER_HINT if source.name is None and header is None else "")
    rows = [rows_of(end, ids, None if skip_unknown else hint) for end in (source, target)]
    left_out = [column for column in rest if column is not weight]
    count = f"{len(rows[0]):,} links from {source} to {target}"
    report(files, count, left_out, weights=weight or "all 1")
    return graph_from_rows(np.array(rows), weights, len(ids), skip_unknown)


def _has_header(file: File, layout: Layout, ids: Array) -> bool:
    first, *body = layout.rows
    keys = [plain_name(cell) for cell in first]
    if any(map(_SOURCE_NAME.fullmatch, keys)) and any(map(_TARGET_NAME.fullmatch, keys)):
        return not are_ids(first[:2], ids).all()
    if not first[0]:
        return True
    if len(first) in (len(ids), len(ids) + 1) and len(ids) >= _WIDEST_LIST:
        names = first[-len(ids) :]
        if len(set(names)) == len(names) and (counts_from_zero(names) or _are_known(names, ids)):
            return True
    # networkx writes links between spaces, and SNAP between tabs under comments.
    is_theirs = layout.delimiter == " " or (layout.delimiter == "\t" and layout.records[0].line > 1)
    if counts_from_zero(first) and body and not is_theirs:
        if len(first) > _WIDEST_LIST or not _are_known(["0", "1"], ids):
            return True
        raise ValueError(
            "the first row, 0 and 1, may be a link or pandas' names for the columns; "
            "pass --graph-header or --no-graph-header"
        )
    return is_unknown_header(file, first, first[:2], ids)


def _are_known(cells: Sequence[str], ids: Array) -> bool:
    return bool((match_ids(np.array(cells, object), ids) >= 0).all())


def _refuse_doubtful_ends(ends: Sequence[Column], ids: Array, weight_column: str | None) -> None:
    """Refuse a table whose first two columns need not be a source and a target."""
    names = [column.name or "" for column in ends]
    is_wide = len(ends) > _WIDEST_LIST and weight_column is None
    if is_wide and (not any(names) or counts_from_zero(names) or _are_known(names, ids)):
        raise ValueError(
            f"{len(ends[0].values):,} rows of {len(ends):,} columns are no square matrix; if "
            "the first two columns are links, pass --weight-column with a column or none"
        )
    may_count = len(ends) > 2 and (ends[0].key == "id" or holds_row_numbers(ends[0]))
    if may_count and all_differ(ends[0].ids()) and which_are_ids(ends[2], ids).all():
        raise ValueError(
            f"{ends[0]} may number the links, or hold their sources; "
            "name the columns of the two ends source and target"
        )


def _read_other_shapes(
    files: Sequence[File], columns: Sequence[Column], ids: Array, skip_unknown: bool
) -> Any:
    """Read a square matrix, or a row of sources over a row of targets. Otherwise return None."""
    n_rows, first = len(columns[0].values), columns[0]
    columns = [*columns[-1:], *columns[:-1]] if columns[-1].is_index else columns
    names = columns[0] if len(columns) == n_rows + 1 and first.name is not None else None
    cells = columns[1:] if names or (n_rows == 2 and columns[0].name == "") else columns
    if len(cells) < 3 or any(column.kind != "number" for column in cells):
        return None
    if n_rows == 2 and len(cells) > _WIDEST_LIST:
        report(files, f"{len(cells):,} links, one in each column", [])
        return graph_from_pairs(stack_columns(cells), None, ids, skip_unknown)
    if len(cells) != n_rows:
        return None
    if n_rows <= _WIDEST_LIST and not all(column.is_indicator() for column in cells):
        return None
    order = np.arange(n_rows)
    heads = [column.name or "" for column in cells]
    if first.name is not None and _are_known(heads, ids):
        order = match_ids(np.array(heads, object), ids)
    elif n_rows != len(ids):
        raise ValueError(f"this is a matrix of links among {n_rows:,} rows, not {len(ids):,}")
    is_numbered = names is not None and holds_row_numbers(names) and names.kind == "number"
    has_names = names is not None and not (is_numbered and ids.dtype == object)
    sources = rows_of(names, ids, "") if names and has_names else order
    links = check_graph(stack_columns(cells), "the matrix of links").tocoo()
    report(files, f"a {n_rows:,} x {n_rows:,} matrix of {links.nnz:,} links", [])
    ends = np.array([sources[links.row], order[links.col]])
    return graph_from_rows(ends, links.data, len(ids), False)


def _find_weights(
    columns: Sequence[Column], rest: Sequence[Column], wanted: str | None
) -> Column | None:
    if wanted is not None:
        return None if wanted == "none" else find_column(columns, wanted)
    if named := named_column(rest, _WEIGHT_NAME):
        return named
    if not rest or rest[0].name not in (None, "2"):
        return None
    return rest[0] if rest[0].kind == "number" or _holds_attributes(rest[0]) else None


def _holds_attributes(column: Column) -> bool:
    """Whether the cells are dicts, as networkx writes them."""
    is_dict = is_text(column.values.type) and column.values[0].as_py().lstrip()[:2] in ("{'", "{}")
    return bool(is_dict)


def _read_weights(column: Column, wanted: str | None) -> Array:
    if _holds_attributes(column):
        found = pc.extract_regex(column.values, r"'weight': (?:np\.\w+\()?(?P<weight>[^,})]*)")
        values = pc.struct_field(found, "weight").fill_null("1")
        column = Column(column.position, column.name, "number", values, column.locate)
    weights = stack_columns([column])[:, 0]
    hint = "; --weight-column none leaves the column out"
    if (weights < 0).any():
        raise column.error(int(np.argmax(weights < 0)), f"a weight cannot be negative{hint}")
    if wanted is None and column.name in (None, "2") and np.median(weights) >= _LEAST_TIME:
        raise ValueError(
            f"{column} looks like times; if it holds weights, pass "
            f"--weight-column {column.position}{hint}"
        )
    return weights
