"""Dense rows in cells, with a short code for each, and perhaps links to its neighbours."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import chunks
from bitfold._common.column import aligned_empty
from bitfold._common.progress import stage
from bitfold._common.state import State, stored_array
from bitfold.search._frame import Centres, Frame
from bitfold.search._vectors import Rows, Vectors

NO_POSITION = np.iinfo(np.uint32).max


class Cells(NamedTuple):
    """csrc/search/cells.h describes these arrays. Rows count from the first of their part."""

    frame: Frame
    centres: Centres
    offsets: NDArray[np.int64]
    records: NDArray[np.uint8]
    rows: NDArray[np.uint32]
    positions: NDArray[np.uint32]
    links: NDArray[np.uint32]

    @classmethod
    def build(
        cls,
        vectors: Vectors,
        first: int,
        n_rows: int,
        rows: Rows,
        metric: str,
        rng: np.random.Generator,
        n_threads: int,
    ) -> "Cells":
        """Cells with no links for `rows`, which are among the `n_rows` from `first` on."""
        frame = Frame.fit(vectors, rows, metric, rng, n_threads)
        centres = Centres.fit(frame, vectors, rows, math.isqrt(len(rows)), rng, n_threads)
        with stage("Sorting into cells"):
            homes = _core.search.assign(frame, centres, vectors.sets, rows, n_threads)
        sizes = np.bincount(homes, minlength=len(centres.values))
        ordered = (rows - first)[np.argsort(homes, kind="stable")].astype(np.uint32)
        cells = cls(
            frame,
            centres,
            np.concatenate([[0], sizes.cumsum()]),
            aligned_empty((len(rows), frame.record_bytes), np.uint8),
            ordered,
            _positions_of(ordered, n_rows),
            np.empty((0, _core.search.links_per_row), np.uint32),
        )
        with stage("Encoding"):
            _core.search.encode(cells, vectors.sets, first, n_threads)
        return cells

    def linked(
        self, vectors: Vectors, first: int, n_threads: int, is_draft: bool = False
    ) -> "Cells":
        """These cells, with links. A draft takes less than half as long, and is longer to walk."""
        by_distance = self
        if self.frame.metric == "dot":
            # A row is not its own best hit by the dot product, so links follow the distance.
            frame = self.frame._replace(metric="euclidean")
            by_distance = self._replace(frame=frame, records=np.empty_like(self.records))
            _core.search.encode(by_distance, vectors.sets, first, n_threads)
        for name in ["Drafting links"] if is_draft else ["Drafting links", "Linking"]:
            links = aligned_empty((len(self.rows), _core.search.links_per_row), np.uint32)
            with stage(name):
                _core.search.link(by_distance, vectors.sets, first, links, n_threads)
            by_distance = by_distance._replace(links=links)
        return self._replace(links=links)

    @property
    def nbytes(self) -> int:
        arrays = self.frame.origin, self.frame.signs, *self.centres, *self[2:]
        return sum(array.nbytes for array in arrays)

    def select(self, rows: Rows) -> "Cells":
        """The cells of only these ascending rows, which give the same answers among them."""
        renumbered = np.full(len(self.positions), NO_POSITION, np.uint32)
        renumbered[rows] = np.arange(len(rows))
        kept = np.flatnonzero(renumbered[self.rows] != NO_POSITION)
        ordered = renumbered[self.rows[kept]]
        records = aligned_empty((len(kept), self.frame.record_bytes), np.uint8)
        links = aligned_empty((len(kept) if len(self.links) else 0, self.links.shape[1]), np.uint32)
        self.records.take(kept, axis=0, out=records)
        if len(links):
            moved = _positions_of(kept.astype(np.uint32), len(self.rows))
            for some in chunks(*links.shape):
                targets = moved[self.links[kept[some]]]
                own = moved[kept[some], None]
                links[some] = np.where(targets == NO_POSITION, own, targets)
        offsets = np.searchsorted(kept, self.offsets)
        centres = self.centres.without(np.diff(offsets) == 0)
        positions = _positions_of(ordered, len(rows))
        return Cells(self.frame, centres, offsets, records, ordered, positions, links)

    def export(self) -> State:
        return self._asdict() | {"frame": self.frame.export(), "centres": self.centres._asdict()}

    @classmethod
    def restore(cls, state: State, metric: str, width: int, n_rows: int) -> "Cells":
        frame = Frame.restore(state["frame"], metric, width)
        centres = Centres.restore(state["centres"], frame)
        links = stored_array(state, "links", (None, _core.search.links_per_row), np.uint32)
        if len(links) not in (0, n_rows):
            raise ValueError("links has the wrong shape")
        return cls(
            frame,
            centres,
            stored_array(state, "offsets", (len(centres.values) + 1,), np.int64),
            stored_array(state, "records", (n_rows, frame.record_bytes), np.uint8),
            stored_array(state, "rows", (n_rows,), np.uint32),
            stored_array(state, "positions", (n_rows,), np.uint32),
            links,
        )


def _positions_of(rows: NDArray[np.uint32], n_rows: int) -> NDArray[np.uint32]:
    positions = np.full(n_rows, NO_POSITION, np.uint32)
    positions[rows] = np.arange(len(rows), dtype=np.uint32)
    return positions
