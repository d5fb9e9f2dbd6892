"""What IsoMH, in both forms, and DiffusionHash must all do."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_circles
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

from bitfold import ITQ, DiffusionHash, IsoMH, evaluate, metrics

DIGITS, CLASSES = load_digits(return_X_y=True)
PAPER = partial(IsoMH, geodesic="plain", n_landmarks=None, n_components=None)
DEFAULTS = pytest.mark.parametrize("method", [IsoMH, DiffusionHash])
ALL = pytest.mark.parametrize("method", [IsoMH, pytest.param(PAPER, id="paper"), DiffusionHash])


def scores(method, X, y, n_queries=200, n_bits=32, seed=0):
    hasher = method(n_bits, random_state=seed).fit(X[n_queries:])
    codes = hasher.transform(X)
    summary = metrics.summarize(codes[:n_queries], codes[n_queries:], y[:n_queries], y[n_queries:])
    return np.array([summary.precision_at_k, summary.mean_average_precision])


def precision(*arguments, **options):
    return scores(*arguments, **options)[0]


@ALL
def test_is_a_scikit_learn_estimator(method):
    check_estimator(method(16), on_skip=None)


@DEFAULTS
def test_beats_itq_on_digits_at_every_length(method):
    rows = evaluate(
        {"ours": method(), "ITQ": ITQ()}, DIGITS, CLASSES, bits=(8, 32, 128), seeds=[0, 1]
    )
    found, itq = np.reshape([row["precision_at_k"] for row in rows], (2, 3, 2)).mean(axis=2)
    assert np.all(found > itq + 0.1)
    assert np.diff(found).min() > -0.02


@pytest.mark.parametrize(
    ("method", "name", "least"),
    [
        (IsoMH, "mnist", [0.742, 0.632]),
        (IsoMH, "cifar10_gist", [0.214, 0.179]),
        (DiffusionHash, "mnist", [0.77, 0.73]),
        (DiffusionHash, "cifar10_gist", [0.21, 0.185]),
    ],
)
def test_quality_on_2000_images(data_dir, method, name, least):
    with np.load(data_dir / f"{name}.npz") as arrays:
        X, y = arrays["X"], arrays["y"]
    splits = [np.random.default_rng(seed).permutation(len(y))[:2500] for seed in range(5)]
    found = [scores(method, X[rows], y[rows], 500, seed=seed) for seed, rows in enumerate(splits)]
    assert np.all(np.mean(found, axis=0) >= least)


@DEFAULTS
def test_follows_a_manifold_that_no_hyperplane_cuts(method):
    X, y = make_circles(1000, noise=0.05, factor=0.5, random_state=0)
    assert precision(method, X, y) > 0.9


def noise_with_linear_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 16))
    return X, (X @ rng.normal(size=(16, 8))).argmax(axis=1)


def hundreds_of_tight_parts():
    rng = np.random.default_rng(0)
    centres, classes = make_blobs(200, 20, centers=6, cluster_std=5, random_state=0)
    parts = rng.integers(200, size=3000)
    return centres[parts] + rng.normal(0, 0.05, (3000, 20)), classes[parts]


@DEFAULTS
@pytest.mark.parametrize(
    "make_data",
    [
        noise_with_linear_classes,
        hundreds_of_tight_parts,
        lambda: (PCA(2).fit_transform(DIGITS), CLASSES),
        lambda: (PCA(16).fit_transform(DIGITS), CLASSES),
    ],
)
def test_stays_near_itq_where_the_graph_is_no_help(method, make_data):
    X, y = make_data()
    assert precision(method, X, y) > precision(ITQ, X, y) - 0.04


@DEFAULTS
def test_near_copies_of_embeddings_keep_their_kind(method, data_dir):
    with np.load(data_dir / "dbpedia_minilm.npz") as arrays:
        X, y = normalize(arrays["X"].astype(np.float32)), arrays["y"]
    rng = np.random.default_rng(0)
    rows = rng.permutation(rng.choice(len(X), 2000, replace=False).repeat(12))
    X, y = X[rows] + rng.normal(0, 0.03, (len(rows), X.shape[1])), y[rows]
    assert precision(method, X, y, 1000, 64) > precision(ITQ, X, y, 1000, 64) - 0.03


@DEFAULTS
def test_short_codes_of_text_do_no_worse_than_itq(method, public):
    problem = public("debian", 0)
    found, plain = (
        problem.precision(problem.fit_links(hasher(16, random_state=0)), k=100)
        for hasher in (method, ITQ)
    )
    assert found > plain - 0.03


@DEFAULTS
def test_small_parts_do_not_crowd_out_a_large_one(method):
    rng = np.random.default_rng(0)
    knots = DIGITS[-40:].repeat(10, axis=0) + rng.normal(0, 0.01, (400, 64))
    X, y = np.vstack([DIGITS, knots]), np.r_[CLASSES, CLASSES[-40:].repeat(10)]
    assert precision(method, X, y) > precision(ITQ, X, y) + 0.08


@DEFAULTS
def test_classes_inside_far_apart_groups_are_told_apart(method):
    X = DIGITS + 300 * np.outer(CLASSES % 2, np.arange(64) == 0)
    assert precision(method, X, CLASSES) > 0.75


@ALL
def test_units_offsets_formats_and_order_do_not_matter(method):
    X, y = DIGITS[:900], CLASSES[:900]
    by_class = np.r_[:200, 200 + np.argsort(y[200:])]
    variants = [(X * 1e-30, y), (X * 1e30, y), (X + 1e9, y), (X[by_class], y[by_class])]
    variants += [(sparse.csr_array(X), y), (X.astype(np.uint8), y), (np.float32(X * 1e30), y)]
    expected = precision(method, X, y)
    assert [precision(method, *data) for data in variants] == pytest.approx(
        [expected] * 7, abs=0.02
    )


@ALL
def test_outliers_and_copies_cost_little(method):
    X, y = DIGITS[:900].copy(), CLASSES[:900]
    expected = precision(method, X, y)
    X[-1] *= 1e20
    assert precision(method, X, y) > expected - 0.02
    if method is not PAPER:
        rows = np.r_[:200, np.arange(200, 899).repeat(12)]
        assert scores(method, X[rows], y[rows])[1] > scores(method, X, y)[1] - 0.03


@ALL
def test_far_apart_clusters_get_codes_of_their_own(method):
    def with_gaps(gap):
        return make_blobs(800, 5, centers=4, center_box=(-gap, gap), random_state=0)

    assert precision(method, *with_gaps(1e5)) == 1
    assert precision(method, *with_gaps(1e9)) == 1


@ALL
@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((30, 3)), sparse.csr_array((30, 3))])
def test_data_with_nothing_to_learn_is_refused(method, X):
    with pytest.raises(ValueError, match=r"all equal|1 sample"):
        method().fit(X)


@ALL
@given(
    shape=st.tuples(st.integers(2, 40), st.integers(1, 6)),
    density=st.sampled_from([0.03, 0.3, 1]),
    convert=st.sampled_from([np.asarray, sparse.csr_array]),
    n_bits=st.sampled_from([7, 64, 300]),
    seed=st.integers(0, 99),
)
def test_tiny_data_full_of_copies_and_zeros_gets_codes(
    method, shape, density, convert, n_bits, seed
):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=shape) * (rng.random(shape) < density)
    X[0, 0] = 5
    codes = method(n_bits, random_state=seed).fit_transform(convert(X))
    assert len(np.unique(codes, axis=0)) > 1
    assert len(np.unique(np.c_[X, codes], axis=0)) == len(np.unique(X, axis=0))


@ALL
def test_projections_ignore_threads_and_batches(method):
    X = DIGITS + np.random.default_rng(0).normal(0, 0.1, DIGITS.shape)
    one, three = (method(24, random_state=0, n_threads=n).fit(X[:1500]) for n in (1, 3))
    projections = one.project(X)
    np.testing.assert_array_equal(three.transform(X), np.packbits(projections > 0, axis=1))
    np.testing.assert_array_equal(np.vstack([one.project([x]) for x in X[-9:]]), projections[-9:])
    assert one.embed(X[:0]).shape == (0, one.embed(X[:1]).shape[1])


@ALL
def test_keeps_no_view_of_the_training_rows(method):
    X = DIGITS[:100].copy()
    hasher = method(random_state=0).fit(X)
    before = hasher.transform(X)
    X[:] = 0
    np.testing.assert_array_equal(hasher.transform(DIGITS[:100]), before)


@DEFAULTS
def test_max_samples_bounds_the_graph_unless_it_is_exact(method):
    sampled, exact = (method(max_samples=500, exact=e).fit(DIGITS) for e in (False, True))
    assert (len(sampled.extension_.values), len(exact.extension_.values)) == (500, 1797)
    assert precision(partial(method, max_samples=800), DIGITS, CLASSES) > 0.8


@ALL
def test_damaged_state_is_refused(method):
    hasher = method().fit(DIGITS[:100])
    name = "paths" if method is PAPER else "values"
    setattr(hasher.extension_, name, getattr(hasher.extension_, name)[:10])
    with pytest.raises(ValueError, match="do not fit"):
        hasher.transform(DIGITS[:100])


@DEFAULTS
def test_verbose_names_the_stages(method, capsys):
    method(verbose=True).fit(DIGITS[:100])
    assert "Neighbours" in capsys.readouterr().err


@DEFAULTS
@pytest.mark.parametrize(
    "parameters", [{"n_neighbors": 0}, {"max_samples": 1}, {"linear_weight": -1}, {"exact": "no"}]
)
def test_bad_parameters_are_named(method, parameters):
    with pytest.raises((ValueError, TypeError), match=next(iter(parameters))):
        method(**parameters).fit(np.eye(6))
