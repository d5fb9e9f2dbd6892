"""Measure what each effort finds in some cells, so that a search needs no tuning.

Queries that resemble the rows are the easiest, so three stranger kinds are tried beside them: the
midpoints of unrelated rows, rows whose columns come from different rows, and rows that are drawn
toward zero. An effort is judged by the kind that it serves worst.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats, sample_rows, unit_rows
from bitfold._common.progress import track
from bitfold.search._cells import Cells
from bitfold.search._efforts import MISSES, RANKS, SURE_DEVIATIONS, Effort, Trial, search_cost
from bitfold.search._vectors import Rows, Vectors

_N_OWN = 256
# For each of RANKS, the walk's margin that divides the misses by e. Real queries from another
# subject needed this much on images, words and sentences alike, so no trial settles for less.
_CAUTIONS = (0.045, 0.024)
_LEAST_MISS = 0.008  # for a recall of 0.99. A sample cannot vouch for much more.
_MAX_MARGIN = 1
# Cells find what lies in another cluster. As shares of a walk's own margin: the least cell margin,
# and the least that a step for the cells leads to.
_LEAST_CELLS, _FIRST_CELL_STEP = 1 / 32, 1 / 8
# Thresholds are tried on the pairs of the queries with this many random rows.
_N_SAMPLED = 2048
_LEAST_PAIRS = 128


class _Kind(NamedTuple):
    """Queries, and their true hits."""

    points: NDArray[Any]
    asked: NDArray[Any]  # The same; or row numbers, each to be left out of its own search.
    distances: Floats
    rows: Rows
    n_errors: float  # The standard errors that are added to its misses.


class _Margins(NamedTuple):
    walk: float
    cells: float

    def wider(self, caution: float) -> tuple["_Margins", "_Margins"]:
        """A step for the walk, and one for the cells, which serve better where links are few."""
        walk = self.walk + max(caution / 2, self.walk / 6)
        by_walk = _Margins(walk, max(self.cells, _LEAST_CELLS * walk))
        return by_walk, _Margins(self.walk, max(1.4 * self.cells, _FIRST_CELL_STEP * self.walk))


class _Pairs(NamedTuple):
    """Some pairs, closest first, and the cell margin that each needs."""

    distances: Floats
    needs: Floats

    @classmethod
    def of(cls, distances: Floats, needs: Floats) -> "_Pairs":
        order = np.argsort(distances, axis=None)
        return cls(distances.ravel()[order], needs.ravel()[order])

    def limits(self) -> Floats:
        """The distances of a quarter of the pairs, of a quarter of those, and so on."""
        places = len(self.distances) >> np.arange(2, 32, 2)
        return self.distances[places[places >= min(_LEAST_PAIRS, places[0])]]

    def margins(self, limit: float) -> NDArray[np.float64]:
        """For those within `limit`, or zeros if they are too few to tell."""
        count = self.distances.searchsorted(limit, "right")
        if count < _LEAST_PAIRS:
            return np.zeros(len(MISSES))
        # The pairs of one query are alike, so the sample is poorer than it seems.
        return _enough(self.needs[:count], 1 / 5)


class Tester:
    """A sample of queries for one part."""

    def __init__(
        self,
        vectors: Vectors,
        first: int,
        cells: Cells,
        rng: np.random.Generator,
        n_threads: int,
    ) -> None:
        self._vectors, self._first, self._n_threads = vectors, first, n_threads
        self._rows = first + _without_surplus_copies(cells)
        self._use(cells)
        rows = rng.choice(self._rows, 2 * _N_OWN, replace=len(self._rows) < 2 * _N_OWN)
        self._sampled = self._rows[sample_rows(len(self._rows), _N_SAMPLED, rng)]
        own, others = np.split(self._points(rows), 2)
        self._kinds = [self._kind(own, rows[:_N_OWN], 2.5)]
        if cells.frame.metric == "cosine":
            others = unit_rows(others)
        (a, b), few = np.split(others, 2), others[: _N_OWN // 4]
        shrunk = few / 10
        if cells.frame.metric != "euclidean":  # which would not notice
            shrunk = 2 * others.mean(axis=0) - few
        for points in ((a + b) / 2, rng.permuted(others, axis=0)[: len(few)], shrunk):
            points = np.ascontiguousarray(points, own.dtype)
            self._kinds.append(self._kind(points, points, 1))

    def try_cells(self) -> Trial:
        """Each true hit needs a margin that follows from the centres alone."""
        own = self._kinds[0]
        needs = [
            self._margins_needed(kind.points, kind.distances, kind.rows) for kind in self._kinds
        ]
        margins = np.array([np.max([_enough(n[:, :k]) for n in needs], axis=0) for k in RANKS])
        gaps, radii = _core.search.measure_margins(self._cells, own.points, own.distances)
        shares = np.diff(self._cells.offsets) / len(self._cells.rows) / len(gaps)
        scanned = [
            [np.sum((gaps <= 2 * margin * radii[:, [k - 1]]) * shares) for margin in row]
            for k, row in zip(RANKS, margins, strict=True)
        ]
        close_limit = min(np.quantile(kind.distances[:, 0], 0.1) for kind in self._kinds[1:])
        by_limit, no_walks = self._try_limits(needs[0]), np.empty((len(RANKS), 0, 4))
        return Trial(margins, np.array(scanned), *by_limit, float(close_limit), no_walks)

    def _try_limits(self, own_needs: Floats) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Some distances, and the margins for the pairs within each: near copies to loose kin."""
        own, rows = self._kinds[0], self._sampled
        # A few queries in dense places have most of the closest pairs, so their hits ask too.
        closest_pairs = np.argsort(own.distances, axis=None)[: own.rows.size // 16]
        ends = np.unique(own.rows.ravel()[closest_pairs[:: 2 * len(closest_pairs) // _N_OWN]])
        dense = self._kind(self._points(ends), ends, own.n_errors)
        listed = np.tile(rows, (len(own.points), 1))
        loose = self._searcher.nearest_among(own.points, listed, len(rows), False, self._n_threads)
        samples = [
            _Pairs.of(own.distances, own_needs),
            _Pairs.of(
                dense.distances, self._margins_needed(dense.points, dense.distances, dense.rows)
            ),
            _Pairs.of(loose[0], self._margins_needed(own.points, *loose)),
        ]
        limits = np.unique(np.concatenate([sample.limits() for sample in samples]))
        # Crowds of near copies leave a wide gap between two limits.
        if (positive := limits[limits > 0]).size:
            limits = np.union1d(limits, np.geomspace(positive[0], positive[-1], 12))
        closest = np.maximum(
            _enough(own_needs[:, : RANKS[0]]), _enough(self._needs_of_near_copies())
        )
        margins = [
            np.max([closest, *(sample.margins(limit) for sample in samples)], axis=0)
            for limit in limits
        ]
        return limits.astype(np.float64), np.maximum.accumulate(margins)

    def try_walks(self, linked: Cells, trial: Trial) -> Trial:
        """Add the walks to a trial of the same cells."""
        self._use(linked)
        ladders = [
            self._climb(*step)
            for step in track(list(zip(RANKS, _CAUTIONS, strict=True)), "Testing")
        ]
        longest = max(map(len, ladders))
        padded = [ladder + ladder[-1:] * (longest - len(ladder)) for ladder in ladders]
        return trial._replace(walks=np.array(padded))

    def _climb(self, k: int, caution: float) -> list[tuple[float, float, float, float]]:
        """Widen the margins until next to nothing is missed, or a scan would be as quick."""
        size, least, cost, rungs = len(self._cells.rows), 1.0, 0.0, []
        margins = _Margins(caution, _LEAST_CELLS * caution)
        # More hits say more about a query, so fewer queries are needed.
        misses = [np.ones(len(kind.asked) // (1 if k == RANKS[0] else 2)) for kind in self._kinds]

        @functools.cache
        def cost_of(margins: _Margins) -> float:
            asked = self._kinds[0].asked[: len(misses[0]) // 4]
            *_, n_scanned, n_walked = self._walk(asked, k, margins)
            return search_cost(n_scanned, n_walked) / len(asked)

        @functools.cache
        def misses_of(number: int, margins: _Margins) -> NDArray[np.float64]:
            """Wider margins miss no more, so a query that missed nothing is not asked again."""
            kind, shares = self._kinds[number], misses[number].copy()
            again = np.flatnonzero(shares)
            found, *_ = self._walk(kind.asked[again], k, margins)
            shares[again] = np.mean(found > kind.distances[again, k - 1, None], axis=1)
            return shares

        def at_most(number: int, shares: NDArray[np.float64]) -> float:
            error = self._kinds[number].n_errors * shares.std() + 0.1 / k
            return shares.mean() + error / math.sqrt(len(shares))

        while max(margins) < _MAX_MARGIN and least > _LEAST_MISS and cost < size:
            untried = math.exp(-margins.walk / caution)
            misses = [
                misses_of(number, margins) if at_most(number, last) > untried else last
                for number, last in enumerate(misses)
            ]
            miss, worst = max((at_most(number, last), number) for number, last in enumerate(misses))
            least, cost = min(least * 0.999, max(untried, miss)), cost_of(margins)
            rungs.append((*margins, least, cost))
            steps = margins.wider(caution)
            margins = steps[0]
            if miss > max(untried, _LEAST_MISS):
                gains = [
                    (miss - at_most(worst, misses_of(worst, step))) / max(cost_of(step) - cost, 1)
                    for step in steps
                ]
                margins = steps[np.argmax(gains)]
        return rungs

    def _walk(self, asked: NDArray[Any], k: int, margins: _Margins) -> tuple[Any, Any, int, int]:
        size = len(self._cells.rows)
        return self._search(asked, k, Effort.walk(k, *margins, size, SURE_DEVIATIONS))

    def _needs_of_near_copies(self) -> Floats:
        """For rows that have moved a third of the way to a neighbour, to find where they were."""
        own = self._kinds[0]
        rows = own.rows[:, :: RANKS[1] // 10].ravel()
        starts, ends = self._points(rows), np.repeat(own.points, 10, axis=0)
        if self._cells.frame.metric == "cosine":
            starts, ends = unit_rows(starts), unit_rows(ends)
        moved = np.ascontiguousarray((2 * starts + ends) / 3, starts.dtype)
        distances, _ = self._searcher.nearest_among(moved, rows[:, None], 1, True, self._n_threads)
        return self._margins_needed(moved, distances, rows[:, None])

    def _margins_needed(self, points: NDArray[Any], distances: Floats, rows: Rows) -> Floats:
        cells = self._cells
        gaps, radii = _core.search.measure_margins(cells, points, distances)
        homes = np.searchsorted(cells.offsets, cells.positions[rows - self._first], "right") - 1
        return np.minimum(np.take_along_axis(gaps, homes, axis=1) / (2 * radii), 1)

    def _use(self, cells: Cells) -> None:
        part = _Alone(self._first, len(cells.positions), cells)
        self._cells = cells
        self._searcher = _core.search.Searcher(
            cells.frame.metric, self._vectors.sets, (part,), None, self._rows, None
        )

    def _points(self, rows: Rows) -> NDArray[Any]:
        points = self._vectors.take(rows)
        return points.astype(np.promote_types(points.dtype, np.float32), copy=False)

    def _kind(self, points: NDArray[Any], asked: NDArray[Any], n_errors: float) -> _Kind:
        distances, rows, *_ = self._search(asked, RANKS[-1], Effort.everything(SURE_DEVIATIONS))
        return _Kind(points, asked, distances, rows, n_errors)

    def _search(self, asked: NDArray[Any], k: int, effort: Effort) -> tuple[Any, Any, int, int]:
        request = _core.search.Request(k, math.inf, [effort])
        return self._searcher.trial(asked, request, self._n_threads)


class _Alone(NamedTuple):
    first: int
    n_rows: int
    structure: Cells


def _without_surplus_copies(cells: Cells) -> Rows:
    """The rows, ascending, with no more copies of one than a query has use for.

    Every copy of a hit must be measured, so a crowd of them would take up the whole trial.
    """
    # Equal rows have equal numbers at the ends of their records, and others hardly ever do.
    keys = cells.records[:, -_core.search.trailer_bytes :][:, :8].copy().view(np.uint64)[:, 0]
    order, n_kept = np.argsort(keys), RANKS[-1] + 1
    is_surplus = keys[order[n_kept:]] == keys[order[:-n_kept]]
    return np.sort(np.delete(cells.rows, order[n_kept:][is_surplus])).astype(np.int64)


def _enough(needs: Floats, share: float = 2 / 3) -> NDArray[np.float64]:
    """The margins that serve all but a `share` of each of MISSES, for the sample's error."""
    return np.quantile(needs, 1 - share * MISSES, method="higher").astype(np.float64)
