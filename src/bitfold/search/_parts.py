"""Vectors are indexed in parts that never change, and a short tail that is measured row by row.

A full tail becomes a part, and takes in the parts before it that are not much larger. So there are
few parts, each row is indexed again only a few times, and each part has learned from its own rows.
Every choice depends on the rows that are left, so closing up after removals changes no answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from bitfold._common.arrays import chunks
from bitfold._common.checks import check_integer
from bitfold._common.progress import showing_if_watched
from bitfold._common.state import State
from bitfold.search._cells import Cells
from bitfold.search._efforts import Trial
from bitfold.search._postings import Postings
from bitfold.search._trial import Tester
from bitfold.search._vectors import Rows, Vectors

#: The rows from one number up to another that have not been removed.
LiveRows: TypeAlias = Callable[[int, int], Rows]

_MAX_TAIL = 256
_GROWTH = 2
_MAX_PART = 2**31
# A walk does not pass through removed rows, and loses no recall that can be measured up to here.
_MOST_REMOVED = 1 / 8
_MIN_ROWS_TO_TRY = 8192  # Fewer are scanned in about the time of a walk.
_MIN_SCAN_TO_LINK = 256 << 10  # bytes of codes. A shorter scan is about as quick as a walk.
MIN_ROWS_FOR_PROGRESS = 50_000


@dataclass(frozen=True, slots=True)
class Part:
    """The `n_rows` rows from `first` on. It had `n_built` of them at first, and has `size` left."""

    first: int
    n_rows: int
    n_built: int
    size: int
    structure: Cells | Postings
    trial: Trial | None = None
    # The same rows for thresholds on other vectors or in another metric, made when first needed.
    twins: dict[str, "Part"] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.first + self.n_rows

    @property
    def nbytes(self) -> int:
        return self.structure.nbytes + sum(twin.nbytes for twin in list(self.twins.values()))


def build_part(
    vectors: Vectors, rows: Rows, metric: str, n_threads: int, may_link: bool = True, seed: int = 0
) -> Part:
    """Index some ascending rows. They get links only where a trial shows that these help."""
    first, size = int(rows[0]), len(rows)
    n_rows = int(rows[-1]) + 1 - first
    if vectors.is_sparse:
        return Part(first, n_rows, size, size, Postings.build(vectors, first, n_rows, rows))
    with showing_if_watched(size >= MIN_ROWS_FOR_PROGRESS):
        rng = np.random.default_rng(seed)
        cells = Cells.build(vectors, first, n_rows, rows, metric, rng, n_threads)
        if size < _MIN_ROWS_TO_TRY or cells.frame.is_extreme:
            return Part(first, n_rows, size, size, cells)
        tester = Tester(vectors, first, cells, rng, n_threads)
        trial = tester.try_cells()
        if may_link and trial.usual_cost(size) * cells.frame.record_bytes > _MIN_SCAN_TO_LINK:
            linked = cells.linked(vectors, first, n_threads)
            walked = tester.try_walks(linked, trial)
            if walked.usual_cost(size) < trial.usual_cost(size):
                cells, trial = linked, walked
        return Part(first, n_rows, size, size, cells, trial)


@dataclass(frozen=True, slots=True)
class Parts:
    """The parts of some vectors, in order of their rows. Only removed rows lie between them."""

    metric: str
    members: tuple[Part, ...] = ()
    may_link: bool = True

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.members)

    def changed(
        self, vectors: Vectors, live: LiveRows, size: int, removed: Rows | None, n_threads: int
    ) -> "Parts":
        """The parts for `vectors`, which begin with the earlier ones.

        They have `size` rows left, now that those in `removed` are gone too.
        """
        parts = list(self.members)
        if removed is not None and len(removed):
            starts = [part.first for part in parts]
            ends = [part.end for part in parts]
            removed = np.sort(removed)
            counts = (removed.searchsorted(ends) - removed.searchsorted(starts)).tolist()
            parts = [
                replace(part, size=part.size - count) if count else part
                for part, count in zip(parts, counts, strict=True)
                if count < part.size
            ]
        n_new, new = size - sum(part.size for part in parts), []
        if n_new >= _MAX_TAIL:
            while parts and parts[-1].size <= _GROWTH * n_new:
                n_new += parts.pop().size
            rows = live(parts[-1].end if parts else 0, len(vectors))
            new = [rows[some] for some in chunks(len(rows), 1, _MAX_PART)]
        for number, part in enumerate(parts):
            if part.size < part.n_built * (1 - _MOST_REMOVED):
                rows = live(part.first, part.end)
                parts[number] = build_part(vectors, rows, self.metric, n_threads, self.may_link)
        parts += [build_part(vectors, rows, self.metric, n_threads, self.may_link) for rows in new]
        return replace(self, members=tuple(parts))

    def select(self, rows: Rows) -> "Parts":
        """The parts for a copy of the vectors that has only `rows`, which are all that are left."""
        parts = []
        for part in self.members:
            first, structure = int(rows.searchsorted(part.first)), part.structure
            if part.size < part.n_rows:
                structure = structure.select(rows[first : first + part.size] - part.first)
            parts.append(Part(first, part.size, part.n_built, part.size, structure, part.trial))
        return replace(self, members=tuple(parts))

    def twins(self, vectors: Vectors, metric: str, live: LiveRows, n_threads: int) -> "Parts":
        """Parts of the same rows for thresholds on `vectors` by `metric`."""
        key = "postings" if vectors.is_sparse else metric
        for part in self.members:
            if key not in part.twins:
                rows = live(part.first, part.end)
                part.twins[key] = build_part(vectors, rows, metric, n_threads, may_link=False)
        return Parts(metric, tuple(part.twins[key] for part in self.members))

    def export(self) -> list[State]:
        """For parts with no removed rows."""
        return [
            {"n_rows": part.n_rows, "n_built": part.n_built, **part.structure.export()}
            | ({} if part.trial is None else {"trial": part.trial.export()})
            for part in self.members
        ]

    def restored(self, states: list[State], vectors: Vectors) -> "Parts":
        """These empty parts, filled from what `export` gave."""
        parts, first = [], 0
        for state in states:
            n_rows = check_integer(state["n_rows"], "n_rows", 1, len(vectors) - first)
            structure: Cells | Postings
            if vectors.is_sparse:
                structure = Postings.restore(state, n_rows)
            else:
                structure = Cells.restore(state, self.metric, vectors.width, n_rows)
            trial = Trial.restore(state["trial"]) if "trial" in state else None
            n_built = check_integer(state["n_built"], "n_built", n_rows)
            parts.append(Part(first, n_rows, n_built, n_rows, structure, trial))
            first += n_rows
        return replace(self, members=tuple(parts))
