"""A fitted hasher holds every number that its codes depend on."""

import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

import bitfold

X, Y = make_blobs(4400, 12, centers=8, cluster_std=5, random_state=0)
LINKS = sparse.csr_array((Y[:300, None] == Y[:300]) & (np.add.outer(*[np.arange(300)] * 2) % 7 < 1))
FITS = {
    **{name: (getattr(bitfold, name)(8), X[:300], None) for name in ("SH", "AGH", "IMH", "CHMIS")},
    "HSD": (bitfold.HSD(), X[:300], LINKS),
    "IsoMH": (bitfold.IsoMH(), X, None),
    "plain": (bitfold.IsoMH(geodesic="plain"), X[:300], None),
    "DiffusionHash": (bitfold.DiffusionHash(), X[:300], None),
    "PropagationHash": (bitfold.PropagationHash(), X[:300], LINKS),
}


def retune_everything(monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("bitfold.hashers."):
            for constant, value in list(vars(module).items()):
                if constant.isupper() and constant[0] == "_" and type(value) in (int, float):
                    monkeypatch.setattr(module, constant, type(value)(value / 8) or value * 3)


@pytest.mark.parametrize("name", FITS)
def test_retuning_the_code_leaves_a_fitted_hasher_as_it_was(name, monkeypatch):
    hasher, rows, graph = FITS[name]
    hasher.fit(rows, graph=graph)
    queries = np.vstack([X[-150:] + 1, X[-150:] * 1000])
    options = [{}, {"links": LINKS}] if hasher.takes_links else [{}]
    before = [hasher.project(queries, **links) for links in options]
    retune_everything(monkeypatch)
    np.testing.assert_array_equal([hasher.project(queries, **links) for links in options], before)
