"""PropagationHash's embedding of linked rows."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from bitfold import graph
from bitfold._common.arrays import Floats, chunks, sample_rows, unit_rows
from bitfold._common.checks import Sparse
from bitfold._common.progress import stage
from bitfold.hashers.propagation.held_out_links import (
    DEFAULT_LINK_WEIGHT,
    Verdict,
    hold_out,
    judge,
    without,
)
from bitfold.hashers.propagation.modes import find_modes
from bitfold.hashers.propagation.smoothing import propagate, random_walk
from bitfold.hashers.propagation.training import Embedding, Training
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import gram, leading_eigenpairs
from bitfold.hashers.stages.regression import fit_regression

_DRAFT_DIMENSIONS = 64
_UNTRIED = Verdict(n_dimensions=16, link_weight=DEFAULT_LINK_WEIGHT, sound=True)
_MIN_START_COLUMNS = 32
_SAMPLE_ROWS = 20_000
_DRAFT_SHARE = 0.1
_PREDICTION_SHARE = 1.2
_N_ALIKE = 16
_ALIKE_CANDIDATES = 8192
_ALIKE_WEIGHT = 0.7
# A kernel helps only if the few components that it sees hold this much of the variance.
_MIN_KERNEL_VARIANCE = 0.8
_OWN_COMPONENTS = 12
_OWN_EMPHASIS = 0.25
_ODDS_FACTOR = 0.35
_FEATURE_WEIGHTS = (0.4, 0.9)
_DOUBTFUL_WEIGHT = 1.6
_UNEVEN_WEIGHT = 2.9
_UNEVENNESS = (0.3, 0.55)  # of variances: their standard deviation over their mean
_START_WIDTH_FACTOR = 3
_ISLAND_ROWS = 50
_ALIKE_COMPONENTS = 64


def embed_links(training: Training, links: Sparse | None, n_dimensions: int | None) -> Embedding:
    """Find directions that vary slowly along links, and that features can predict.

    A draft, made without some held-out rows, tells how many directions are sound. The final round
    starts from what features predict of the draft. Similar rows stand in for links that are
    missing, or that predict nothing.
    """
    X, rng = training.X, training.rng
    # Square roots keep a few heavy links from deciding everything.
    weights = training.similarities() if links is None else links.sqrt()
    ties = _tie_islands(training, weights)
    start, verdict = _draft(training, weights, ties)
    if links is not None and not verdict.sound:
        del start, weights
        embedding = embed_links(training, None, n_dimensions)
        embedding.link_weight = 0.0
        return embedding

    width = n_dimensions or verdict.n_dimensions
    weights = weights + ties
    directions = _smooth_directions(
        training, weights, start[:, : _START_WIDTH_FACTOR * width], width
    )
    del start, weights
    components, rows = training.components, training.rows
    kernel_input = components.map if components.variances.sum() > _MIN_KERNEL_VARIANCE else None
    regression = fit_regression(X, rows, directions[rows.rows], rng, kernel_input)
    directions += np.float32(_PREDICTION_SHARE * verdict.trust) * training.predict(regression)
    directions = unit_rows(directions)
    modes = find_modes(directions, rng)
    # Where features say little about links, a query that has no links needs more of its own.
    doubt = 1 - verdict.trust
    emphasis = components.variances ** (_OWN_EMPHASIS * verdict.trust)
    n_own = round(_OWN_COMPONENTS * (1 + 2 * doubt))
    to_own = components.leading(n_own, emphasis)
    feature_weight = max(
        _feature_weight(training, to_own, directions),
        _doubtful_weight(doubt, components.variances[:n_own]),
    )
    return Embedding(
        directions, regression, modes, to_own, feature_weight, verdict.link_weight, verdict.trust
    )


def _draft(training: Training, weights: Sparse, ties: Sparse) -> tuple[Floats, Verdict]:
    X, rng = training.X, training.rng
    held = hold_out(weights, rng)
    kept = without(weights, held, held) + ties
    draft = _smooth_directions(training, kept, _whitened(training), _DRAFT_DIMENSIONS)
    rows = training.centre_among(~held) if held.any() else training.rows
    predictions = training.predict(fit_regression(X, rows, draft[rows.rows], rng))
    verdict = _UNTRIED
    if held.any():
        held_links = without(weights[held], ~held[held], held).power(2)
        verdict = judge(held_links, predictions[held], draft, rng)
    draft *= np.float32(max(_DRAFT_SHARE, 1 - verdict.trust))
    predictions *= np.float32(verdict.trust)
    draft += predictions
    return draft, verdict


def _whitened(training: Training) -> Floats:
    """Whitened components, so that the links and not the variances choose among them.

    Random columns make up for a lack of features, since smoothing noise finds communities too.
    """
    variances = training.components.variances
    whitening = 1 / np.sqrt(variances + 1e-4 * variances[0])
    whitened = training.components.leading(len(variances), whitening)
    start = training.predict(lambda X, n_threads: unit_rows(whitened(X, n_threads)))
    n_missing = _MIN_START_COLUMNS - len(variances)
    if n_missing <= 0:
        return start
    noise = training.rng.standard_normal((len(start), n_missing), np.float32)
    return np.hstack([start, noise / np.float32(np.sqrt(_MIN_START_COLUMNS))])


def _smooth_directions(training: Training, weights: Sparse, start: Floats, count: int) -> Floats:
    """The leading principal components of the propagated `start`, as centred unit rows."""
    spread = propagate(random_walk(weights), start, training.n_threads)
    spread -= spread.mean(axis=0, dtype=np.float64).astype(np.float32)
    sample = unit_rows(spread[sample_rows(len(spread), _SAMPLE_ROWS, training.rng)])
    mean = sample.mean(axis=0)
    _, axes = leading_eigenpairs(gram(sample - mean, np.float32), count)
    directions = np.empty((len(spread), axes.shape[1]), np.float32)
    for part in chunks(len(spread), spread.shape[1]):
        directions[part] = unit_rows((unit_rows(spread[part]) - mean) @ axes)
    directions -= directions.mean(axis=0, dtype=np.float64).astype(np.float32)
    return directions


def _tie_islands(training: Training, weights: Sparse) -> Sparse:
    """Steps from the rows of a graph's small parts to rows with like features.

    A walk cannot leave a small part, which would then pass for a topic of its own.
    """
    n_threads, n_rows = training.n_threads, weights.shape[0]
    # In a symmetric graph the strong components are the parts, and finding them needs no copy.
    _, parts = csgraph.connected_components(weights, connection="strong")
    islanders = np.flatnonzero(np.bincount(parts)[parts] <= min(_ISLAND_ROWS, n_rows // 20))
    if not len(islanders):
        return sparse.csr_array(weights.shape, dtype=np.float32)
    to_components = training.components.leading(_ALIKE_COMPONENTS)
    scores = training.predict(lambda rows, n_threads: unit_rows(to_components(rows, n_threads)))
    candidates = sample_rows(n_rows, _ALIKE_CANDIDATES, training.rng)
    count = min(_N_ALIKE, n_rows // 10)
    with stage("Similar rows"):
        _, nearest = graph.knn(scores[candidates], count, scores[islanders], n_threads=n_threads)
    ends = (np.repeat(islanders, count), candidates[nearest].ravel())
    steps = np.full(nearest.size, _ALIKE_WEIGHT / count, np.float32)
    return sparse.csr_array((steps, ends), shape=weights.shape)


def _feature_weight(training: Training, to_own: LinearMap, directions: Floats) -> float:
    """The less that `directions` say about the features' own components, the more those count."""
    rows = sample_rows(len(directions), _SAMPLE_ROWS, training.rng)
    own = unit_rows(to_own(training.X[rows], training.n_threads))
    known = directions[rows].astype(np.float64)
    explained = known @ np.linalg.lstsq(known, own, rcond=1e-3)[0]
    share = np.square(explained).sum() / np.square(own).sum()
    odds_against = (1 - share) / max(share, 1e-6)
    return float(np.clip(_ODDS_FACTOR * odds_against**2, *_FEATURE_WEIGHTS))


def _doubtful_weight(doubt: float, variances: NDArray[np.float64]) -> float:
    """The weight of features that say little about links.

    Those that say nothing get more if their variances are uneven, as those of noise are not.
    """
    uneven = np.interp(variances.std() / variances.mean(), _UNEVENNESS, (0, 1))
    return float(_DOUBTFUL_WEIGHT * doubt + _UNEVEN_WEIGHT * uneven * doubt**4)
