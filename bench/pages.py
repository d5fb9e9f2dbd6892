"""Measured tables in the reports. Each stands between ``<!-- name -->`` and ``<!-- end -->``."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

REPORTS = Path(__file__).parent / "reports"
_END = "<!-- end -->"


def table_line(cells: Iterable[Any]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table(header: Sequence[Any], lines: Iterable[Sequence[Any]]) -> str:
    return "\n".join(map(table_line, [header, ["---"] * len(header), *lines]))


def _split(page: Path, name: str) -> tuple[str, str, str]:
    before, start, rest = page.read_text(encoding="utf-8").partition(f"<!-- {name} -->")
    block, end, after = rest.partition(_END)
    if not end:
        raise ValueError(f"{page} has no block <!-- {name} --> ... {_END}")
    return before + start, block, end + after


def read_block(page: Path, name: str) -> str:
    return _split(page, name)[1].strip()


def write_block(page: Path, name: str, text: str) -> None:
    before, _, after = _split(page, name)
    page.write_text(f"{before}\n\n{text}\n\n{after}", encoding="utf-8")
