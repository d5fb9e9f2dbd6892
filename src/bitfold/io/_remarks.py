"""The line that says what was taken from a file, and what was left out."""

from collections.abc import Iterable, Sequence

from bitfold.io._dataset import log
from bitfold.io._files import File, describe

UNUSED_LABELS = "(labels, which --train-on labels would use)"
_MOST_NAMED = 8


def report(files: Sequence[File], count: str, left_out: Iterable[object], **taken: object) -> None:
    """Log how much was read, what was taken for each role, and the rest."""
    parts = [count, *(f"{role}: {what}" for role, what in taken.items() if what)]
    if names := list(dict.fromkeys(map(str, left_out))):
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        parts.append(f"left out: {', '.join(names[:_MOST_NAMED])}{more}")
    log.info("%s: %s", describe(files), "; ".join(parts))
