"""Ridge regression from features to an embedding, which lets new rows be encoded."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bitfold._common.arrays import Floats, chunks, lift, sample_rows
from bitfold._common.checks import Features
from bitfold._common.progress import track
from bitfold.hashers.stages.centring import CentredRows
from bitfold.hashers.stages.linear_map import LinearMap, product
from bitfold.hashers.stages.pca import gram

# Penalties, for features whose variances sum to 1 and for a kernel whose diagonal is 1.
_LINEAR_PENALTY = 3.0
_KERNEL_PENALTY = 0.3
_MAX_STEPS = 25
_TOLERANCE = 0.01
_N_ANCHORS = 1024
_MAX_KERNEL_ROWS = 20_000
# The kernel falls by this many powers of e at the anchor that is nearer than 95% of the others.
_KERNEL_DECAY = 1.3
_LIFT = 0.5
# The least exponent, which keeps products clear of subnormal numbers: they are very slow.
_FLOOR = -30.0


def fit_ridge(rows: CentredRows, targets: Floats) -> LinearMap:
    """Solve for centred `targets` by conjugate gradients, which keep sparse rows sparse."""
    residual = rows.transposed_times(targets)
    weights, direction = np.zeros_like(residual), residual.copy()
    squares = _column_dots(residual, residual)
    enough = _TOLERANCE**2 * squares
    for _ in track(range(_MAX_STEPS), "Regression"):
        image = rows.transposed_times(rows.times(direction))
        image += np.float32(_LINEAR_PENALTY) * direction
        step = squares / np.maximum(_column_dots(direction, image), 1e-30)
        weights += step * direction
        residual -= step * image
        previous, squares = squares, _column_dots(residual, residual)
        if np.all(squares <= enough):
            break
        direction *= squares / np.maximum(previous, 1e-30)
        direction += residual
    return rows.map(weights)


def _column_dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


@dataclass(eq=False)
class KernelRegression:
    """A weighted sum of Gaussian bumps, each centred on a training row, its anchor."""

    to_components: LinearMap
    anchors: Floats  # one a column, lifted, and multiplied by `sharpness`
    sharpness: float
    from_bumps: LinearMap
    lift: float = _LIFT
    floor: float = _FLOOR

    def __call__(self, X: Features, n_threads: int | None) -> Floats:
        lifted = lift(self.to_components(X, n_threads), self.lift)
        bumps = _bumps(lifted, self.anchors, self.sharpness, self.floor, n_threads)
        return self.from_bumps(bumps, n_threads)


def _bumps(
    lifted: Floats, anchors: Floats, sharpness: float, floor: float, n_threads: int | None
) -> Floats:
    exponents = product(lifted, anchors, n_threads)
    exponents -= sharpness
    return np.exp(np.clip(exponents, floor, 0, out=exponents), out=exponents)


def fit_kernel_regression(
    X: Features,
    rows: CentredRows,
    to_components: LinearMap,
    targets: Floats,
    rng: np.random.Generator,
) -> KernelRegression:
    """Kernel ridge regression on a subset of anchors, for the centred `targets` of `rows`."""
    used = sample_rows(len(targets), _MAX_KERNEL_ROWS, rng)
    lifted = lift(to_components(X[rows.rows[used]], rows.n_threads), _LIFT)
    points = lifted[sample_rows(len(lifted), _N_ANCHORS, rng)]
    gaps = 1 - points[sample_rows(len(points), 128, rng)] @ points.T
    near = np.quantile(gaps, min(max(0.05, 5 / len(points)), 0.5), axis=1)
    sharpness = _KERNEL_DECAY / max(float(np.median(near)), 1e-3)
    anchors = np.ascontiguousarray(points.T * np.float32(sharpness))

    bumps = np.empty((len(lifted), len(points)), np.float32)
    for part in chunks(len(bumps), len(points)):
        bumps[part] = _bumps(lifted[part], anchors, sharpness, _FLOOR, rows.n_threads)
    mean = bumps.mean(axis=0, dtype=np.float64)
    bumps -= mean.astype(np.float32)
    system = gram(bumps, np.float32, n_threads=rows.n_threads)
    jitter = 1e-5 * np.trace(system) / len(system) + 1e-4  # covers float32's rounding
    system += _KERNEL_PENALTY * _bumps(points, anchors, sharpness, _FLOOR, rows.n_threads)
    system.flat[:: len(system) + 1] += jitter
    weights = linalg.lu_solve(linalg.lu_factor(system), bumps.T @ targets[used])
    return KernelRegression(to_components, anchors, sharpness, LinearMap(mean, weights))


@dataclass(eq=False)
class Regression:
    """The targets' mean, plus a linear map, or the average of one and a kernel regression."""

    intercept: Floats
    linear: LinearMap
    kernel: KernelRegression | None

    def __call__(self, X: Features, n_threads: int | None) -> Floats:
        predictions = self.linear(X, n_threads)
        if self.kernel is not None:
            predictions += self.kernel(X, n_threads)
        predictions += self.intercept
        return predictions


def fit_regression(
    X: Features,
    rows: CentredRows,
    targets: Floats,
    rng: np.random.Generator,
    kernel_input: LinearMap | None = None,
) -> Regression:
    """Fit the `targets` of `rows`, with a kernel too if the map to its input is given."""
    intercept = targets.mean(axis=0, dtype=np.float64).astype(np.float32)
    targets = targets - intercept
    if kernel_input is None:
        return Regression(intercept, fit_ridge(rows, targets), None)
    targets /= 2
    kernel = fit_kernel_regression(X, rows, kernel_input, targets, rng)
    return Regression(intercept, fit_ridge(rows, targets), kernel)
