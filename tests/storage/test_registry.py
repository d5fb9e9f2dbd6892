"""The registry lists all that our classes save, and files depend on its names alone."""

import dataclasses
import inspect
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import bitfold
from bitfold.storage import _registry
from bitfold.storage._objects import take_apart
from bitfold.storage._registry import BY_NAME, SAVED_TYPES, saved_type_of
from bitfold.storage._tree import Saved, transformed
from tests.storage.answers import answers, assert_same_answers
from tests.storage.own_hashers import TRUSTED
from tests.storage.record import FIXTURES, read_record
from tests.storage.samples import SAMPLES, X, fitted_hasher


def test_names_and_classes_are_listed_once():
    assert len(BY_NAME) == len({saved.load_class() for saved in SAVED_TYPES}) == len(SAVED_TYPES)
    assert all(name.isidentifier() for name in BY_NAME)


def test_every_public_class_has_an_entry_of_its_own():
    public = [getattr(bitfold, name) for name in bitfold.__all__]
    for kind in filter(inspect.isclass, public):
        assert saved_type_of(kind).load_class() is kind


@pytest.mark.parametrize("saved", SAVED_TYPES, ids=lambda saved: saved.name)
def test_an_entry_lists_what_its_class_takes(saved):
    kind = saved.load_class()
    if saved.form != "index":
        listed = saved.fields if saved.form == "stage" else saved.parameters
        assert sorted(listed.values()) == sorted(inspect.signature(kind).parameters)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_fresh_sample_saves_listed_names_only_and_comes_back(name, tmp_path):
    def check(node):
        if node.form == "estimator" and node.subclass is None:
            assert node.fields.keys() <= BY_NAME[node.name].fields.keys()

    obj = SAMPLES[name]()
    transformed(take_apart(obj), check)
    bitfold.save(obj, tmp_path / "saved")
    Q = read_record(next(FIXTURES.glob(f"*/{name}.bitfold")))["queries"]
    twin = bitfold.load(tmp_path / "saved", trusted=TRUSTED)
    assert_same_answers(answers(twin, Q), answers(obj, Q))


@dataclasses.dataclass
class Moved:
    middle: np.ndarray
    weights: np.ndarray
    scale: float
    columns: None


def test_renaming_a_class_and_its_fields_leaves_the_file_as_it_is(tmp_path, monkeypatch):
    bitfold.save(fitted_hasher("LSH"), tmp_path / "before")
    renamed = [
        _registry._stage("linear_map", "Moved", "mean=middle weights scale columns"),
        _registry._hasher("lsh", "LSH", learned="map=planes_"),
    ]
    monkeypatch.setattr(bitfold.hashers, "Moved", Moved, raising=False)
    monkeypatch.setattr(_registry, "SAVED_TYPES", renamed)
    for saved in renamed:
        monkeypatch.setitem(BY_NAME, saved.name, saved)
    hasher = bitfold.load(tmp_path / "before")
    assert isinstance(hasher.planes_, Moved) and hasher.planes_.middle.shape == (X.shape[1],)
    bitfold.save(hasher, tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_a_file_names_no_class_or_module(tmp_path):
    bitfold.save(SAMPLES["vector"](), tmp_path / "saved")
    index = json.loads(zipfile.Path(tmp_path / "saved", "manifest.json").read_text())["object"]
    hasher = index["state"]["hasher"]
    names = index["class"], hasher["class"], hasher["learned"]["map"]["class"]
    assert names == ("vector_index", "itq", "linear_map")


def test_a_parameter_and_a_field_of_one_name_keep_their_own_arrays(tmp_path):
    hasher = bitfold.LSH(np.int64(8)).fit(X)
    hasher.n_bits, hasher.n_bits_ = np.int64(16), np.int64(8)
    bitfold.save(hasher, tmp_path / "saved")
    twin = bitfold.load(tmp_path / "saved")
    assert (twin.n_bits, twin.n_bits_) == (16, 8)


def test_a_dropped_parameter_stays_for_a_subclass_that_takes_it():
    given = {"note": "a", "gone": 1}
    ours, theirs = (Saved("estimator", "itq", {}, dict(given), kind) for kind in (None, TRUSTED[2]))
    for saved in (ours, theirs):
        saved.drop_parameters("note", "gone")
    assert (ours.parameters, theirs.parameters) == ({}, {"note": "a"})


@pytest.mark.parametrize("name", ["own-ITQ", "own-index", "own-MedianHash"])
def test_an_old_file_with_a_users_class_needs_trust(name):
    with pytest.raises(ValueError, match="trusted="):
        bitfold.load(FIXTURES / "v1" / f"{name}.bitfold", trusted=[bitfold.ITQ, TRUSTED[1]])


def test_a_file_of_codes_needs_no_scikit_learn(tmp_path):
    program = (
        "import sys, bitfold; bitfold.save(bitfold.load(sys.argv[1]), sys.argv[2]); "
        "assert len(bitfold.load(sys.argv[2])) == 60 and 'sklearn' not in sys.modules"
    )
    paths = FIXTURES / "v1" / "hamming-strings.bitfold", tmp_path / "again"
    subprocess.run([sys.executable, "-c", program, *paths], check=True)
