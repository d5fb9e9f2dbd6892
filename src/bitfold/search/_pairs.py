"""The pairs of stored rows, found with no wider margins than a sample of them needs.

A threshold's efforts must serve any one query. A pair is found if either of its rows finds the
other, and the pairs at hand can be sampled, so a far narrower search is often enough.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats
from bitfold._common.progress import showing_if_watched, stage
from bitfold._common.ragged import Ragged
from bitfold.search._efforts import FREE, Effort
from bitfold.search._parts import MIN_ROWS_FOR_PROGRESS
from bitfold.search._vectors import Rows

# So many rows with hits can vouch for a recall of 0.99, and leave room for some misses.
_ENOUGH_WITH_HITS = 2048
# A sample grows in steps of this many rows, to a quarter of all. Scattered rows are slower to ask.
_SAMPLE_STEP, _MOST_SAMPLED = 2048, 1 / 4
_FEWEST_ROWS = 16_384  # With fewer, the sample costs what it saves.
_N_COSTED = 128
_WIDTHS = np.geomspace(1 / 8, 1, 10)  # as shares of the efforts' own margins


class Paired(NamedTuple):
    """Hits, each beside the row that asked."""

    askers: Rows
    rows: Rows
    distances: Floats


class PairSearch:
    """One search of all the rows. Raises TooManyHits past `max_hits`."""

    def __init__(
        self,
        native: _core.search.Searcher,
        limit: float,
        efforts: list[Effort],
        max_hits: int,
        n_threads: int,
    ) -> None:
        self._native, self._limit, self._efforts = native, limit, efforts
        self._max_hits, self._n_left, self._n_threads = max_hits, max_hits, n_threads
        self._rng = np.random.default_rng(0)
        self._found: list[Paired] = []

    def run(self, rows: Rows, recall: float) -> Paired:
        """Each pair once or twice. `rows` are in the order that is quickest to ask."""
        width, is_asked = 1.0, np.zeros(len(rows), bool)
        if self._efforts and len(rows) >= _FEWEST_ROWS:
            shuffled = self._rng.permutation(len(rows))
            costs = np.array([self._cost(rows[shuffled[:_N_COSTED]], w) for w in _WIDTHS])
            if costs[-1] > FREE * costs[0]:
                is_asked[self._ask_sample(rows, shuffled)] = True
                # The full width has misses of its own, so a narrower one may add only half.
                least = self._narrowest((1 - recall) / 2)
                width = _WIDTHS[costs <= FREE * costs[least]][-1]
        with showing_if_watched(len(rows) >= MIN_ROWS_FOR_PROGRESS), stage("Pairing"):
            self._keep(rows[~is_asked], width)
        return self._all_found()

    def _ask_sample(self, rows: Rows, shuffled: Rows) -> Rows:
        """Ask the first of the `shuffled` places at full width, and return those."""
        end = n_with_hits = 0
        while n_with_hits < _ENOUGH_WITH_HITS and end < _MOST_SAMPLED * len(rows):
            start, end = end, end + _SAMPLE_STEP
            hits = self._keep(rows[np.sort(shuffled[start:end])], 1)
            n_with_hits += int(np.count_nonzero(np.diff(hits.offsets)))
        return shuffled[:end]

    def _narrowest(self, miss: float) -> int:
        """The first of the widths that loses no more than this share of the pairs so far."""
        askers, others, _ = self._all_found()
        _, owners, counts = np.unique(askers, return_inverse=True, return_counts=True)
        # A few pairs of each row are tried, and more of those rows that have most of the pairs.
        chances = np.minimum(1, 2 / counts[owners] + 2 * len(counts) / max(len(askers), 1))
        missed = np.flatnonzero(self._rng.random(len(askers)) < chances)
        for number, width in enumerate(_WIDTHS[:-1]):
            for one, other in (askers, others), (others, askers):
                missed = missed[~self._finds(one[missed], other[missed], width)]
            lost = np.bincount(owners[missed], 1 / chances[missed], len(counts))
            # A crowd has most of the pairs, so each row must also count as one.
            if max(_at_most(lost, counts), _at_most(lost / counts, np.ones(len(counts)))) <= miss:
                return number
        return len(_WIDTHS) - 1

    def _finds(self, askers: Rows, others: Rows, width: float) -> NDArray[np.bool_]:
        asked, owners = np.unique(askers, return_inverse=True)
        hits = self._ask(asked, width, self._max_hits)
        n_rows = max(others.max(initial=0), hits.rows.max(initial=0)) + 1
        wanted, found = owners * n_rows + others, hits.owners() * n_rows + hits.rows
        return np.isin(wanted, found, assume_unique=True)

    def _keep(self, asked: Rows, width: float) -> Ragged:
        hits = self._ask(asked, width, self._n_left)
        self._n_left -= len(hits.rows)
        self._found.append(Paired(asked[hits.owners()], hits.rows, hits.distances))
        return hits

    def _all_found(self) -> Paired:
        return Paired(*map(np.concatenate, zip(*self._found, strict=True)))

    def _ask(self, asked: Rows, width: float, max_hits: int) -> Ragged:
        return Ragged(*self._native.within(asked, self._request(width), max_hits, self._n_threads))

    def _cost(self, asked: Rows, width: float) -> int:
        return self._native.count_scanned(asked, self._request(width), self._n_threads)

    def _request(self, width: float) -> _core.search.Request:
        efforts = [one._replace(cell_margin=width * one.cell_margin) for one in self._efforts]
        return _core.search.Request(_core.search.every_hit, self._limit, efforts)


def _at_most(lost: NDArray[Any], counts: NDArray[Any]) -> float:
    """A bound on the share of all hits that is lost, from what some random rows lost of theirs."""
    if not len(counts):
        return math.inf
    share = lost.sum() / counts.sum()
    error = np.linalg.norm(lost - share * counts) / counts.sum()
    # What never showed in n trials has a chance below 3 / n.
    return share + 2 * error + 3 / len(counts)
