import csv
import re

import pytest

pytest.importorskip("matplotlib")

from bench import quality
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


def test_each_rule_reports_the_precision_lost():
    scores = dict.fromkeys(("ITQ", *quality.OURS), (0.5, 0.5))
    scores |= {"HSD": (0.6, 0.55), "IsoMH": (0.4, 0.5), "with links": (0.5, 0.3)}
    rows = [
        {"setting": "data", "method": method, "bits": bits, "precision_at_k": score}
        for method, pair in scores.items()
        for bits, score in zip((16, 32), pair, strict=True)
    ]
    assert {
        (rule, round(loss, 2), at) for rule, loss, most, at in quality.losses(rows) if loss > most
    } == {
        ("More bits", 0.05, "HSD on data, 16 to 32 bits"),
        ("Against ITQ", 0.1, "IsoMH on data, 16 bits"),
        ("A query's links", 0.2, "PropagationHash on data, 32 bits"),
    }
