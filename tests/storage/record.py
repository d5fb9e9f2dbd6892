"""Write the files of the present format version, for every later release to read.

`python -m tests.storage.record` saves each sample that has no file in tests/storage/fixtures/vN/,
and puts what it answers in that folder's answers.zip. Nothing is ever written twice.
"""

import io
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import bitfold
from bitfold.storage import read_metadata
from tests.storage.answers import answers, assert_same_answers, brute_force, is_fitted, parameters
from tests.storage.own_hashers import TRUSTED
from tests.storage.samples import BUILDS, COLUMNS, GRAPH, NAMES, SAMPLES, X

FIXTURES = Path(__file__).with_name("fixtures")
# A hundred times what rounding differs by between CPUs.
_JITTER = 1e-5


def read_record(path):
    """What `_record` returned for a saved file."""
    with zipfile.ZipFile(path.with_name("answers.zip")) as archive:
        return dict(np.load(io.BytesIO(archive.read(f"{path.stem}.npz"))))


def _present_version():
    with tempfile.TemporaryDirectory() as folder:
        bitfold.save(bitfold.HammingIndex(8), path := Path(folder, "probe"))
        return json.loads(zipfile.Path(path, "manifest.json").read_text())["version"]


def _build(options, path):
    items = [["id", *COLUMNS], *([name, *map(str, x)] for name, x in zip(NAMES, X, strict=True))]
    links = [["source", "target"], *([NAMES[i] for i in pair] for pair in np.c_[GRAPH.nonzero()])]
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("items.csv", items), ("links.csv", links)):
            Path(folder, name).write_text("".join(",".join(row) + "\n" for row in rows), "utf-8")
        command = [sys.executable, "-m", "bitfold", "build", "items.csv", *options, "-o", path]
        subprocess.run(command, cwd=folder, check=True)


def _queries(obj, count, rng):
    """Rows like the object's own."""
    if isinstance(obj, bitfold.VectorIndex) and is_fitted(obj) and (obj.hasher or len(obj)):
        Q = rng.uniform(-1, 1, (count, obj.n_features))
        if len(obj) and obj.rerank not in (None, "projection") and obj.get(obj.ids).min() > 0:
            Q = 127 * Q + 128
    else:
        Q = rng.uniform(-1, 1, (count, getattr(obj, "n_features_in_", X.shape[1])))
    return Q.astype(np.float32)


def _steady_queries(obj, rng):
    """Queries so far from every tie and every bit's threshold that no CPU answers otherwise."""
    for _ in range(50):
        Q = _queries(obj, 8, rng)
        expected = answers(obj, Q)
        try:
            for noise in rng.normal(0, _JITTER, (4, *Q.shape)).astype(np.float32):
                assert_same_answers(answers(obj, Q + Q * noise), expected)
                assert_same_answers(answers(obj, Q - Q * noise), expected)
        except AssertionError as error:
            cause = error
        else:
            return Q
    raise cause


def _record(path):
    obj, rng = bitfold.load(path, trusted=TRUSTED), np.random.default_rng(0)
    Q = _steady_queries(obj, rng)
    record = {f"answer {name}": value for name, value in answers(obj, Q).items()}
    record |= {"queries": Q, "metadata": json.dumps(read_metadata(path))}
    record["parameters"] = json.dumps(parameters(obj))
    if getattr(obj, "rerank", None) and len(obj):
        record["recall queries"] = many = _queries(obj, 200 if len(obj) > 1000 else 40, rng)
        record["nearest"] = brute_force(obj, many).astype(str)
    return record


def _save_shards(folder):
    import dask.array
    import distributed

    import bitfold.dask

    with distributed.Client(processes=False, dashboard_address="127.0.0.1:0") as client:
        rows = dask.array.from_array(X, (25, -1))
        bitfold.dask.ShardedIndex(rows, rerank="cosine", client=client).save(folder)


def main():
    folder = FIXTURES / f"v{_present_version()}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "shards").exists():
        _save_shards(folder / "shards")
    with zipfile.ZipFile(folder / "answers.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        for name in [*SAMPLES, *BUILDS]:
            path = folder / f"{name}.bitfold"
            if not path.exists() and name in BUILDS:
                _build(BUILDS[name], path)
            elif not path.exists():
                bitfold.save(SAMPLES[name](), path, metadata={"sample": name, "nöte": "a\nb"})
            if f"{name}.npz" not in archive.namelist():
                np.savez(packed := io.BytesIO(), **_record(path))
                archive.writestr(f"{name}.npz", packed.getvalue())


if __name__ == "__main__":
    main()
