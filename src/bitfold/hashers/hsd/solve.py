"""HSD's relaxed problem: the H that minimises tr(H' L H) + beta |H' H - I|^2."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from bitfold import objective
from bitfold._common.progress import stage

_MAX_STEPS = 10_000
# Rounding ends a sound run with a gradient far below this.
_MAX_GRADIENT = 1e-5
# Eigenvalues closer than this are told apart by rounding alone.
_MIN_GAP = 1e-5
_MARGIN = 0.02


def beta_keeping(eigenvalues: NDArray[Any], count: int) -> float:
    """The beta at which `count` directions survive: those with an eigenvalue below 2 beta.

    The ascending `eigenvalues` are those of the whitened L, where 1 means no agreement at all.
    """
    if count < len(eigenvalues) and eigenvalues[count] - eigenvalues[0] > _MIN_GAP:
        return float(eigenvalues[count - 1] + eigenvalues[count]) / 4
    top = max(eigenvalues[-1], 1)
    return float(top + max(_MARGIN * (top - eigenvalues[0]), _MIN_GAP)) / 2


def minimise(
    L: Any,
    n_columns: int,
    beta: float,
    rng: np.random.Generator,
    n_threads: int | None = None,
    max_steps: int = _MAX_STEPS,
) -> NDArray[np.float64]:
    """Run L-BFGS from a random start. L is a symmetric array, or a SciPy LinearOperator."""
    shape = (L.shape[0], n_columns)

    # Dividing by beta leaves the optimum where it is, and frees the tolerances from L's units.
    def evaluate(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        value, gradient = _value_and_gradient(L, flat.reshape(shape), beta, n_threads)
        return value / beta, gradient.ravel() / beta

    start = rng.standard_normal(shape) / np.sqrt(2 * max(shape))
    options = {"maxiter": max_steps, "ftol": 1e-15, "gtol": 1e-9, "maxcor": 5}
    with stage("L-BFGS"):
        best = optimize.minimize(
            evaluate, start.ravel(), method="L-BFGS-B", jac=True, options=options
        )
    if best.fun >= n_columns * (1 - 1e-14):  # the value at H = 0
        raise ValueError(
            f"beta={beta:g} leaves no direction to hash on, because every eigenvalue of L is "
            'above 2 beta; raise it, or use beta="auto"'
        )
    if not best.success and np.abs(best.jac).max() > _MAX_GRADIENT:
        warnings.warn(
            f"L-BFGS stopped short of the optimum after {best.nit} steps, so the codes depend on "
            "its random start; whiten=True gives it a better conditioned problem",
            ConvergenceWarning,
            stacklevel=2,
        )
    return best.x.reshape(shape)


def _value_and_gradient(
    L: Any, H: NDArray[np.float64], beta: float, n_threads: int | None
) -> tuple[float, NDArray[np.float64]]:
    if isinstance(L, np.ndarray):
        return objective.hsd(L, H, beta, n_threads=n_threads)
    product, excess = L @ H, H.T @ H - np.eye(H.shape[1])
    value = np.vdot(H, product) + beta * np.vdot(excess, excess)
    return float(value), 2 * product + 4 * beta * H @ excess
