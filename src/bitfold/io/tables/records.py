"""Lines of text cut into cells.

Arrow parses the body of a table. This reads its first rows, finds the line at fault, and mends
what Arrow does not take. The csv module cannot: its limit on a cell is the whole process's.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Record(NamedTuple):
    """A row of cells, with the lines on which it starts and ends, counted from 1."""

    line: int
    last_line: int
    cells: list[str]


def read_records(lines: Iterable[str], delimiter: str, quoting: bool = True) -> Iterator[Record]:
    """Yield the rows that are not blank. A space as the delimiter stands for any run of blanks."""
    numbered = enumerate(lines, 1)
    for first, text in numbered:
        last = first
        if quoting and ('"' in text or "{'" in text or "[" in text):
            while (cells := _split_quoted(text, delimiter)) is None:
                last, more = _up_to_a_quote(numbered, last)
                if '"' not in more:
                    cells = [text.strip()]
                    break
                text += more
        elif delimiter == " ":
            # Some words of word vectors are, or hold, Unicode's other spaces.
            cells = text.split() if text.isascii() else re.findall(r"[^ \t\r\n]+", text)
        else:
            cells = list(map(str.strip, text.split(delimiter)))
        if any(cells):
            yield Record(first, last, cells)


def write_record(cells: list[str], delimiter: str, quoting: bool) -> str:
    """Return a row as a line that Arrow reads."""
    line = delimiter.join(cells)
    if quoting and (
        line.count(delimiter) >= len(cells) or '"' in line or "\n" in line or "\r" in line
    ):
        line = delimiter.join('"' + cell.replace('"', '""') + '"' for cell in cells)
    return line + "\n"


def _up_to_a_quote(numbered: Iterator[tuple[int, str]], last: int) -> tuple[int, str]:
    lines = []
    for last, line in numbered:  # noqa: B007
        lines.append(line)
        if '"' in line:
            break
    return last, "".join(lines)


@functools.cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    ends = " \t" if delimiter == " " else re.escape(delimiter)
    padding = " " if delimiter == "\t" else " \t"
    # A printed vector, and networkx's dict of a link's attributes, are one cell without quotes.
    plain = rf"(?:\[[-+.,\de ]*\]|\{{'[^{{}}]*\}}|[^{ends}\r\n{{\[]+|[{{\[])*+"
    return re.compile(rf'[{padding}]*+(?:"((?:[^"]++|"")*+)("?))?({plain})([{ends}]?)')


def _split_quoted(text: str, delimiter: str) -> list[str] | None:
    """The cells of a row, or None if a quote is still open."""
    pattern, cells, place = _cell_pattern(delimiter), [], 0
    text = text.rstrip(" \t\r\n" if delimiter == " " else "\r\n")
    while match := pattern.match(text, place):
        quoted, closing, plain, goes_on = match.groups()
        if closing == "":
            return None
        cells.append(((quoted or "").replace('""', '"') + plain).strip())
        if not goes_on:
            break
        place = match.end()
    return cells
