"""Features and structure as two views of the same rows, for CHMIS and CMFH.

Both methods solve dense systems as large as a view is wide, and a view of links is n wide. So each
view is replaced by its leading principal components, in units where its total variance is 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from bitfold._common.arrays import pull_in_outliers
from bitfold._common.checks import Features, Sparse, check_integer
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import fit_pca


def fit_views(
    X: Features,
    structure: Sparse | None,
    n_components: int,
    rng: np.random.Generator,
    n_threads: int | None,
) -> tuple[LinearMap, list[NDArray[Any]]]:
    """The map from features to the first view, and the views of the training rows.

    The second view holds each row's links or labels at unit length, unless they are the same for
    every row and so say nothing.
    """
    n_components = check_integer(n_components, "n_components", 1)
    content = fit_pca(X, n_components, rng, n_threads).map
    views = [pull_in_outliers(content(X, n_threads))]
    if structure is not None and (structure[1:] != structure[:-1]).nnz:
        rows = normalize(structure)
        views.append(fit_pca(rows, n_components, rng, n_threads).map(rows, n_threads))
    return content, views


def view_columns(views: list[NDArray[Any]]) -> list[slice]:
    """Where each view lies once they are stacked side by side."""
    ends = np.cumsum([view.shape[1] for view in views])
    return [slice(end - view.shape[1], end) for view, end in zip(views, ends, strict=True)]
