"""How hard to search some cells for a given recall, from what a trial of them measured."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.state import State, stored_array

DEFAULT_RECALL = 0.95

#: The numbers of hits that a trial measures. Fewer than the first are searched as that many.
RANKS = (10, 100)
#: The shares of missed hits that it has a cell margin for.
MISSES = np.geomspace(0.32, 0.0025, 8)

# Enough rows for a first k-th hit that means something, whatever the size of the nearest cell.
N_SEEDS = 100
# A row that is reached by a link is a cache miss, and takes as long as this many in a cell.
_WALK_COST = 3
# With this many, estimates lose too few hits to count.
SURE_DEVIATIONS = 3
# A scan of every cell is shared in a batch, where a row takes a third as long as for one query.
_FULL_SCAN_COST = 2 / 3
# Scanning this many times the rows that are needed counts as no more.
FREE = 1.25
# No cell beyond this margin can hold a hit.
_SURE_MARGIN = 1
# The share of the misses that is allowed for in the choice of the rows to measure.
_MISSED_BY_ESTIMATES = 1 / 8


class Effort(NamedTuple):
    """The fields of `Effort` in csrc/search/cell_search.h."""

    n_seeds: int
    cell_margin: float
    walk_margin: float
    walk_budget: int
    z: float

    @classmethod
    def everything(cls, z: float) -> "Effort":
        return cls(_core.search.every_hit, 0, 0, 0, z)

    @classmethod
    def cells(cls, n_seeds: int, margin: float, z: float) -> "Effort":
        return cls(n_seeds, margin, 0, 0, z)

    @classmethod
    def walk(cls, k: int, margin: float, cell_margin: float, size: int, z: float) -> "Effort":
        """A walk that has taken half as long as a scan of all `size` rows gives way to that."""
        budget = math.ceil(size / (2 * _WALK_COST))
        return cls(max(N_SEEDS, k), cell_margin, margin, budget, z)

    @classmethod
    def from_itself(cls, k: int, margin: float, z: float) -> "Effort":
        """For a stored row. Only among a crowd of near copies does the budget matter."""
        return cls(_core.search.from_itself, 0, margin, 1024 * k, z)


def search_cost(n_scanned: int, n_walked: int) -> int:
    """The work of a search, in scanned rows."""
    return n_scanned + _WALK_COST * n_walked


def deviations(recall: float) -> float:
    """How far beyond the k-th hit an estimate must be, for its row to go unmeasured.

    Only a hit that ties with the k-th is lost as often as the normal tail says. On images, words
    and sentences, a quarter as many were.
    """
    return max(1.0, -NormalDist().inv_cdf(min(4 * _MISSED_BY_ESTIMATES * (1 - recall), 0.5)))


def _miss_of_effort(recall: float) -> float:
    return (1 - recall) * (1 - _MISSED_BY_ESTIMATES)


def _at_miss(miss: float, misses: NDArray[np.float64], values: NDArray[np.float64]) -> float:
    """Interpolate `values`, whose `misses` fall. Past the last there is no knowing."""
    found = np.interp(math.log(miss), np.log(misses[::-1]), values[::-1], left=math.inf)
    return max(float(found), 1e-9)


class Trial(NamedTuple):
    """What each effort found and cost. The first axis of a table is that of `RANKS`.

    Costs are those of queries like the rows, in scanned rows. Misses are those of the worst kind
    of query, with a margin for the size of the sample.
    """

    cell_margins: NDArray[np.float64]  # for each of MISSES
    cell_shares: NDArray[np.float64]  # of the rows that those scan
    limits: NDArray[np.float64]  # ascending distances
    limit_margins: NDArray[np.float64]  # for the hits within each, of queries like the rows
    close_limit: float  # Other queries seldom have a hit within this distance.
    walks: NDArray[np.float64]  # rungs of a walk's margin, its cell margin, a miss and a cost

    def cheapest(self, recall: float, k: int, density: float, size: int) -> Effort:
        """For `k` hits among `size` rows, where the trial's rows stand `density` to an allowed one.

        That is above 1 under a filter, and below 1 where other parts have rows too.
        """
        return min(self._options(recall, k, density, size), key=lambda option: option[0])[1]

    def usual_cost(self, size: int) -> float:
        """That of the cheapest search of all `size` rows, with the usual k and recall."""
        return min(cost for cost, _ in self._options(DEFAULT_RECALL, RANKS[0], 1, size))

    def _options(
        self, recall: float, k: int, density: float, size: int
    ) -> Iterator[tuple[float, Effort]]:
        miss, z = _miss_of_effort(recall), deviations(recall)
        rank = max(k * density, RANKS[0])
        # Between the ranks, values follow the logarithm. Beyond them, a walk grows with the rank.
        between = min(1, math.log(rank / RANKS[0]) / math.log(RANKS[1] / RANKS[0]))
        growth = max(1, rank / RANKS[1])

        def at_rank(misses: Any, table: NDArray[np.float64]) -> float:
            low, high = (_at_miss(miss, *pair) for pair in zip(misses, table, strict=True))
            return (
                low
                if not between
                else high
                if between == 1
                else low ** (1 - between) * high**between
            )

        yield size * _FULL_SCAN_COST, Effort.everything(z)
        margin, share = (at_rank([MISSES] * 2, t) for t in (self.cell_margins, self.cell_shares))
        # In few dimensions a far wider margin costs next to nothing.
        is_free = self.cell_shares[0] <= FREE * share
        margin = max(margin, self.cell_margins[0].max(initial=0, where=is_free))
        yield N_SEEDS + size * share, Effort.cells(max(N_SEEDS, k), margin, z)
        if self.walks.size:
            margins, cell_margins, misses, costs = np.moveaxis(self.walks, 2, 0)
            margin, cell_margin, cost = (at_rank(misses, t) for t in (margins, cell_margins, costs))
            yield growth * cost, Effort.walk(k, margin, cell_margin, size, z)

    def for_threshold(self, recall: float, limit: float, are_stored: bool) -> Effort:
        """For every row within `limit`."""
        # A near copy may lie at the very threshold, which estimates miss most often.
        z, level = deviations(recall) + 1, self.limits.searchsorted(limit)
        if level == len(self.limits):
            return Effort.cells(0, _SURE_MARGIN, z)
        margins = self.limit_margins[level]
        if limit > self.close_limit and not are_stored:
            margins = np.maximum(margins, self.cell_margins.max(axis=0))
        margin = _at_miss(_miss_of_effort(recall), MISSES, margins)
        return Effort.cells(0, margin, z) if margin < math.inf else Effort.everything(z)

    def export(self) -> State:
        return self._asdict()

    @classmethod
    def restore(cls, state: State) -> "Trial":
        table = len(RANKS), len(MISSES)
        return cls(
            stored_array(state, "cell_margins", table, np.float64),
            stored_array(state, "cell_shares", table, np.float64),
            limits := stored_array(state, "limits", (None,), np.float64),
            stored_array(state, "limit_margins", (len(limits), len(MISSES)), np.float64),
            float(state["close_limit"]),
            stored_array(state, "walks", (len(RANKS), None, 4), np.float64),
        )
