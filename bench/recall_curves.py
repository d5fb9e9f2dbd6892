"""Plot queries a second against recall@10, for a batch on one thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import bitfold
from bench.harness import best_time, hardware
from bench.pages import REPORTS
from bench.vector_peers import N_QUERIES, SETS, Peer, Problem

K, DEFAULT = 10, 0.95
RECALLS = (0.6, 0.7, 0.8, 0.9, DEFAULT, 0.98, 0.99)
LEAST_SHOWN, SLOWEST = 0.9, 0.6  # recall, and seconds for the batch


def point(problem: Problem, search: Callable[[], Any]) -> tuple[float, float]:
    """The recall, and the queries a second."""
    seconds, found = best_time(search, 0.2)
    return problem.recall(found), N_QUERIES / seconds


def frontier(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return sorted(a for a in points if not any(b[0] >= a[0] and b[1] > a[1] for b in points))


def curves(problem: Problem, peers: list[Peer]) -> dict[str, list[tuple[float, float]]]:
    """For each library, the best of its settings."""
    found: dict[str, list[tuple[float, float]]] = {}
    for peer in peers:
        effort, points = (
            peer.least_effort(K),
            found.setdefault(peer.name.split()[0].rstrip(","), []),
        )
        while effort < 4096:
            points.append(point(problem, partial(peer.search, problem.queries, K, effort)))
            if points[-1][0] > 0.999 or points[-1][1] < N_QUERIES / SLOWEST:
                break
            effort = round(1.5 * effort)
    return {name: frontier(points) for name, points in found.items()}


def draw(axes: Any, name: str) -> None:
    problem = Problem(name)
    index = bitfold.VectorIndex().fit(problem.base)
    index.n_threads = 1
    ours = {
        recall: point(problem, lambda r=recall: index.search(problem.queries, K, recall=r).ids)
        for recall in RECALLS
    }
    peers = problem.peers  # Loaded first, since the limit misses libraries that load later.
    with threadpool_limits(1):
        lines = {"bitfold": sorted(ours.values()), **curves(problem, peers)}
    for label, points in lines.items():
        misses = [max(1 - recall, 5e-4) for recall, _ in points]
        axes.plot(misses, [speed for _, speed in points], ".-", label=label)
    axes.plot(max(1 - ours[DEFAULT][0], 5e-4), ours[DEFAULT][1], "k*", ms=11, label="its default")
    axes.set(xscale="log", yscale="log", xlim=(1 - LEAST_SHOWN, 8e-4), ylim=(1.5e3, 2e5))
    axes.set_xticks([0.1, 0.05, 0.01, 0.001], ["0.9", "0.95", "0.99", "0.999"])
    axes.set(xlabel="recall@10", title=f"{name}\n{len(problem.base):,} x {problem.base.shape[1]}")


def main() -> None:
    figure = Figure(figsize=(13, 3.9), layout="constrained")
    panels = figure.subplots(1, len(SETS), sharey=True)
    for axes, name in zip(panels, SETS, strict=True):
        draw(axes, name)
    panels[0].set_ylabel("queries a second, one thread")
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=5, title=hardware())
    figure.savefig(REPORTS / "figures" / "recall.png", dpi=80)


if __name__ == "__main__":
    main()
