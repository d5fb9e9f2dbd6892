import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bitfold

X = np.random.default_rng(0).standard_normal((6, 4))


class Recorder(bitfold.Hasher):
    """Keeps what it is given, and hashes on the first features."""

    uses_structure = True

    def learn(self, X, y, graph, rng):
        self.given_ = X, y, graph

    def project_rows(self, rows):
        return rows @ np.eye(rows.shape[1], self.n_bits)


def test_a_subclass_needs_only_two_methods():
    hasher = Recorder(3).fit([[1, 2, 3], [4, 5, 6]])
    assert hasher.given_[0].dtype == np.float64
    assert hasher.transform([[1, -1, 1]]).tolist() == [[0b10100000]]


def test_a_subclass_has_training_codes_once_it_sets_them():
    hasher = Recorder(3).fit(X)
    assert not hasher.has_training_codes
    hasher.codes_ = hasher.transform(X)
    assert hasher.has_training_codes


def test_a_subclass_that_projects_wrongly_is_told_so():
    hasher = Recorder(3).fit(X)
    hasher.project_rows = lambda rows: rows
    with pytest.raises(ValueError, match=r"project_rows must return shape \(6, 3\)"):
        hasher.transform(X)
    hasher.project_rows = lambda rows: np.full((6, 3), np.nan)
    with pytest.raises(ValueError, match="projection of X contains NaN"):
        hasher.transform(X)


def test_an_interrupted_fit_is_undone():
    def interrupt(*arguments):
        hasher.half_done_ = True
        raise KeyboardInterrupt

    hasher = Recorder(3).fit(X)
    hasher.learn = interrupt
    before = dict(vars(hasher))
    with pytest.raises(KeyboardInterrupt):
        hasher.fit(X[:, :2])
    assert vars(hasher).keys() == before.keys()
    assert hasher.n_features_in_ == 4


@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
def test_links_count_both_ways_and_repeats_add_up(unit):
    weights = np.array([1, 1, 1, 9, 1, 0]) * unit
    graph = sparse.coo_array((weights, ([0, 0, 1, 2, 3, 4], [1, 1, 0, 2, 5, 5])), shape=(6, 6))
    expected = np.zeros((6, 6))
    expected[0, 1], expected[3, 5] = 1.5, 0.5
    _, y, links = Recorder().fit(X, np.arange(6), graph).given_
    assert y is None
    np.testing.assert_allclose(links.toarray(), expected + expected.T, rtol=1e-6)


@pytest.mark.parametrize(
    "y",
    [
        [3, 7, -1, 3, 7, 7],
        np.array([[3.0], [7], [-1], [3], [7], [7]]),
        ["a", "b", -1, "a", "b", "b"],
        np.array(["a", "b", -1, "a", "b", "b"], dtype=object),
        np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]], bool),
        sparse.csc_matrix([[1, 0], [0, 1], [0, 0], [1, 0], [0, 1], [0, 1]]),
    ],
)
def test_labels_arrive_as_one_matrix(y):
    labels = Recorder().fit(X, y).given_[1]
    assert labels.toarray().T.tolist() == [[1, 0, 0, 1, 0, 0], [0, 1, 0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ({"y": [0, 1]}, "6 are needed"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": [0, 1, np.nan, 0, 1, 0]}, "y contains NaN"),
        ({"y": [0, 1, None, 0, 1, 0]}, "y contains NaN or None"),
        ({"y": np.array([0, 1, "a", 0, 1, 0], object)}, "classes of one type"),
        ({"y": np.full((6, 2), 2)}, "only 0 and 1"),
        ({"graph": np.ones((6, 5))}, "graph must have shape"),
        ({"graph": np.ones((6, 9))}, "FoldGraph"),
        ({"graph": -np.ones((6, 6))}, "negative"),
    ],
)
def test_bad_structure_is_refused(structure, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Recorder().fit(X, **structure)


def test_a_pipeline_passes_the_graph_on():
    pipeline = make_pipeline(StandardScaler(), Recorder(4))
    assert pipeline.fit_transform(X, recorder__graph=np.ones((6, 6))).shape == (6, 1)
    assert pipeline[-1].given_[2].nnz == 30


def test_a_data_frame_must_keep_its_columns():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcd"))
    hasher = bitfold.ITQ(4).fit(frame)
    with pytest.raises(ValueError, match="feature names"):
        hasher.transform(frame[list("badc")])


def test_a_changed_length_takes_effect_at_the_next_fit():
    hasher = bitfold.ITQ(4).fit(X).set_params(n_bits=20)
    assert hasher.project(X).shape == (6, 4)
    assert hasher.fit(X).project(X).shape == (6, 20)


@pytest.mark.parametrize("hasher", [Recorder(8), bitfold.ITQ(8)])
@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_encoding_a_mapped_file_takes_bounded_memory(hasher, dtype, tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", dtype, (200_000, 64))
    rows[::1000] = np.random.default_rng(0).integers(0, 255, (200, 64))
    hasher.fit(rows[::1000])
    tracemalloc.start()
    codes = hasher.transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.size * 4 / 2.5
    np.testing.assert_array_equal(codes[::1000], hasher.transform(rows[::1000]))


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_shown_only_when_asked_for(verbose, capsys):
    bitfold.ITQ(4, verbose=verbose).fit_transform(np.tile(X, (200, 1)))
    output = capsys.readouterr()
    assert output.out == ""
    assert ("Rotation" in output.err and "Encoding" in output.err) if verbose else not output.err
