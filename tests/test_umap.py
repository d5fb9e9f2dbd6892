"""The manual's recipe for UMAP."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

import bitfold

PAGE = Path(__file__).parents[1] / "docs" / "interop.md"


@pytest.mark.filterwarnings("ignore")
def test_umap_lays_out_our_graph_as_it_would_the_true_one():
    umap = pytest.importorskip("umap")
    X, y = (part[:500] for part in load_digits(return_X_y=True))
    X = X + np.random.default_rng(0).normal(0, 0.01, X.shape)  # It breaks ties.
    (recipe,) = re.findall(r"```py\n(import umap\n.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(recipe, made := {"bitfold": bitfold, "X": X})

    distances = cdist(X, X)
    given = np.argsort(distances)[:, :15], np.sort(distances)[:, :15]
    true = umap.UMAP(15, precomputed_knn=given, random_state=0).fit(X).graph_
    assert abs(made["reducer"].graph_ - true).max() < 1e-6
    assert np.array_equal(made["reducer"].knn_indices, made["rows"])
    assert KNeighborsClassifier().fit(made["layout"], y).score(made["layout"], y) > 0.95
