import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bitfold
from bitfold.cli import main

pytest.importorskip("pyarrow")

COMMAND = [sys.executable, "-m", "bitfold"]
COMMANDS = ["evaluate", "build", "add", "remove", "search", "encode", "duplicates", "info"]
ODD_IDS = ["007", "7", "=1+1", "@home", "-x", 'a "b", c', "café", "50%s"]
IDS = ODD_IDS + [f"p{i}" for i in range(len(ODD_IDS), 120)]
Y = np.arange(120) % 3
X = (np.random.default_rng(0).normal(size=(120, 6)) + 4 * np.eye(6)[Y]).round(3)


def write_csv(name, header, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(autouse=True)
def files(in_a_new_folder):
    np.save("x.npy", X)
    write_csv("pages.csv", ["id", *"abcdef"], ([id_, *x] for id_, x in zip(IDS, X, strict=True)))
    write_csv("new.csv", ["id", *"fedcba"], [[900, *X[9, ::-1]]])
    write_csv("links.csv", ["source", "target"], zip(IDS, IDS[3:], strict=False))
    write_csv("labels.csv", ["id", "label"], zip(IDS, Y, strict=True))


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def test_search_equals_brute_force_on_the_encoded_codes(run):
    run("build x.npy -o index --bits 20 --rerank none")
    run("encode index x.npy -o codes.npy")
    codes = np.load("codes.npy")
    assert column(run("encode index x.npy"), "code") == [code.tobytes().hex() for code in codes]
    distances = np.bitwise_count(codes[:, None] ^ codes).sum(axis=2)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :3]

    rows = run("search index x.npy -k 3")
    assert run.out.startswith("query,rank,id,distance\n0,1,0,0\n")
    assert column(rows, "id", int) == nearest.ravel().tolist()
    assert column(rows, "distance", int) == np.sort(distances)[:, :3].ravel().tolist()
    run("search index x.npy -k 3 --json")
    assert json.loads(run.out) == [{key: int(cell) for key, cell in row.items()} for row in rows]

    close = {(i, j) for i, j in np.argwhere(distances <= 2).tolist()}
    for line, names, expected in [
        ("search index x.npy --max-distance 2", ("query", "id"), close),
        (
            "search index --all --max-distance 2",
            ("query", "id"),
            {p for p in close if p[0] != p[1]},
        ),
        ("duplicates index -d 2", ("left", "right"), {p for p in close if p[0] < p[1]}),
    ]:
        assert sorted(tuple(int(row[name]) for name in names) for row in run(line)) == sorted(
            expected
        )


def test_reranked_distances_are_true(run):
    run("build x.npy -o index --rerank euclidean")
    rows = run("search index --id 5 -k 4 --candidates 120")
    true = np.linalg.norm(X - X[5], axis=1)
    assert column(rows, "id", int) == true.argsort()[1:5].tolist()
    assert column(rows, "distance", float) == pytest.approx(np.sort(true)[1:5], rel=1e-5)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("", "256-bit LSH codes; hits rank by euclidean distance"),
        ("--rerank none", "64-bit ITQ codes, learned from features alone"),
        ("--graph links.csv", "PropagationHash codes, learned from features and links"),
        ("--labels labels.csv", "PropagationHash codes, learned from features and labels"),
        ("--graph links.csv --method HSD --param whiten=False", "HSD codes"),
    ],
)
def test_the_method_suits_what_was_given(run, options, named):
    run(f"build pages.csv -o index {options}")
    assert named in run.err and not run.out
    found = column(run("search index --id 007 -k 5 --raw-ids"), "id")
    assert {Y[IDS.index(id_)] for id_ in found} == {0} and "007" not in found


def test_ids_stay_text_and_come_back(run):
    run("build pages.csv -o index")
    printed = column(run("search index --all -k 1"), "query")[: len(ODD_IDS)]
    assert printed == ["007", "7", "'=1+1", "'@home", "'-x", 'a "b", c', "café", "50%s"]
    run("search index -k 1 --json --id", *printed)
    assert [hit["query"] for hit in json.loads(run.out)] == ODD_IDS
    run("search index --all -k 1")
    Path("related.csv").write_text(run.out.replace("query,rank,id", "from,rank,to"), "utf-8")
    run("build pages.csv --graph related.csv -o other")


def test_add_matches_columns_by_name_and_takes_links(run):
    run("build pages.csv --graph links.csv --rerank euclidean -o index")
    assert run("search index new.csv -k 1") == [
        {"query": "900", "rank": "1", "id": "p9", "distance": "0"}
    ]
    write_csv("new-links.csv", ["source", "target"], [["p12", 900]])
    run("search index new.csv --graph new-links.csv")
    run("add index new.csv --graph new-links.csv")
    run("add index new.csv --replace")
    assert bitfold.load("index").ids.tolist() == [*IDS, "900"]
    assert column(run("search index --id 900 -k 1"), "id") == ["p9"]


def test_groups_and_empty_results(run):
    run("build x.npy -o index --method lsh --bits 2048")
    assert run("duplicates index") == [] and run.out == "left,right,distance\n"
    run("duplicates index --json")
    assert json.loads(run.out) == []
    np.save("again.npy", X[[4, 4, 9]])
    run("add index again.npy")
    assert "ids 120 and up" in run.err
    run("duplicates index --groups")
    assert run.out == "group,id\n0,4\n0,120\n0,121\n1,9\n1,122\n"


def test_info(run):
    run("build pages.csv -o index.npz --bits 24")
    run("info index.npz --json --verify")
    assert {"items": 120, "bits": 24, "method": "LSH"}.items() <= json.loads(run.out).items()
    assert {"property": "features", "value": "6"} in run("info pages.csv")


def test_an_index_of_codes(run):
    index = bitfold.HammingIndex(8)
    index.add([[0x70], [0x10]])
    bitfold.save(index, "index")
    np.save("codes.npy", np.array([[0x30]], np.uint8))
    run("add index codes.npy")
    assert column(run("search index codes.npy"), "id", int) == [2, 0, 1]


def test_evaluate_digits(run):
    rows = run("evaluate digits --seeds 1")
    assert column(rows, "method") == ["HSD", "IsoMH", "ITQ", "LSH", "exact euclidean"]
    _, isomh, itq, lsh, exact = column(rows, "precision_at_k", float)
    assert isomh > exact > itq > lsh > 0.4
    assert column(rows, "near", float)[-1] == 1 > column(rows, "near", float)[0]


def test_evaluate_gives_programs_a_row_of_exact_search_for_each_seed(run):
    line = "evaluate pages.csv --labels labels.csv --graph links.csv -m itq --seeds 2 --per-seed"
    rows = run(f"{line} --metric cosine")
    assert column(rows, "method") == ["ITQ"] * 2 + ["exact cosine"] * 2
    assert list(rows[0])[-3:] == ["search_seconds", "near", "links"]
    run(f"{line} --json")
    assert json.loads(run.out)[-1]["precision_within_radius"] is None


@pytest.mark.parametrize(
    ("data", "heading", "hit"),
    [
        ("pages.csv --labels labels.csv", "precision@12", "shares a label"),
        ("pages.csv --graph links.csv --linked-only", "recall@12", "is linked"),
        ("x.npy", "recall@12", "true nearest"),
    ],
)
def test_evaluate_scores_what_the_data_allows(run, data, heading, hit):
    run(f"evaluate {data} -m itq -b 8 16 -k 12 --seeds 2 --format table")
    assert run.out.split()[:3] == ["method", "bits", heading] and len(run.out.splitlines()) == 4
    assert run.out.splitlines()[-1].startswith("exact") and "near" in run.out.split()
    assert ("links" in run.out.split()) == ("--graph" in data) and hit in run.err


def test_evaluate_scores_the_blend_that_build_makes(run):
    line = "evaluate pages.csv --labels labels.csv --graph links.csv -m propagation -k 10 --seeds 1"
    codes = column(run(f"{line} --metric cosine"), "near", float)
    assert "--rerank blend" in run.err
    rows = run(f"{line} --metric cosine --rerank blend")
    assert rows[0]["method"] == "PropagationHash blend" and float(rows[0]["near"]) > codes[0]


def test_replacing_says_that_links_are_lost(run):
    run("build pages.csv --graph links.csv -o index")
    run("add index pages.csv --replace --graph links.csv")
    assert "lose their links" not in run.err
    run("add index pages.csv --replace")
    assert "lose their links" in run.err


def test_evaluate_with_given_truth_and_a_plot(run):
    pytest.importorskip("matplotlib")
    np.save("self.npy", np.arange(120)[:, None])
    rows = run("evaluate x.npy --queries x.npy --truth self.npy -m lsh -b 512 -k 1 --plot a.png")
    assert column(rows, "recall_at_k", float) == [1, 1]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("build x.npy -o index", "index exists; pass --force"),
        ("build x.npy -o x.npy --force", "also an input"),
        ("build x.npy -o nowhere/index", "folder nowhere is missing"),
        ("build missing.csv -o out", "missing.csv: No such file"),
        ("build x.npy -o out --bits 0", "--bits"),
        ("build x.npy -o out --method pq", "'pq' is not one of hsd"),
        ("build x.npy -o out --param colour=red", "--param colour"),
        ("build x.npy -o out --graph links.csv", "links.csv: line 2, column 'source': no row"),
        ("build pages.csv -o out --graph links.csv -m itq", "features alone"),
        ("build pages.csv -o out --encoding rot13", "not a known encoding"),
        ("add index pages.csv", "'007' is already in the index; pass --replace"),
        ("add index links.csv", "links.csv"),
        ("search index", "give one of"),
        ("search index --id nobody", "no item has the id 'nobody'"),
        ("search index narrow.npy", "2 features, but 6"),
        ("search index nan.npy", "nan.npy: row 0 holds NaN"),
        ("search index x.npy --candidates 5", "--rerank"),
        ("search x.npy index", "not a bitfold file"),
        ("encode index x.npy -o narrow.npy", "exists"),
        ("evaluate x.npy --plot a.txt", ".png"),
        ("info .", "directory"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(run, capsys, line, message):
    run("build pages.csv -o index --rerank none")
    np.save("narrow.npy", X[:, :2])
    np.save("nan.npy", X * np.nan)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as stop:
        sys.exit(main(line.split()))
    out, err = capsys.readouterr()
    assert stop.value.code in (1, 2) and not out
    assert err.startswith("bitfold: error: ") and err.count("\n") == 1 and message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_has_examples_and_imports_nothing_slow():
    script = f"""
import contextlib, sys
from bitfold.cli import main
for command in {COMMANDS}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
assert "numpy" not in sys.modules
"""
    out = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(f"examples:\n  bitfold {command} " in out for command in COMMANDS)


@pytest.mark.parametrize(("ending", "status"), [("closed pipe", 141), ("ctrl-c", 130)])
def test_quiet_endings(ending, status):
    index = bitfold.HammingIndex(8)
    index.add(np.zeros((50_000, 1), np.uint8))
    bitfold.save(index, "index")
    with subprocess.Popen(
        [*COMMAND, "search", "index", "--all"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"query,rank,id,distance\n"
        if ending == "ctrl-c":
            os.kill(process.pid, signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", status)


def test_commands_that_add_at_once_lose_nothing():
    bitfold.save(bitfold.HammingIndex(8), "index")
    np.save("codes.npy", np.zeros((100_000, 1), np.uint8))
    processes = [subprocess.Popen([*COMMAND, "add", "index", "codes.npy", "-q"]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert_array_equal(bitfold.load("index").ids, np.arange(300_000))
