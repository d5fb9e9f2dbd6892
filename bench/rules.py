"""The rules that the four methods must keep on every set, and the targets on some."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from bench.pages import table
from bench.papers import settings as s
from bench.papers.methods import METHODS
from bench.papers.report import Report, distinct, mean, where
from bench.papers.runner import Rows, Runner
from bench.related import SCORES, Split

OURS = ("HSD", "PropagationHash", "IsoMH", "DiffusionHash")
BLEND, COSINE = "blend", "exact cosine"
SHORT, LONG = 32, 256
BITS = (16, SHORT, 64, LONG)
SETTINGS = (
    *(s.CORA, s.CITESEER, s.PUBMED, s.WEBKB_SITE, s.WEBKB_CLASS, s.FLICKR, s.DEBIAN),
    *(s.WEBKB_LABELS, s.COREL, s.SCENE, s.BIBTEX, s.SMALL_CLASSES, s.SMALL_COMMUNITIES),
    *(s.MNIST_2000, s.MNIST, s.CIFAR_2000, s.CIFAR_DINO),
    *(s.NEWS, s.REUTERS, s.NEWS_MINILM, s.DBPEDIA),
)
# A set with fewer queries than this is too noisy to judge by one split.
_ENOUGH_QUERIES = 600


class Target(NamedTuple):
    setting: s.Setting
    method: str
    bits: int
    least: dict[str, float]


TARGETS = (
    Target(s.DEBIAN, "PropagationHash", 256, {"kind": 0.60, "links": 0.33, "topic": 0.58}),
    Target(s.DEBIAN, "PropagationHash", 64, {"kind": 0.59, "links": 0.19, "topic": 0.47}),
    Target(s.DEBIAN, BLEND, 256, {"kind": 0.58, "links": 0.44, "topic": 0.65}),
    Target(s.CORA, "PropagationHash", 256, {"kind": 0.65, "links": 0.65}),
    Target(s.PUBMED, "PropagationHash", 256, {"kind": 0.75, "links": 0.28}),
    Target(s.FLICKR, "HSD", 32, {"kind": 0.59}),
    Target(s.NEWS, "PropagationHash", 32, {"kind": 0.67}),
    Target(s.NEWS, "PropagationHash", 64, {"kind": 0.69}),
    Target(s.NEWS_MINILM, "DiffusionHash", 32, {"kind": 0.66}),
    Target(s.DBPEDIA, "PropagationHash", 32, {"kind": 0.92}),
    Target(s.CIFAR_DINO, "DiffusionHash", 32, {"kind": 0.86}),
)


def measure(
    runner: Runner, setting: s.Setting, runs: Sequence[tuple[str, int]], n_seeds: int
) -> Rows:
    """A row of scores for each seed, and each pair of a method and a length."""
    rows = []
    for seed in range(1 if runner.quick else n_seeds):
        split = functools.cache(functools.partial(Split, setting, runner.data(setting), seed))
        for method, bits in runs:
            name = {BLEND: "PropagationHash", COSINE: "ITQ"}.get(method, method)
            hasher = clone(METHODS[name]).set_params(n_bits=bits, random_state=seed)
            if runner.selected({name: hasher}):
                score = functools.partial(_score, split, method, hasher)
                scores = runner.remember(hasher, (setting, method, "scores"), score)
                row = {"setting": setting.title, "method": method, "bits": bits, "seed": seed}
                rows.append(row | dict(zip(SCORES, scores.tolist(), strict=True)))
    return rows


def _score(split: Any, method: str, hasher: Any) -> Any:
    if method == COSINE:
        return split().of_cosine()
    return split().of_blend(hasher) if method == BLEND else split().of_hasher(hasher)


def measure_rules(runner: Runner, setting: s.Setting) -> Rows:
    n_queries = setting.n_queries or runner.data(setting).X.shape[0] // 10
    runs = [*itertools.product(("ITQ", *OURS), (SHORT, LONG) if runner.quick else BITS)]
    return measure(runner, setting, runs, 1 if n_queries >= _ENOUGH_QUERIES else 5)


def measure_targets(runner: Runner) -> Rows:
    rows = []
    for setting, targets in itertools.groupby(TARGETS, lambda target: target.setting):
        runs = [(COSINE, 1), *((target.method, target.bits) for target in targets)]
        rows += measure(runner, setting, runs, 5)
    return rows


def margins(rows: Rows) -> Iterator[tuple[str, float, str]]:
    """Each comparison that a rule makes: the rule, by how much it is kept, and where."""
    for title, method in itertools.product(distinct(rows, "setting"), OURS):
        here = where(rows, setting=title)

        def score(name: str, bits: int, of: str = method, here: Rows = here) -> float:
            return mean(here, name, method=of, bits=bits)

        place = f"{method} on {title}"
        yield "Long codes are near", score("near", LONG) - 0.75 * score("near", LONG, "ITQ"), place
        yield "Long codes keep the kind", score("kind", LONG) - score("kind", SHORT) + 0.02, place
        if METHODS[method].uses_structure and not np.isnan(score("links", LONG)):
            yield "Links are found", score("links", LONG) - score("links", LONG, "ITQ"), place
        for bits in distinct(here, "bits"):
            kind, at = score("kind", bits), f"{place}, {bits} bits"
            yield "No worse than ITQ", kind - score("kind", bits, "ITQ") + 0.03, at
            if not np.isnan(linked := score("kind with links", bits)):
                yield "A query's links do no harm", linked - kind + 0.05, at


def show_rules(name: str, rows: Rows, report: Report) -> list[str]:
    """Write the scores and how each rule fares, and return the breaches."""
    lines = [
        [title, *(_cell(where(rows, setting=title, method=method)) for method in ("ITQ", *OURS))]
        for title in distinct(rows, "setting")
    ]
    comparisons, verdicts = sorted(margins(rows)), []
    for rule, group in itertools.groupby(comparisons, lambda comparison: comparison[0]):
        found = list(group)
        kept = f"{sum(margin >= 0 for _, margin, _ in found)} of {len(found)}"
        verdicts.append([rule, kept, f"{found[0][1]:+.3f}", found[0][2]])
    report.text(
        name,
        table(["Data", "ITQ", *OURS], lines),
        table(["Rule", "Kept in", "Least margin", "Where"], verdicts),
    )
    return [f"{rule}: {at}, by {-margin:.3f}" for rule, margin, at in comparisons if margin < 0]


def _cell(rows: Rows) -> str:
    long = [mean(rows, name, bits=LONG) for name in ("kind", "near", "links")]
    figures = " / ".join(f"{value:.2f}" for value in long if not np.isnan(value))
    return f"{mean(rows, 'kind', bits=SHORT):.2f}; {figures}"


def show_targets(rows: Rows, report: Report) -> list[str]:
    lines, misses = [], []
    for setting, method, bits, least in TARGETS:
        here = where(rows, setting=setting.title)
        ours = {name: mean(here, name, method=method, bits=bits) for name in least}
        cosine = [mean(here, name, method=COSINE) for name in least]
        figures = [" / ".join(f"{x:.3f}" for x in xs) for xs in (cosine, ours.values())]
        wanted = " / ".join(f"{value:.2f}" for value in least.values())
        lines.append([setting.title, method, bits, " / ".join(least), *figures, wanted])
        misses += [
            f"{method} on {setting.title}, {bits} bits: {name} is {ours[name]:.4f}, "
            f"under its target of {bound}"
            for name, bound in least.items()
            if ours[name] < bound
        ]
    header = ["Data", "Method", "Bits", "Scores", "Exact cosine", "Measured", "Target"]
    report.text("quality-targets", table(header, lines))
    return misses
