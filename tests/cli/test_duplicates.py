"""What `duplicates` reports is what brute force does, and its defaults are safe."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import bitfold

pd = pytest.importorskip("pandas")


def topics(n_rows, spread, width=384):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, width))[np.arange(n_rows) % 20]
    X += spread * rng.normal(size=X.shape)
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)


def people(n_rows):
    rng = np.random.default_rng(0)
    return np.c_[
        rng.integers(18, 90, n_rows), rng.lognormal(10.5, 0.5, n_rows), rng.poisson(3, n_rows)
    ]


def found(rows):
    return [tuple(map(int, list(row.values())[:2])) for row in rows]


def build(run, X, options=""):
    np.save("x.npy", X)
    run(f"build x.npy -o index --force {options}")


def test_topics_are_not_duplicates(run):
    build(run, topics(2000, 0.65))
    assert run("duplicates index") == []
    assert "cosine similarity of 0.99 or more, by default" in run.err
    build(run, topics(2000, 0.37), "--bits 256")
    assert run("duplicates index --max-distance 16") == [] and "warning" not in run.err


def test_categories_are_not_duplicates(run):
    X = np.random.default_rng(0).normal(size=(60, 32))
    pd.DataFrame(X).assign(category=[*"abc"] * 20).to_csv("x.csv", index=False)
    run("build x.csv -o index")
    assert run("duplicates index") == []


def test_an_index_that_began_with_five_rows(run):
    X = np.random.default_rng(0).normal(size=(1005, 64))
    build(run, X[:5])
    np.save("more.npy", X[5:])
    run("add index more.npy")
    assert run("duplicates index") == run("duplicates index -d 16") == []


@pytest.mark.parametrize("n_rows", [1, 2])
def test_equal_rows(run, n_rows):
    build(run, [[0.5, 2, 3]] * n_rows)
    for threshold in ("", "--radius 0", "-d 0", "--min-similarity 1"):
        assert found(run(f"duplicates index {threshold}")) == [(0, 1)] * (n_rows - 1)


def test_one_pair_among_a_few_rows_is_no_reason_to_refuse(run):
    X = np.random.default_rng(0).normal(size=(6, 32))
    build(run, np.r_[X, X[2:3] + 0.01])
    assert found(run("duplicates index")) == [(2, 6)]


@pytest.mark.parametrize("n_rows", [20, 2000])
def test_an_unscaled_table_needs_a_radius(run, refuse, n_rows):
    X = people(n_rows)
    build(run, np.r_[X, X[3:4] + 0.01])
    assert "--radius" in refuse("duplicates index")
    assert found(run("duplicates index --radius 0.02")) == [(3, n_rows)]
    for threshold, remark in (("--min-similarity 0.99", "before you delete"), ("-d 3", "share a")):
        run(f"duplicates index --drop {threshold}")
        assert remark in run.err
    run("duplicates index --drop --radius 0.02")
    assert "before you delete" not in run.err


def test_a_chain_loses_only_its_middle(run):
    build(run, [[0.0, 1], [1, 1], [2, 1], [9, 9]])
    assert run("duplicates index --radius 1 --drop") == [
        {"id": "1", "original": "0", "distance": "1"}
    ]
    Path("repeats.csv").write_text(run.out)
    assert found(run("duplicates index --radius 1 --groups")) == [(0, 0), (0, 1), (0, 2)]
    run("remove index --ids repeats.csv")
    assert run("duplicates index --radius 1 --drop") == []
    Path("repeats.csv").write_text(run.out)
    run("remove index --ids repeats.csv")
    assert bitfold.load("index").ids.tolist() == [0, 2, 3]


POINTS = np.random.default_rng(1).normal(size=(300, 4))
BITS = np.random.default_rng(1).random((300, 16)) < 0.5


@pytest.mark.parametrize(
    ("X", "options", "threshold", "metric", "limit"),
    [
        (POINTS, "", "--min-similarity 0.98", "cosine", 0.02),
        (POINTS, "--rerank cosine", "--radius 0.5", "euclidean", 0.5),
        (BITS, "--codes", "--max-distance 2", "cityblock", 2),
        (BITS, "--codes --metric jaccard", "--min-similarity 0.79", "jaccard", 0.21),
    ],
)
def test_every_answer_equals_brute_force(run, X, options, threshold, metric, limit):
    build(run, X[:200], options)
    np.save("new.npy", X[200:])
    distances = cdist(X, X[:200], metric)
    near = distances <= limit
    threshold += " --recall 1"

    pairs = run(f"duplicates index {threshold}")
    assert sorted(found(pairs)) == [(i, j) for i, j in np.argwhere(near) if i < j] != []
    reported = [float(row["distance"]) for row in pairs]
    assert reported == pytest.approx([distances[pair] for pair in found(pairs)], abs=1e-5)
    around = run(f"search index --all {threshold}")
    both_ways = [(i, j) for i, j in np.argwhere(near[:200]) if i != j]
    assert sorted((int(row["query"]), int(row["id"])) for row in around) == both_ways

    kept, dropped = [], []
    for row in range(200):
        original = next((other for other in kept if near[row, other]), None)
        kept.append(row) if original is None else dropped.append((row, original))
    assert found(run(f"duplicates index --drop {threshold}")) == dropped

    repeats = list(map(tuple, np.argwhere(near[200:])))
    assert sorted(found(run(f"duplicates index new.npy {threshold}"))) == repeats
    hits = run(f"search index new.npy {threshold}")
    assert sorted((int(row["query"]), int(row["id"])) for row in hits) == repeats
    rows = np.flatnonzero(near[200:].any(axis=1))
    nearest = list(zip(rows, distances[200 + rows].argmin(axis=1), strict=True))
    assert found(run(f"duplicates index new.npy --drop {threshold}")) == nearest
    assert f"{len(nearest)} of 100 new items" in run.err


@pytest.mark.parametrize(
    ("options", "line", "message"),
    [
        ("", "--drop", "--drop needs a threshold"),
        ("", "--drop --groups", "not allowed with"),
        ("", "--radius 1 --min-similarity 0.9", "not allowed with"),
        ("", "--min-similarity 95", "from -1 to 1"),
        ("", "--radius nan", "from 0 up"),
        ("", "x.npy --groups", "no file of new ones"),
        ("--rerank none", "", "only learned codes"),
        ("--rerank projection", "", "only learned codes"),
        ("--rerank none", "--min-similarity 0.9", "--rerank cosine"),
        ("--method itq --rerank cosine", "-d 3 --drop", "--drop cannot go by them"),
    ],
)
def test_refusals(run, refuse, options, line, message):
    build(run, POINTS, options)
    assert message in refuse(f"duplicates index {line}")


def test_learned_codes_are_paired_only_under_a_warning(run):
    build(run, POINTS, "--method itq")
    assert run("duplicates index -d 3") and "warning: learned codes" in run.err


def test_a_damaged_index_names_no_duplicate(run, refuse):
    X = np.random.default_rng(0).normal(size=(9, 8))
    build(run, X)
    saved, (first, second) = Path("index").read_bytes(), bitfold.load("index").get([0, 1])
    Path("index").write_bytes(saved.replace(second.tobytes(), first.tobytes()))
    assert "checksum" in refuse("duplicates index --radius 0 --drop")
