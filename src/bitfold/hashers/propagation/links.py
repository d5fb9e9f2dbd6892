"""PropagationHash's embedding of linked rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, multiply, sample_rows, unit_rows
from bitfold._common.checks import Sparse
from bitfold.hashers.propagation.modes import find_modes
from bitfold.hashers.propagation.neighbors import embed_neighbors
from bitfold.hashers.propagation.smoothing import leading_directions, propagate, random_walk
from bitfold.hashers.propagation.training import Embedding, Training
from bitfold.hashers.stages.link_shares import count_links

LINK_WEIGHT = 2.0
_RESTART = 0.1
_MIN_START_COLUMNS = 32
_MAX_HELD_ROWS, _MIN_HELD_LINKS = 2000, 200
_STANDARD_ERRORS = 3.0
# Features have full trust if they predict links at least this well, beside what other links do.
_ENOUGH_REACH = 0.3
_SAMPLE_ROWS = 20_000
# The weight of a row's own components, by the share of them that its kind explains.
_EXPLAINED_SHARES, _FEATURE_WEIGHTS = (0.4, 0.55), (0.9, 0.35)
_UNRELATED_WEIGHT = 6.0


def embed_links(training: Training, links: Sparse, n_dimensions: int | None) -> Embedding:
    """Find directions that vary slowly along links, and that features can predict.

    A draft is made without some held-out rows, which then show what the links are worth. The
    second round starts from what features predict of the draft.
    """

    def embed(graph: Sparse, start: Floats, count: int | None) -> Floats:
        spread = propagate(random_walk(graph), start, _RESTART, training.n_threads)
        return leading_directions(spread, count, 0, training.rng)

    held = _hold_out(links, training.rng)
    draft = _start(training)
    draft = embed(_without(links, held, held), draft, draft.shape[1])
    guesses = training.predict(training.regress(draft, ~held))
    trust = _trust(_without(links, ~held, held)[held], guesses[held], draft) if held.any() else 1.0
    if trust is None:
        return replace(embed_neighbors(training, n_dimensions), link_weight=0.0)
    guesses *= np.float32(trust)
    guesses += np.float32(1 - trust) * draft
    del draft
    directions = embed(links, guesses, n_dimensions)
    regression = training.regress(directions, kernel=training.is_narrow)
    directions = unit_rows(directions + np.float32(trust) * training.predict(regression))
    modes = find_modes(directions, links, training.rng, training.n_threads)
    feature_weight = _feature_weight(training, directions, trust)
    return Embedding(directions, regression, modes, feature_weight, LINK_WEIGHT, trust)


def _start(training: Training) -> Floats:
    """Random columns make up for a lack of features, as smoothing noise finds communities too."""
    start = training.whitened()
    n_missing = _MIN_START_COLUMNS - start.shape[1]
    if n_missing <= 0:
        return start
    noise = training.rng.standard_normal((len(start), n_missing), np.float32)
    return np.hstack([start, noise / np.float32(np.sqrt(_MIN_START_COLUMNS))])


def _hold_out(links: Sparse, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Mark a tenth of the linked rows, or none if they have too few links to judge by."""
    linked = np.flatnonzero(count_links(links))
    held = np.zeros(links.shape[0], bool)
    held[linked[sample_rows(len(linked), min(len(linked) // 10, _MAX_HELD_ROWS), rng)]] = True
    return held if links[held][:, ~held].nnz >= _MIN_HELD_LINKS else np.zeros_like(held)


def _without(links: Sparse, rows: NDArray[np.bool_], columns: NDArray[np.bool_]) -> Sparse:
    """A copy with the marked rows and columns emptied."""
    links = links.copy()
    links.data[np.repeat(rows, count_links(links)) | columns[links.indices]] = 0
    links.eliminate_zeros()
    return links


def _trust(links: Sparse, guesses: Floats, embedding: Floats) -> float | None:
    """How well features predict half of a held-out row's links, beside how well the others do.

    It is from 0 to 1, or None if neither beats chance.
    """
    halves = []
    for parity in (0, 1):
        half = links.copy()
        half.data = (np.arange(links.nnz) % 2 == parity).astype(np.float32)
        half.eliminate_zeros()
        means = unit_rows(multiply(half, embedding, 1))
        has_links = count_links(half) > 0
        means[has_links] -= means[has_links].mean(axis=0)  # The usual target earns nothing.
        halves.append(means)

    def agreement(rows: Floats, others: Floats) -> float:
        """The least that their mean product can well be."""
        products = np.einsum("ij,ij->i", rows, others)
        return float(products.mean() - _STANDARD_ERRORS * products.std() / np.sqrt(len(products)))

    by_features = agreement(unit_rows(guesses - guesses.mean(axis=0)), (halves[0] + halves[1]) / 2)
    by_links = agreement(*halves)
    if max(by_features, by_links) <= 0:
        return None
    return float(np.clip(by_features / max(_ENOUGH_REACH * by_links, 1e-9), 0, 1))


def _feature_weight(training: Training, directions: Floats, trust: float) -> float:
    """The less that `directions` say about the rows' own components, the more those count.

    If features and links are unrelated, the codes follow the features, as far as those have any
    leading components.
    """
    rows = sample_rows(len(directions), _SAMPLE_ROWS, training.rng)
    own = unit_rows(training.own_components(training.X[rows], training.n_threads))
    known = (directions[rows] - directions[rows].mean(axis=0)).astype(np.float64)
    explained = known @ np.linalg.lstsq(known, own, rcond=1e-3)[0]
    share = np.square(explained).sum() / np.square(own).sum()
    variances = training.components.variances
    unrelated = _UNRELATED_WEIGHT * (1 - trust) * (1 - variances[-1] / variances.mean())
    return float(max(np.interp(share, _EXPLAINED_SHARES, _FEATURE_WEIGHTS), unrelated))
