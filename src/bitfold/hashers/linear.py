"""What the hashers that are one linear map share."""

from typing import Any

from numpy.typing import NDArray

from bitfold._common.arrays import Floats
from bitfold._common.checks import Features
from bitfold._common.progress import showing, stage
from bitfold.hashers.base import Hasher
from bitfold.hashers.stages.linear_map import LinearMap

_MIN_ROWS_FOR_PROGRESS = 1024


class LinearHasher(Hasher):
    """A hasher whose `learn` sets `map_`, which projects and packs in one native pass."""

    map_: LinearMap

    def project_rows(self, rows: Features) -> Floats:
        return self.map_(rows, self.n_threads)

    def encode_checked(self, X: Features, packed: bool) -> NDArray[Any]:
        if X.shape[0] < _MIN_ROWS_FOR_PROGRESS:
            return self.map_(X, self.n_threads, packed)
        with showing(self.verbose), stage("Encoding"):
            return self.map_(X, self.n_threads, packed)
