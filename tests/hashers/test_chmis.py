import numpy as np
import pytest
from scipy.linalg import null_space
from sklearn.datasets import load_digits

from bitfold import CHMIS, hamming
from bitfold.hashers.stages.affinity import similarity_graph

X, Y = (part[:200] for part in load_digits(return_X_y=True))
X = X + np.random.default_rng(0).random(X.shape)  # Tied distances would leave the graph open.


@pytest.mark.parametrize(("c1", "c2"), [(1, 1), (0.01, 100), (100, 0.01)])
def test_it_reaches_the_sum_of_the_smallest_eigenvalues(c1, c2):
    view = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    S = similarity_graph(view, np.random.default_rng(0)).toarray()
    L = np.eye(200) - S / np.sqrt(np.outer(S.sum(axis=1), S.sum(axis=1)))
    H = c1 * L + np.linalg.inv(view @ view.T + np.eye(200) / c2)
    balanced = null_space(np.ones((1, 200)))
    best = np.linalg.eigvalsh(balanced.T @ H @ balanced)[:12].sum()
    assert CHMIS(12, c1=c1, c2=c2, random_state=0).fit(X).objective_[-1] == pytest.approx(
        best, rel=0.01
    )


def test_two_views_descend_and_give_balanced_bits():
    hasher = CHMIS(16, learn_weights=True, random_state=0).fit(X, Y)
    assert np.all(np.diff(hasher.objective_) < 1e-4)
    assert hasher.view_weights_.sum() == pytest.approx(1) and hasher.view_weights_[0] != 0.5
    for codes in (hasher.codes_, hasher.transform(X)):
        assert np.allclose(hamming.unpack(codes, 16).mean(axis=0), 0.5, atol=0.01)
