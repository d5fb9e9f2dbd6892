"""Files from earlier releases still give the answers that they gave then."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import bitfold
from bitfold.storage import read_metadata
from tests.storage.answers import K, answers, assert_same_answers, is_fitted, parameters
from tests.storage.own_hashers import TRUSTED
from tests.storage.record import FIXTURES, read_record
from tests.storage.samples import BUILDS, COLUMNS, SAMPLES, X

every_file = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.bitfold")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def check(obj, record):
    expected = {name[7:]: value for name, value in record.items() if name.startswith("answer ")}
    found = answers(obj, record["queries"])
    if getattr(obj, "rerank", None) == "dot" and "shortlist 0" in expected:
        # A number of candidates no longer limits a search by the dot product, which can only gain.
        then = expected["shortlist 0"]
        assert (found["shortlist 0"] <= then + 1e-5 * np.abs(then).max()).all()
        found |= {name: expected[name] for name in ("shortlist 0", "shortlist 1")}
    assert_same_answers(found, expected)
    then, now = json.loads(str(record["parameters"])), parameters(obj)
    kept = then.keys() & now.keys()
    assert {name: now[name] for name in kept} == {name: then[name] for name in kept}
    if "nearest" in record:
        found = obj.search(record["recall queries"], K).ids.astype(str)
        assert (record["nearest"][:, :, None] == found[:, None]).any(axis=2).mean() >= 0.95


def test_each_sample_has_a_file_of_some_version():
    assert {path.stem for path in FIXTURES.glob("*/*.bitfold")} == {*SAMPLES, *BUILDS}


@every_file
def test_a_file_answers_as_it_did_and_so_does_its_next_save(path, tmp_path):
    record = read_record(path)
    assert read_metadata(path) == json.loads(str(record["metadata"]))
    check(bitfold.load(path, trusted=TRUSTED), record)
    mapped = bitfold.load(path, mmap=True, verify=True, trusted=TRUSTED)
    check(mapped, record)
    bitfold.save(mapped, tmp_path / "again")
    check(bitfold.load(tmp_path / "again", trusted=TRUSTED), record)


@every_file
def test_what_a_file_holds_can_be_fitted_afresh(path):
    obj = bitfold.load(path, trusted=TRUSTED)
    if not isinstance(obj, bitfold.HammingIndex):
        assert is_fitted(obj.fit(X))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/built.bitfold")))
def test_the_command_line_still_matches_columns_by_name(path, tmp_path):
    record = read_record(path)
    with open(tmp_path / "reversed.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS[::-1], *record["queries"][:, ::-1].tolist()])
    command = [sys.executable, "-m", "bitfold", "encode", path, "reversed.csv", "-o", "codes.npy"]
    subprocess.run(command, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "codes.npy"), record["answer codes"])
