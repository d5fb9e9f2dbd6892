"""A folder of shards, and the one file that lists them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bitfold.storage import load, read_metadata, save

# An index with no items and the shards' settings, whose metadata names their files.
_LIST = "index.bitfold"
_SHARD = re.compile(r"shard-[0-9a-f]+-[0-9]+\.bitfold")


def listed_paths(folder: Path) -> list[Path]:
    """The files of the index that is saved in `folder`, if one is."""
    if not (folder / _LIST).exists():
        return []
    names = read_metadata(folder / _LIST).get("shards", "").split()
    if not names or not all(map(_SHARD.fullmatch, names)):
        raise ValueError(f"{folder / _LIST} is not a list of shards")
    return [folder / name for name in names]


def read_list(folder: Path) -> tuple[Any, list[Path]]:
    """The empty index, and the shards' files."""
    return load(folder / _LIST), listed_paths(folder)


@contextmanager
def replacing_shards(folder: Path, empty: Any, n_shards: int) -> Iterator[list[Path]]:
    """Yield paths to write. They become the folder's index all at once, if the block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier, token = listed_paths(folder), os.urandom(4).hex()
    paths = [folder / f"shard-{token}-{number:05}.bitfold" for number in range(n_shards)]
    try:
        yield paths
        if not all(path.exists() for path in paths):
            raise ValueError(f"the workers do not share the folder {folder} with this process")
        save(empty, folder / _LIST, {"shards": " ".join(path.name for path in paths)})
    finally:
        for path in {*earlier, *paths} - set(listed_paths(folder)):
            path.unlink(missing_ok=True)
