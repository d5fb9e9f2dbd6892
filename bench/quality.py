"""Measure quality with default parameters beside its floors, for bench/reports/quality.md.

The exit status is 1 if a figure is under its floor or target, or a rule is broken.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.base import clone

from bench import rules
from bench.datasets import MissingData
from bench.pages import table
from bench.papers import settings
from bench.papers.methods import METHODS, pick
from bench.papers.report import Report, mean
from bench.papers.runner import Rows, Runner, add_options
from bench.papers.settings import Setting

SCORES = ("precision_at_k", "mean_average_precision")
PAPERS_FORM = "IsoMH, paper's form"

Bounds = tuple[float, ...]  # Of precision at 100, and of mAP if there are two.


@dataclass(frozen=True)
class Line:
    """A line of a table. Its last method has a target beyond its floor."""

    setting: Setting
    floors: dict[str, Bounds]
    target: Bounds
    query_links: bool = False

    @property
    def title(self) -> str:
        return self.setting.title + (", queries with their links" if self.query_links else "")


def _structured(setting: Setting, hsd: float, propagation: float, target: float) -> Line:
    return Line(setting, {"ITQ": (), "HSD": (hsd,), "PropagationHash": (propagation,)}, (target,))


def _plain(setting: Setting, isomh: Bounds, diffusion: Bounds, target: Bounds) -> Line:
    floors = {"ITQ": (), PAPERS_FORM: (), "IsoMH": isomh, "DiffusionHash": diffusion}
    return Line(setting, floors, target)


TABLES = {
    "links": [
        _structured(settings.CORA, 0.576, 0.621, 0.65),
        Line(settings.CORA, {"PropagationHash": (0.696,)}, (0.73,), query_links=True),
        _structured(settings.CITESEER, 0.583, 0.596, 0.62),
        _structured(settings.PUBMED, 0.695, 0.713, 0.75),
        _structured(settings.WEBKB_SITE, 0.605, 0.752, 0.79),
        _structured(settings.WEBKB_CLASS, 0.496, 0.469, 0.53),
    ],
    "labels": [
        _structured(settings.WEBKB_LABELS, 0.682, 0.759, 0.79),
        _structured(settings.COREL, 0.273, 0.414, 0.45),
        _structured(settings.SCENE, 0.716, 0.754, 0.79),
        _structured(settings.BIBTEX, 0.477, 0.581, 0.61),
    ],
    "features": [
        _plain(settings.MNIST_2000, (0.732, 0.622), (0.742, 0.688), (0.77, 0.73)),
        _plain(settings.MNIST, (0.932, 0.729), (0.946, 0.797), (0.96, 0.88)),
        _plain(settings.CIFAR_2000, (0.204, 0.169), (0.187, 0.168), (0.21, 0.185)),
    ],
}
RULE_GROUPS = {"quality-rules": rules.SETTINGS, "quality-untouched": settings.UNTOUCHED}


def measure_line(runner: Runner, line: Line) -> Rows:
    hashers = pick(*line.floors)
    if line.setting == settings.MNIST:  # Every row as a source would take 19 GB.
        hashers[PAPERS_FORM] = clone(METHODS[PAPERS_FORM]).set_params(n_landmarks=512)
    rows = runner.run(line.setting, hashers, query_links=line.query_links)
    return [row | {"setting": line.title} for row in rows]


def show_table(name: str, rows: Rows, report: Report) -> list[str]:
    """Write one table, and return its misses."""
    lines, misses = [], []
    methods = list(TABLES[name][0].floors)
    for line in TABLES[name]:
        cells = dict.fromkeys(methods, "")
        for method, floor in line.floors.items():
            scores = SCORES[: len(line.target)]
            values = [mean(rows, score, setting=line.title, method=method) for score in scores]
            cells[method] = _joined(values) + (f" ({_joined(floor)})" if floor else "")
            target = line.target if method == methods[-1] else ()
            for kind, bounds in (("floor", floor), ("target", target)):
                misses += [
                    f"{method} on {line.title}: {score} is {value:.4f}, under its {kind} of {bound}"
                    for score, value, bound in zip(scores, values, bounds, strict=False)
                    if value < bound
                ]
        lines.append([line.title, *cells.values(), _joined(line.target)])
    report.text(f"quality-{name}", table(["Data", *methods, f"Target for {methods[-1]}"], lines))
    return misses


def _joined(values: Sequence[float]) -> str:
    return " / ".join(f"{value:.3f}" for value in values)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.quality", description=__doc__)
    add_options(parser)
    options = parser.parse_args(arguments)
    runner, report = Runner(options), Report("quality.md", options.output, options.quick)
    n_settings = 1 if options.quick else None  # They would all be the same miniature.
    try:
        tables = {
            name: [row for line in lines for row in measure_line(runner, line)]
            for name, lines in TABLES.items()
        }
        targets = rules.measure_targets(runner)
        groups = {
            name: [
                row
                for setting in group[:n_settings]
                for row in rules.measure_rules(runner, setting)
            ]
            for name, group in RULE_GROUPS.items()
        }
    except MissingData as error:
        parser.error(str(error))
    if options.methods is not None:
        return 0
    misses = []
    for name, rows in tables.items():
        report.csv(f"quality-{name}", rows)
        misses += show_table(name, rows, report)
    report.csv("quality-targets", targets)
    misses += rules.show_targets(targets, report)
    for name, rows in groups.items():
        report.csv(name, rows)
        misses += rules.show_rules(name, rows, report)
    report.text("quality-misses", "\n".join(f"- {miss}" for miss in misses) or "None.")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
