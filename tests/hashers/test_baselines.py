"""What the six baselines have in common. Each one's own properties are in its own file."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

from bitfold import AGH, CHMIS, CMFH, IMH, PCAH, SH, hamming, metrics
from bitfold.hashers.baselines import tsne

BASELINES = [PCAH(), SH(), AGH(n_layers=1), AGH(), IMH(), IMH(embedding="tsne"), CMFH(), CHMIS()]
X, Y = (part[:300] for part in load_digits(return_X_y=True))
NOISE = np.random.default_rng(0).standard_normal((120, 12))
DEGENERATE = {
    "one row": NOISE[:1],
    "two rows": NOISE[:2],
    "equal rows": np.ones((30, 5)),
    "one feature": NOISE[:, :1],
    "constant columns": np.hstack([NOISE, np.full((120, 3), 7.0)]),
    "duplicates": np.vstack([NOISE[:30], np.tile(NOISE[0], (300, 1))]),
    "empty rows": sparse.csr_array(NOISE * (np.arange(120) % 2)[:, None]),
    "far clusters": NOISE + 1e3 * np.eye(12)[np.arange(120) % 3],
    "outlier": np.vstack([NOISE, np.full(12, 1e9)]),
    "tiny": (NOISE * 1e-25).astype(np.float32),
    "huge": (NOISE * 1e25).astype(np.float32),
}


@pytest.fixture(params=BASELINES, ids=repr)
def hasher(request, monkeypatch):
    monkeypatch.setattr(tsne, "_N_STEPS", 300)
    return clone(request.param).set_params(n_bits=9, random_state=0)


def test_check_estimator(hasher, monkeypatch):
    monkeypatch.setattr(tsne, "_N_STEPS", 20)
    if isinstance(hasher, CMFH):
        hasher.n_iterations = 5
    check_estimator(hasher.set_params(n_bits=1), on_skip=None)


def test_codes_are_useful_and_repeat(hasher):
    codes = hasher.fit_transform(X)
    assert metrics.precision_at_k(codes, codes, Y, Y, k=10) > 0.45
    assert np.array_equal(codes, hamming.pack(hasher.project(X) > 0))
    assert np.array_equal(codes, clone(hasher).set_params(n_threads=2).fit_transform(X))


def test_sparse_and_dense_rows_are_interchangeable(hasher):
    hasher.fit(sparse.csr_array(X))
    assert np.allclose(hasher.project(X), hasher.project(sparse.csr_array(X)), atol=1e-3)


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_rows_give_varied_codes_or_a_clear_error(hasher, name):
    try:
        codes = hasher.set_params(n_bits=4).fit_transform(DEGENERATE[name])
    except ValueError as error:
        assert name in ("one row", "two rows", "equal rows", "one feature")
        assert any(cause in str(error) for cause in ("1 sample", "at most", "equal"))
    else:
        assert len(np.unique(codes[:120])) > 1


@pytest.mark.parametrize("method", [CMFH, CHMIS])
@pytest.mark.parametrize(
    "structure", [{"graph": sparse.csr_array((300, 300))}, {"y": np.zeros(300)}, {"y": [-1] * 300}]
)
def test_structure_that_says_nothing_changes_nothing(method, structure):
    hasher = method(8, random_state=0)
    assert np.array_equal(hasher.fit_transform(X, **structure), hasher.fit_transform(X))


@pytest.mark.parametrize("method", [CMFH, CHMIS])
@pytest.mark.parametrize("view", ["y", "graph"])
def test_a_second_view_helps(method, view):
    structure = {"y": Y, "graph": sparse.csr_array(Y[:, None] == Y)}[view]
    alone, helped = (method(12, random_state=0).fit(X, **s).codes_ for s in ({}, {view: structure}))
    before, after = (metrics.mean_average_precision(c, c, Y, Y) for c in (alone, helped))
    assert after > before + 0.1


@pytest.mark.parametrize(
    ("hasher", "limit"),
    [(PCAH(13), 12), (IMH(20, n_anchors=20), 19), (AGH(39, n_anchors=20), 38), (CHMIS(120), 119)],
)
def test_a_capped_length_is_refused_with_its_limit(hasher, limit):
    with pytest.raises(ValueError, match=f"at most {limit} bits"):
        hasher.set_params(random_state=0).fit(NOISE)
    assert hasher.set_params(n_bits=limit).fit(NOISE).project(NOISE).shape == (120, limit)


@pytest.mark.parametrize("hasher", [SH(4096), CMFH(4096)])
def test_the_others_go_beyond_the_rank(hasher):
    bits = hasher.fit(NOISE).project(NOISE) > 0
    assert bits.any(axis=0).all() and not bits.all(axis=0).any()


@pytest.mark.parametrize(
    "hasher",
    [AGH(n_layers=3), AGH(n_nearest=1), IMH(embedding="lle"), CMFH(rho=0), CHMIS(c2=-1)],
    ids=repr,
)
def test_a_bad_parameter_is_named(hasher):
    name = repr(hasher).split("(")[1].split("=")[0]
    with pytest.raises(ValueError, match=name):
        hasher.fit(X)


@pytest.mark.parametrize(
    ("hasher", "published"),
    [
        (PCAH(), (0.268, 0.246, 0.213)),
        (SH(), (0.271, 0.263, 0.251)),
        (AGH(n_nearest=3), (0.525, 0.558, 0.531)),
    ],
    ids=repr,
)
def test_published_mnist_figures(data_dir, hasher, published):
    """Moran and Lavrenko, "Graph regularised hashing", ECIR 2015: mAP, trained on 1,000 rows.

    Its scaling of rows and its settings of AGH are not known to us: bench/reports has others.
    """
    with np.load(data_dir / "mnist.npz") as arrays:
        images, digits = normalize(arrays["X"][:8000]), arrays["y"][:8000]
    queries, base = digits[-1000:], digits[:-1000]
    for n_bits, expected in zip((16, 32, 64), published, strict=True):
        scores = []
        for seed, training in enumerate(np.split(images[:3000], 3)):
            codes = (
                hasher.set_params(n_bits=n_bits, random_state=seed).fit(training).transform(images)
            )
            scores.append(
                metrics.mean_average_precision(codes[-1000:], codes[:-1000], queries, base)
            )
        assert np.mean(scores) == pytest.approx(expected, abs=0.035)


@pytest.mark.parametrize("method", [AGH, IMH])
def test_rounding_chooses_no_bit_in_a_disconnected_graph(method):
    X = np.round(16 * make_blobs(400, 16, centers=4, random_state=0)[0])
    hasher = method(8, random_state=0)
    single, double = (hasher.fit_transform(X.astype(dtype)) for dtype in ("f4", "f8"))
    np.testing.assert_array_equal(single, double)
