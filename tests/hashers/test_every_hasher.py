"""The rules that all hashers keep."""

import inspect
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import bitfold
from bitfold import hamming, metrics

OURS = ["HSD", "IsoMH", "DiffusionHash", "PropagationHash"]
ALL = [*OURS, "LSH", "PCAH", "ITQ", "SH", "AGH", "IMH", "CHMIS", "CMFH"]
CAPPED = ["PCAH", "AGH", "IMH", "CHMIS"]
STRUCTURED = ["HSD", "PropagationHash", "CHMIS", "CMFH"]

every = pytest.mark.parametrize("name", ALL)
ours = pytest.mark.parametrize("name", OURS)
structured = pytest.mark.parametrize("name", STRUCTURED)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make(name, n_bits=8, **parameters):
    return getattr(bitfold, name)(n_bits=n_bits, **{"random_state": 0, **parameters})


def blobs(n_rows=120, n_features=16, spread=2.5):
    """Whole numbers from 0 to 255, which every numeric type holds exactly."""
    X, y = make_blobs(n_rows, n_features, centers=4, cluster_std=spread, random_state=0)
    return np.clip(np.round(X * 4 + 128), 0, 255), y


def links_within(y):
    rng = np.random.default_rng(0)
    linked = (y[:, None] == y) & (rng.random((len(y), len(y))) < 12 / len(y))
    return sparse.csr_array(linked * rng.integers(1, 4, linked.shape).astype(float))


def precision(hasher, X, y, graph=None):
    """Precision at 20 of the first 100 rows, as queries against the others."""
    base = hasher.fit(X[100:], graph=graph).transform(X[100:])
    return metrics.precision_at_k(hasher.transform(X[:100]), base, y[:100], y[100:], k=20)


def differing_bits(a, b):
    return np.unpackbits(a ^ b).mean()


@every
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(name):
    check_estimator(make(name, 2) if name in CAPPED else getattr(bitfold, name)())


@every
@pytest.mark.parametrize("n_bits", [1, 7, 12])
def test_codes_are_the_packed_signs_of_the_projections(name, n_bits):
    X, _ = blobs()
    hasher = make(name, n_bits).fit(X)
    projections, codes = hasher.project(X), hasher.transform(X)
    assert (projections.dtype, projections.shape) == (np.float32, (len(X), n_bits))
    assert codes.dtype == np.uint8
    np.testing.assert_array_equal(codes, np.packbits(projections > 0, axis=1))
    assert hasher.transform(X[:0]).shape == (0, codes.shape[1])


@every
@pytest.mark.parametrize("n_bits", [129, 4096])
def test_any_length_works_unless_the_method_caps_it(name, n_bits):
    X, y = blobs(60, 8)
    if name in CAPPED:
        with pytest.raises(ValueError, match=r"n_bits.*\d"):
            make(name, n_bits).fit(X)
        return
    codes = make(name, n_bits).fit_transform(X)
    assert codes.shape == (60, -(-n_bits // 8))
    assert metrics.precision_at_k(codes, codes, y, y, k=5) > (0.8 if name in OURS else 0.35)


@every
def test_a_seed_fixes_the_codes(name):
    X, y = blobs()
    hasher = make(name)
    codes = hasher.fit(X, y).transform(X)
    np.testing.assert_array_equal(clone(hasher).fit_transform(X, y), codes)
    np.testing.assert_array_equal(hasher.fit(X[::2, :12]).fit(X, y).transform(X), codes)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(hasher)).transform(X), codes)


@every
def test_a_row_projects_the_same_in_any_batch(name):
    X, y = blobs(200)
    hasher = make(name, 16).fit(X[:120], y[:120])
    whole = hasher.project(X)
    for size in (1, 23):
        parts = [hasher.project(X[start : start + size]) for start in range(100, 200, size)]
        np.testing.assert_array_equal(np.vstack(parts) > 0, whole[100:] > 0)
        if name in OURS:
            np.testing.assert_array_equal(np.vstack(parts), whole[100:])


def formats(X, folder):
    np.save(folder / "X.npy", X.astype(np.float32))
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    return {
        "list": X.tolist(),
        "strided": np.repeat(X, 2, axis=1)[:, ::2],
        "fortran": np.asfortranarray(X),
        "mapped": np.load(folder / "X.npy", mmap_mode="r"),
        **{kind: X.astype(kind) for kind in ("u1", "i8", "f2", ">f8")},
        "csr": wide,
        "coo": sparse.coo_matrix(X.astype(np.int16)),
    }


@every
def test_input_formats_do_not_matter(name, tmp_path):
    X, y = blobs(160)
    hasher = make(name).fit(X)
    codes = hasher.transform(X)
    expected = metrics.precision_at_k(codes, codes, y, y, k=10)
    for kind, rows in formats(X, tmp_path).items():
        assert differing_bits(hasher.transform(rows), codes) < 0.002, kind
        refitted = make(name).fit(rows).transform(X)
        assert metrics.precision_at_k(refitted, refitted, y, y, k=10) > expected - 0.05, kind


@every
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_inputs_are_neither_changed_nor_relied_on_later(name, container):
    X, y = blobs()
    rows, graph = container(X.astype(np.float32)), links_within(y)
    before = pickle.dumps((rows, graph, y))
    hasher = make(name).fit(rows, y).fit(rows, graph=graph)
    codes = hasher.transform(rows)
    assert pickle.dumps((rows, graph, y)) == before
    rows *= 0
    np.testing.assert_array_equal(hasher.transform(container(X.astype(np.float32))), codes)


@ours
@pytest.mark.parametrize("linked", [False, True])
def test_units_offsets_and_order_do_not_matter(name, linked):
    X, y = blobs(500, spread=7)
    graph = links_within(y[100:]) if linked else sparse.csr_array((400, 400))

    def score(*data):  # One seed's varies by 0.01.
        return np.mean([precision(make(name, 32, random_state=seed), *data) for seed in range(4)])

    expected = pytest.approx(score(X, y, graph), abs=0.02)
    for factor in (1e-100, 1e100):
        assert score(X * factor, y, graph * factor) == expected
    assert score((X * 1e-25).astype(np.float32), y, graph) == expected
    assert score(X + 1e9, y, graph) == expected
    order = np.argsort(y[100:])
    rows = np.r_[:100, 100 + order]
    assert score(X[rows], y[rows], graph[order][:, order]) == expected


@ours
@pytest.mark.parametrize("n_features", [2, 16])
def test_few_features_are_no_handicap(name, n_features):
    X, y = blobs(600, n_features, spread=n_features**0.7)
    assert precision(make(name, 32), X, y) > precision(make("ITQ", 32), X, y) - 0.04


@every
def test_features_that_are_never_negative_give_balanced_bits(name):
    X = np.random.default_rng(0).random((200, 24)) < 0.4
    bits = hamming.unpack(make(name).fit_transform(X), 8)
    assert 0.3 < bits.mean() < 0.7
    assert len(np.unique(bits, axis=0)) > 10


@every
def test_bad_input_is_refused_and_leaves_the_hasher_as_it_was(name):
    X, _ = blobs()
    with pytest.raises(NotFittedError):
        make(name).transform(X)
    hasher = make(name).fit(X)
    state = pickle.dumps(hasher)
    spoiled = X.copy()
    spoiled[7, 3] = np.nan
    malformed = sparse.csr_array(X)
    malformed.indices[5] = 99
    for rows, message in [
        (spoiled, "NaN"),
        (sparse.csr_array(spoiled), "NaN"),
        (np.ma.masked_invalid(spoiled), "masked"),
        (malformed, "malformed"),
        (X[0], "2D"),
    ]:
        for call in (hasher.fit, hasher.transform, hasher.project):
            with pytest.raises(ValueError, match=message):
                call(rows)
    with pytest.raises(ValueError, match="1 sample"):
        hasher.fit(X[:1, :5])
    with pytest.raises(ValueError, match="5 features"):
        hasher.transform(X[:, :5])
    assert pickle.dumps(hasher) == state


@every
@pytest.mark.parametrize(
    "parameter", [{"n_bits": 0}, {"n_bits": 2.5}, {"n_threads": 0}, {"random_state": "a"}]
)
def test_bad_parameters_are_named(name, parameter):
    with pytest.raises((TypeError, ValueError), match=next(iter(parameter))):
        make(name, **parameter).fit(blobs()[0])


@structured
def test_labels_are_not_trained_on_beside_a_graph(name):
    X, y = blobs()
    graph = links_within(y)
    codes = make(name).fit_transform(X, graph=graph)
    np.testing.assert_array_equal(make(name).fit_transform(X, y[::-1], graph=graph), codes)


def degenerate(kind):
    """Rows in four classes that any sound codes keep mostly apart, with one oddity."""
    X, y = blobs(spread=1)
    if kind == "constant columns":
        return np.hstack([X, np.full((len(X), 5), 7.0)]), y
    if kind == "many duplicates":
        return np.repeat(X[:20], 12, axis=0), np.repeat(y[:20], 12)
    if kind == "empty sparse rows":
        return sparse.csr_array((X - 128) * (y > 0)[:, None]), y
    if kind == "far-apart clusters":
        return X + 1e6 * np.eye(16)[y], y
    X[0] = {"an outlier": 1e7, "a huge outlier": 1e30}[kind]
    return X, y


@every
@pytest.mark.parametrize(
    "kind",
    [
        "constant columns",
        "many duplicates",
        "empty sparse rows",
        "far-apart clusters",
        "an outlier",
        "a huge outlier",
    ],
)
def test_degenerate_data_gives_sound_codes_or_a_clear_error(name, kind):
    X, y = degenerate(kind)
    structures = [{}, {"y": y}, {"graph": links_within(y)}] if name in STRUCTURED else [{}]
    for structure in structures:
        try:
            codes = make(name).fit_transform(X, **structure)
        except ValueError as error:
            assert name in CAPPED
            assert "n_bits" in str(error)
        else:
            assert metrics.precision_at_k(codes, codes, y, y, k=10) > 0.6


@every
@pytest.mark.parametrize("X", [np.full((30, 4), 0.1), sparse.csr_array((30, 4))])
def test_equal_rows_give_equal_codes_or_a_clear_error(name, X):
    try:
        codes = make(name, 2).fit_transform(X)
    except ValueError as error:
        assert "equal" in str(error) or "n_bits" in str(error)
    else:
        assert len(np.unique(codes, axis=0)) == 1


@every
@pytest.mark.parametrize("shape", [(2, 1), (2, 50), (3, 2), (5, 1)])
def test_more_bits_than_rows_or_features(name, shape):
    X = np.random.default_rng(0).standard_normal(shape)
    try:
        codes = make(name, 16).fit_transform(X)
    except ValueError as error:
        assert name in CAPPED
        assert "n_bits" in str(error)
    else:
        assert len(np.unique(codes, axis=0)) > 1


@structured
@pytest.mark.parametrize(
    "structure",
    [
        {"graph": sparse.csr_array((120, 120))},
        {"graph": sparse.eye_array(120)},
        {"graph": sparse.coo_array(([1], ([3], [4])), shape=(120, 120))},
        {"graph": np.ones((120, 120))},
        {"y": np.full(120, -1)},
        {"y": np.zeros(120)},
        {"y": np.arange(120)},
        {"y": np.r_[0, np.full(119, -1)]},
    ],
    ids=["no edges", "loops", "one edge", "complete", "no labels", "one class", "ids", "one label"],
)
def test_structure_that_says_nothing_leaves_the_features_to_decide(name, structure):
    X, y = blobs(spread=1)
    codes = make(name).fit_transform(X, **structure)
    assert metrics.precision_at_k(codes, codes, y, y, k=10) > 0.6


@every
def test_flags_refuse_what_only_looks_like_one(name):
    flags = [key for key, value in make(name).get_params().items() if isinstance(value, bool)]
    assert "verbose" in flags
    for flag in flags:
        with pytest.raises(TypeError, match=flag):
            make(name, **{flag: "no"}).fit(blobs()[0])


@every
def test_a_hasher_declares_what_it_can_do(name):
    hasher = make(name).fit(blobs()[0])
    assert type(hasher).has_training_codes is hasattr(hasher, "codes_")
    assert type(hasher).takes_links is ("links" in inspect.signature(hasher.project).parameters)


@pytest.mark.parametrize("name", [*OURS, "ITQ"])
def test_a_fit_ignores_threads(name):
    X, y = make_blobs(5000, 500, centers=30, cluster_std=9, random_state=0)
    with threadpool_limits(4):
        one, three = (make(name, 48, n_threads=n).fit(X, y).project(X[:200]) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
