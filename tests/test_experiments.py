import csv
import re

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from bench import quality, rules
from bench.pages import REPORTS
from bench.papers import __main__ as papers
from bitfold import HSD, ITQ


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_quick_run_regenerates_every_table_and_figure(tmp_path):
    original = (REPORTS / "papers.md").read_text(encoding="utf-8")
    papers.main(["--quick", "--output", str(tmp_path)])
    page = (tmp_path / "papers.md").read_text(encoding="utf-8")
    blocks = [re.findall("<!-- .*?<!-- end -->", text, re.DOTALL) for text in (original, page)]
    assert blocks[0] and all(
        old != new and "nan" not in new for old, new in zip(*blocks, strict=True)
    )
    drawn = {f"figures/{path.name}" for path in (tmp_path / "figures").iterdir()}
    assert drawn == set(re.findall(r"figures/[\w-]+\.png", page))
    assert all(read(tmp_path / f"{name}.csv") for name in papers.EXPERIMENTS)
    assert (REPORTS / "papers.md").read_text(encoding="utf-8") == original


def test_a_resumed_run_fits_only_what_is_missing(tmp_path, monkeypatch):
    arguments = ["--quick", "--output", str(tmp_path)]
    quality.main([*arguments, "--methods", "ITQ"])
    monkeypatch.delattr(ITQ, "learn")
    assert quality.main([*arguments, "--resume"]) == 1  # 150 digits are under the real floors.
    rows = read(tmp_path / "quality-links.csv")
    monkeypatch.delattr(HSD, "learn")
    quality.main([*arguments, "--resume"])
    assert read(tmp_path / "quality-links.csv") == rows
    with pytest.raises(NotImplementedError):
        quality.main(arguments)


def test_each_rule_reports_by_how_much_it_is_broken():
    changes = {
        ("HSD", 32): {"kind": 0.6},
        ("HSD", 256): {"links": 0.4},
        ("IsoMH", 32): {"kind": 0.4},
        ("DiffusionHash", 256): {"near": 0.335},
        ("PropagationHash", 32): {"kind with links": 0.3},
    }
    usual = {"setting": "data", "kind": 0.5, "near": 0.5, "links": 0.5, "kind with links": np.nan}
    rows = [
        usual | {"method": method, "bits": bits} | changes.get((method, bits), {})
        for method in ("ITQ", *rules.OURS)
        for bits in (32, 256)
    ]
    assert {(rule, round(-by, 2), at) for rule, by, at in rules.margins(rows) if by < 0} == {
        ("Long codes keep the kind", 0.08, "HSD on data"),
        ("Links are found", 0.1, "HSD on data"),
        ("No worse than ITQ", 0.07, "IsoMH on data, 32 bits"),
        ("Long codes are near", 0.04, "DiffusionHash on data"),
        ("A query's links do no harm", 0.15, "PropagationHash on data, 32 bits"),
    }
