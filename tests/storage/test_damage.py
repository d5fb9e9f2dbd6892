"""Damaged files are refused, and forged ones, whose checksums are right, crash nothing."""

import contextlib
import copy
import json
import os
import pickle
import warnings
import zipfile
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import bitfold
from bitfold.storage import _archive
from tests.storage.record import FIXTURES
from tests.storage.samples import CODES, X
from tests.storage.samples import SMALL_SAMPLES as SAMPLES

FUZZ_ROUNDS = int(os.environ.get("BITFOLD_FUZZ_ROUNDS", 40))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved"


def unpacked(obj, path):
    bitfold.save(obj, path)
    return contents(path)


def contents(path):
    with np.load(path) as members:
        arrays = {f"{name}.npy": members[name] for name in members if name != "manifest.json"}
        return json.loads(members["manifest.json"]), arrays


def forge(path, manifest, arrays):
    path.unlink()
    with open(path, "w+b") as file:
        _archive.write(file, manifest, arrays)


@pytest.mark.parametrize("mmap", [False, True])
def test_every_altered_byte_and_every_cut_is_noticed(path, mmap):
    bitfold.save(SAMPLES["hamming"](), path)
    whole = path.read_bytes()
    flipped = (
        whole[:i] + bytes([byte ^ 1 << i % 8]) + whole[i + 1 :] for i, byte in enumerate(whole)
    )
    cut = (whole[:i] for i in range(len(whole) - 1, -1, -17))
    for data in (*flipped, *cut, whole + b"\0", b"\0" * 64 + whole):
        path.unlink()
        path.write_bytes(data)
        with pytest.raises(ValueError, match="cannot load"):
            bitfold.load(path, mmap, verify=True)


def test_a_map_checks_the_structure_and_the_rest_on_request(path):
    index = SAMPLES["hamming"]()
    bitfold.save(index, path)
    whole = path.read_bytes()
    for shape in (b"(61, 2)", b"(30, 4)"):
        path.write_bytes(whole.replace(b"(60, 2)", shape))
        with pytest.raises(ValueError, match="damaged"):
            bitfold.load(path, mmap=True)
    path.write_bytes(whole.replace(index.codes.tobytes(), bytes(120)))
    assert not bitfold.load(path, mmap=True).codes.any()
    for options in ({}, {"mmap": True, "verify": True}):
        with pytest.raises(ValueError, match=r"codes\.npy fails its checksum"):
            bitfold.load(path, **options)


def test_newer_and_foreign_files(path):
    manifest, arrays = unpacked(SAMPLES["hamming"](), path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest | {"version": 3}))
    with pytest.raises(ValueError, match=r"version 3 .* newer bitfold"):
        bitfold.load(path)
    with open(path, "wb") as file:
        np.savez(file, **arrays)
    with pytest.raises(ValueError, match="not written by bitfold"):
        bitfold.load(path)
    path.write_bytes(pickle.dumps(arrays))
    with pytest.raises(ValueError, match="not a bitfold file"):
        bitfold.load(path)


@pytest.mark.parametrize(
    "node",
    [
        {"type": "estimator", "class": "os.getcwd", "parameters": {}, "learned": {}},
        {"type": "estimator", "class": "load", "parameters": {"path": "x"}, "learned": {}},
        {"type": "estimator", "class": "lsh", "parameters": {}, "learned": {"transform": 1}},
        {"type": "estimator", "class": "lsh", "parameters": {}, "learned": {"__class__": 1}},
        {"type": "stage", "class": "cached_property", "fields": {}},
        {"type": "stage", "class": "lsh", "fields": {}},
        {"type": "index", "class": "save", "state": {}},
        {"type": "list", "items": []},
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_only_known_classes_are_created(path, node, version):
    path.touch()
    forge(path, {"version": version, "object": node}, {})
    with pytest.raises(ValueError, match="cannot load"):
        bitfold.load(path)


@pytest.mark.parametrize(
    ("name", "value"), [("columns", -1), ("columns", 10), ("offsets", -5), ("offsets", 2**62)]
)
def test_sparse_rows_are_checked_as_they_are_read(path, name, value):
    manifest, arrays = unpacked(SAMPLES["vector-sparse"](), path)
    arrays[f"vectors/{name}.npy"][1] = value
    forge(path, manifest, arrays)
    index = bitfold.load(path, mmap=True)
    for call in (lambda: index.search(np.ones((1, 10)), 60), lambda: index.get(index.ids)):
        with pytest.raises(ValueError, match=r"damaged|malformed"):
            call()


@pytest.mark.parametrize("name", ["vector", "vector-dense"])
def test_a_hasher_with_another_width_than_the_codes(path, name):
    manifest, arrays = unpacked(SAMPLES[name](), path)
    arrays["hasher/map/weights.npy"] = np.ones((10, 300), np.float32)
    forge(path, manifest, arrays)
    with pytest.raises(ValueError, match="does not fit"):
        bitfold.load(path).search(X, 3, n_candidates=5)


def altered_array(array, rng):
    array = array.copy()
    match rng.integers(5) if array.size and array.ndim else 0:
        case 0:
            return array.astype(rng.choice(["u1", "i4", "i8", "f4", "f8", "?"]))
        case 1:
            axis = rng.integers(array.ndim)
            length = rng.choice([0, 1, array.shape[axis] - 1, 3 * array.shape[axis]])
            return array.take(np.arange(length), axis, mode="wrap")
        case 2:
            return (array.T, array.ravel(), array[..., None])[rng.integers(3)]
        case 3:
            extreme = rng.choice([-1, 0, 2**31 - 1, 2**62, np.nan, np.inf])
            array[rng.random(array.shape) < rng.choice([0.1, 1])] = np.array(extreme).astype(
                array.dtype
            )
            return array
    return np.frombuffer(rng.bytes(array.nbytes), array.dtype).reshape(array.shape)


def leaves(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(child, dict | list):
            yield from leaves(child)
        elif key not in ("type", "file"):
            yield node, key


def query(obj):
    if isinstance(obj, bitfold.HammingIndex | bitfold.VectorIndex):
        return obj.search((CODES if isinstance(obj, bitfold.HammingIndex) else X)[:8], 3)
    return obj.transform(X[:8])


def uses(obj):
    yield lambda: query(obj)
    if isinstance(obj, bitfold.HammingIndex | bitfold.VectorIndex):
        yield lambda: obj.neighbors(obj.ids[:5], 70)
        yield lambda: (obj.pairs(2), obj.groups(2))
        yield lambda: obj.merge(obj, replace=True)
        yield lambda: obj.remove(obj.ids[3:])
        yield lambda: query(copy.copy(obj))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("is_old", [False, True])
def test_forged_files_raise_errors_at_worst(name, is_old, path):
    path.touch()
    old = FIXTURES / "v1" / f"{name}.bitfold"
    original = contents(old) if is_old else unpacked(SAMPLES[name](), path)
    rng, n_loaded = np.random.default_rng(0), 0
    for _ in range(FUZZ_ROUNDS):
        manifest, arrays = copy.deepcopy(original)
        with warnings.catch_warnings(action="ignore"):
            if rng.random() < 0.7:
                chosen = rng.choice(list(arrays))
                arrays[chosen] = altered_array(arrays[chosen], rng)
            else:
                places = list(leaves(manifest["object"]))
                node, key = places[rng.integers(len(places))]
                node[key] = (None, -1, 0, 1, 9, 1000, 2**31, 2**70, 1e300, "x")[rng.integers(10)]
            forge(path, manifest, arrays)
            try:
                obj = bitfold.load(path, mmap=rng.random() < 0.5)
            except ValueError:
                continue
            n_loaded += 1
            for use in uses(obj):
                with contextlib.suppress(Exception):
                    use()
    assert n_loaded > 0


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_forged_parts_raise_errors_at_worst(form, path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(8200, 20)).astype(np.float32)
    rows[:400] = 30 + rows[:400] / 100  # These make cells with origins of their own.
    rows = form(rows * (rng.random(rows.shape) < 0.2) if form is sparse.csr_array else rows)
    manifest, original = unpacked(bitfold.VectorIndex().fit(rows), path)
    names = [name for name in original if name.startswith("parts/")]
    assert all(original[name].size for name in names) and len(names) >= 5
    for name in names * (FUZZ_ROUNDS // 10):
        with warnings.catch_warnings(action="ignore"):
            forge(path, manifest, original | {name: altered_array(original[name], rng)})
            try:
                index = bitfold.load(path, mmap=True)
            except ValueError:
                continue
            for use in (
                partial(index.search, rows[398:402], 5),
                partial(index.remove, np.arange(0, 8200, 10)),
                partial(index.neighbors, [1, 999], 5, np.arange(3000)),
                partial(index.search_radius, rows[398:402], radius=1),
                partial(pickle.dumps, index),
            ):
                with contextlib.suppress(Exception):
                    use()
