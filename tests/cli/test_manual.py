"""The manual's commands run, and its list of names is complete."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import bitfold
from bitfold.cli import main

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def commands_in(page):
    return re.findall(r"^\$ bitfold ([^>\n]+)(?:> (\S+))?", page.read_text("utf-8"), re.MULTILINE)


def test_each_job_has_commands():
    jobs = {"related-items", "nearest-neighbours", "duplicates", "same-kind", "evaluation"}
    assert jobs <= {page.stem for page in filter(commands_in, PAGES)}


@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.name)
def test_the_commands_in_the_manual_run(page, capsys):
    pytest.importorskip("matplotlib")
    X = np.random.default_rng(0).normal(size=(60, 8))
    ids = ["home", *(f"page{i}" for i in range(1, 60))]
    rows = [",".join(map(str, x)) for x in X]
    for name, lines in {
        "pages": ["id,a,b,c,d,e,f,g,h", *map("{},{}".format, ids, rows)],
        "links": ["source,target", *map("{},{}".format, ids, ids[1:])],
        "new-pages": ["id,a,b,c,d,e,f,g,h", f"new,{rows[0]}"],
        "new-links": ["source,target", "new,home"],
        "hashes": ["path,phash", *(f"{i}.png,{x.tobytes()[:8].hex()}" for i, x in enumerate(X))],
        "fingerprints": ["id,fp", *(f"m{i},{7**i % 2**32:032b}" for i in range(60))],
        "products": ["label,a,b,c,d,e,f,g,h", *map("{},{}".format, "xy" * 30, rows)],
    }.items():
        Path(f"{name}.csv").write_text("\n".join(lines))
    np.save("embeddings.npy", X)
    for name in ("queries", "test"):
        np.save(f"{name}.npy", X[:2])
    np.save("train.npy", X)
    for name, listed in {"ids": ids, "in-stock": ids[:9], "deleted": ids[-2:]}.items():
        Path(f"{name}.txt").write_text("\n".join(listed))
    for command, output in commands_in(page):
        quick = ["--seeds", "1"] if command.startswith("evaluate") else []
        assert main([*command.split(), *quick]) == 0, (command, capsys.readouterr().err)
        Path(output or "out").write_text(capsys.readouterr().out)


@pytest.mark.parametrize("module", bitfold._SUBMODULES)
def test_the_api_page_has_every_public_name(module):
    if module in ("dask", "plot"):
        pytest.importorskip({"dask": "distributed", "plot": "matplotlib"}[module])
    names = {*bitfold._HOMES, *importlib.import_module(f"bitfold.{module}").__all__}
    words = set(re.findall(r"\w+", (DOCS / "api.md").read_text("utf-8")))
    assert names - words == set()
