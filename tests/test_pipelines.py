"""Hashers among scikit-learn's other steps."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bitfold
from bitfold import HSD, ITQ, HashFeatures, PropagationHash, hamming

pandas = pytest.importorskip("pandas")

X, Y = (part[:600] for part in load_digits(return_X_y=True))
FRAME = pandas.DataFrame(X, index=np.arange(600) + 7).add_prefix("pixel ")
LINKS = bitfold.graph.knn_graph(X, 2)


@pytest.mark.parametrize("output", ["bits", "projections"])
def test_hash_features_is_a_scikit_learn_estimator(output):
    check_estimator(HashFeatures(bitfold.LSH(4, random_state=0), output), on_skip=None)


def test_the_columns_are_the_hashers_bits_or_projections():
    hasher = HSD(13, random_state=0)
    bits, projections = (
        HashFeatures(hasher, output).fit_transform(X, graph=LINKS)
        for output in ("bits", "projections")
    )
    assert not hasattr(hasher, "n_bits_")
    assert_array_equal(bits, hamming.unpack(hasher.fit_transform(X, graph=LINKS), 13))
    assert_array_equal(projections, hasher.project(X))


def test_a_classifier_learns_from_the_bits_what_it_cannot_from_the_bytes():
    hasher, (X, Y) = ITQ(64, random_state=0), load_digits(return_X_y=True)
    from_bits, from_bytes = (
        make_pipeline(step, RidgeClassifier()).fit(X[::2], Y[::2]).score(X[1::2], Y[1::2])
        for step in (HashFeatures(hasher), hasher)
    )
    assert from_bits > 0.9 > 0.7 > from_bytes


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (HashFeatures(ITQ(2, random_state=0)), ["itq_bit0", "itq_bit1"]),
        (HashFeatures(HSD(1, random_state=0), "projections"), ["hsd_projection0"]),
        (ITQ(9, random_state=0), ["itq_byte0", "itq_byte1"]),
        (PropagationHash(8, random_state=0), ["propagationhash_byte0"]),
    ],
)
def test_a_pipeline_names_its_columns_and_gives_frames(step, names):
    pipeline = make_pipeline(StandardScaler(), clone(step))
    plain = pipeline.fit_transform(FRAME, Y)
    assert type(plain) is np.ndarray and pipeline.get_feature_names_out().tolist() == names
    pipeline = clone(pipeline.set_output(transform="pandas"))
    for frame in (pipeline.fit_transform(FRAME, Y), pipeline.transform(FRAME)):
        assert list(frame) == names and frame.index.equals(FRAME.index)
        assert_array_equal(frame.to_numpy(), plain, strict=True)
    assert pipeline.get_feature_names_out().tolist() == names
    with pytest.raises(ValueError, match="input_features"):
        pipeline[-1].get_feature_names_out(["other"])


@pytest.mark.parametrize("kind", [ITQ, PropagationHash])
def test_codes_stay_an_array_unless_that_hasher_is_told(kind):
    told = kind(8, random_state=0).set_output(transform="pandas")
    with sklearn.config_context(transform_output="pandas"):
        codes = kind(8, random_state=0).fit_transform(X, Y)
    assert type(codes) is np.ndarray
    assert_array_equal(bitfold.VectorIndex(told.fit(X, Y)).encode(X), codes, strict=True)


@pytest.mark.parametrize("wrap", [lambda hasher: hasher, HashFeatures])
def test_a_routed_graph_reaches_the_hasher_unasked(wrap):
    step = wrap(HSD(8, random_state=0))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(clone(step), "passthrough").fit_transform(X, graph=LINKS)
    assert_array_equal(routed, step.fit_transform(X, graph=LINKS))


def test_a_subclass_whose_fit_takes_no_graph_is_routed_to():
    class Plain(ITQ):
        def fit(self, X, y=None):
            return super().fit(X)

    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(StandardScaler(), Plain(8)).fit(X).transform(X).shape == (600, 1)


def test_hash_features_are_saved(tmp_path):
    features = HashFeatures(ITQ(5), "projections").fit(FRAME)
    bitfold.save(features, tmp_path / "saved")
    twin = bitfold.load(tmp_path / "saved")
    assert_array_equal(twin.transform(FRAME), features.transform(FRAME))
    assert twin.feature_names_in_.tolist() == list(FRAME)
