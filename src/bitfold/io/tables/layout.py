"""The layout of a delimited text file: its delimiter, its first row and its decimal mark."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise, takewhile, tee

from bitfold.io._dataset import log
from bitfold.io._files import File
from bitfold.io.tables.records import Record, read_records

# The sample ends at the most rows, or sooner when most are alike and have this many cells.
_MAX_ROWS, _MIN_ROWS, _ENOUGH_CELLS = 100, 12, 500
# Past this, a quote that has not closed is taken not to.
_MAX_LINES = 20_000
# In order of preference: with decimal commas, a comma also splits every row evenly.
DELIMITERS = "\t;,|"
_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE
)
_COMMA_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class Layout:
    """A table's delimiter, and its first rows, of which the very first may be a header.

    Word vectors have no `quoting`, and may say how many rows follow. `is_padded` tables have a
    delimiter at the end of each line.
    """

    delimiter: str
    records: list[Record]
    quoting: bool = True
    promised_rows: int | None = None
    is_padded: bool = False

    @property
    def width(self) -> int:
        return len(self.records[0].cells)

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells of the first rows, but for any of another width."""
        width = self.width
        return [record.cells for record in self.records if len(record.cells) == width]


def is_number(cell: str) -> bool:
    """Say whether a cell looks like a number, with either decimal mark, or is True or False."""
    return _NUMBER.fullmatch(cell) is not None


def counts_from_zero(cells: Sequence[str]) -> bool:
    """Say whether these are 0, 1, 2 and so on, as pandas names the columns of a bare array."""
    return all(cell == str(place) for place, cell in enumerate(cells))


def open_text(file: File, encoding: str) -> io.TextIOWrapper:
    """Open a text file, which may be compressed."""
    return io.TextIOWrapper(file.open(), encoding=encoding, newline="")


def find_layout(file: File, encoding: str, delimiters: str, words: bool = False) -> Layout:
    """Find the delimiter that splits the most rows evenly, and skip what is above the table.

    With `words`, the file may also be word vectors, in which no character is special.
    """
    with open_text(file, encoding) as stream:
        (lines,) = tee(islice(stream, _MAX_LINES), 1)
        head = list(islice(copy(lines), _MIN_ROWS))
        if any("\0" in line for line in head):
            raise ValueError(
                "the file holds NUL characters; if it is UTF-16, pass --encoding utf-16"
            )
        if file.reader == "words" or (words and " " in delimiters):
            layout = _find_words(copy(lines), head, is_known=file.reader == "words")
            if layout is not None:
                return layout
        if head and (declared := re.fullmatch(r'"?sep=(.)"?', head[0].strip("\r\n"))):
            delimiters = declared[1] if len(delimiters) > 1 else delimiters
            (lines,) = tee(chain("\n", islice(lines, 1, None)), 1)
        text = "".join(islice(copy(lines), _MAX_ROWS))
        present = [mark for mark in delimiters if mark in text] if text.strip() else []
        # With no delimiter in sight, the table has one column, or lies under long comments.
        if not present or text.startswith(("#", "%")):
            present = list(delimiters)
        splits = [Layout(mark, _sample(read_records(copy(lines), mark))) for mark in present]
        shares = [_even_share(split.records) for split in splits]
        best = splits[shares.index(max(shares))]
        if not any(shares) and best.delimiter != delimiters[0]:
            best = Layout(delimiters[0], _sample(read_records(copy(lines), delimiters[0])))
        if not best.records:
            raise ValueError("the file is empty")
        return _without_preamble(file, best, list(islice(lines, best.records[-1].last_line)))


def is_comment(cells: Sequence[str], width: int) -> bool:
    """Say whether a row starts with # or %, and could not be a row of data, whole or damaged."""
    if len(cells) == width or not _is_marked(cells):
        return False
    is_an_id = cells[0][1:2] not in ("", " ", "#", "%")
    return not (is_an_id and len(cells) > 1 and all(map(is_number, cells[1:])))


def find_decimal_mark(cells: Sequence[str], delimiter: str) -> str:
    """Choose the decimal mark of these numbers."""
    if "," not in "".join(cells):
        return "."
    with_comma = [cell for cell in cells if "," in cell]
    if delimiter != ";" and all(map(_COMMA_GROUPS.fullmatch, with_comma)):
        raise ValueError(
            f"the comma in {with_comma[0]!r} may group thousands; save the numbers without "
            "grouping, or pass --decimal , if it is the decimal mark"
        )
    return "," if len(with_comma) > sum("." in cell for cell in cells) else "."


def _sample(records: Iterable[Record]) -> list[Record]:
    sample, n_rows = [], 0
    counts: dict[int, int] = {}
    for record in records:
        sample.append(record)
        if _is_marked(record.cells):
            continue
        width, n_rows = len(record.cells), n_rows + 1
        alike = counts[width] = counts.get(width, 0) + 1
        is_enough = alike >= _MIN_ROWS and alike * width >= _ENOUGH_CELLS and 2 * alike > n_rows
        if is_enough or n_rows >= _MAX_ROWS:
            break
    return sample


def _find_words(lines: Iterable[str], head: list[str], is_known: bool) -> Layout | None:
    """The layout of rows that are each a word and numbers, under an optional count and width."""
    last = next((line.rstrip("\r\n") for line in reversed(head) if line.strip()), "")
    delimiter = "\t" if is_known and "\t" in last else " "
    if not is_known and (" " not in last or "\t" in last):
        return None
    records = _sample(read_records(lines, delimiter, quoting=False))
    if not records:
        raise ValueError("the file is empty")
    counts, promised = " ".join(records[0].cells).split(), None
    is_counted = len(counts) == 2 and all(map(str.isdecimal, counts)) and len(records) > 1
    if is_counted and int(counts[1]) + 1 == len(records[1].cells) > 2:
        records, promised = records[1:], int(counts[0])
    layout = Layout(delimiter, records, False, promised, last.endswith(delimiter))
    if is_known or promised is not None:
        return layout
    words = [record.cells[0] for record in records]
    is_word_vectors = (
        len(layout.rows) == len(records)
        and layout.width > 1
        and 2 * sum(map(is_number, words)) < len(words)
        and not all(len(word) > 1 and word[0] == word[-1] == '"' for word in words)
        and not all(word[-1] in DELIMITERS for word in words)
        and all(
            is_number(cell) and "," not in cell
            for cells in layout.rows[:_MIN_ROWS]
            for cell in cells[1:9]
        )
    )
    return layout if is_word_vectors else None


def _without_preamble(file: File, layout: Layout, lines: list[str]) -> Layout:
    records, is_spaced = list(layout.records), layout.delimiter == " "
    width = _usual_width(records)
    has_row_names = width > 2 and len(records[0].cells) == width - 1 and all(records[-1].cells)
    for place, record in enumerate(records[:_MIN_ROWS] if is_spaced or has_row_names else ()):
        # The column of R's row names has no cell in the header, nor has pandas' between spaces.
        if len(record.cells) == width - 1 and lines[record.line - 1].startswith((" ", '"')):
            if counts_from_zero(record.cells) or not any(map(is_number, record.cells)):
                records[place] = record._replace(cells=["", *record.cells])
            break
    preamble = takewhile(lambda pair: _is_preamble(*pair, width, is_spaced), pairwise(records))
    start = len(list(preamble))
    if titles := [record for record in records[:start] if not _is_marked(record.cells)]:
        log.info("%s: line %d is taken for a title", file.path, titles[-1].line)
    kept = [records[start], *(r for r in records[start + 1 :] if not is_comment(r.cells, width))]
    return replace(layout, records=kept)


def _is_marked(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("#", "%"))


def _usual_width(records: Sequence[Record]) -> int:
    plain = [record for record in records if not _is_marked(record.cells)]
    # Ids may start with # too, and then only the header does not.
    counts = Counter(len(record.cells) for record in plain or records)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _even_share(records: Sequence[Record]) -> float:
    """The share of the rows that have the usual width, or 0 if that is one cell."""
    width = _usual_width(records)
    widths = [len(r.cells) for r in records if not is_comment(r.cells, width)]
    return widths.count(width) / len(widths) if width > 1 else 0


def _is_preamble(record: Record, following: Record, width: int, is_spaced: bool) -> bool:
    """Say whether a row is a title or a comment, and could not be a damaged row of data."""
    cells = record.cells
    is_set_apart = following.line > record.last_line + 1
    if len(cells) == width and any(cells[1:]):
        if is_spaced:
            return cells[0].strip("#%") == "" != cells[0]
        # The last comment is the header, as np.savetxt writes one, unless a header follows.
        is_last = not _is_marked(following.cells) and any(map(is_number, following.cells))
        return cells[0].startswith(("# ", "% ")) and not is_last
    ids_are_marked = _is_marked(following.cells) and len(following.cells) == width
    if is_comment(cells, width) or (
        _is_marked(cells) and len(cells) != width and not ids_are_marked
    ):
        return True
    if cells[0] in ("#", "%") or cells[0].startswith(("# ", "% ")):
        return True
    if not any(cells[1:]):
        could_be_a_row = len(cells) == width <= 2 and not is_set_apart
        return not could_be_a_row and not is_number(cells[0])
    return is_set_apart and 2 * sum(map(is_number, cells)) <= len(cells)
