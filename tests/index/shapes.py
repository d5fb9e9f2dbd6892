"""Generated rows of many shapes, some of which defeat codes of whole vectors."""

import numpy as np


def _turned(latent, width, rng):
    return latent @ rng.normal(size=(latent.shape[1], width))


def noise(rng, n, width):
    return rng.normal(size=(n, width))


def decaying(rng, n, width):
    return rng.normal(size=(n, width)) / np.arange(1, width + 1) ** 0.7 + 0.3


def blobs(rng, n, width):
    return rng.uniform(-10, 10, (3, width))[rng.integers(3, size=n)] + noise(rng, n, width)


def topics(rng, n, width):
    """Clusters of unlike sizes and spreads, as embeddings have."""
    labels = rng.choice(60, n, p=rng.dirichlet(np.ones(60)))
    latent = rng.normal(size=(60, 16))[labels]
    latent += rng.lognormal(-0.5, 0.4, (60, 1))[labels] * noise(rng, n, 16)
    return _turned(latent, width, rng) + 0.5 * noise(rng, n, width)


def table(rng, n, width):
    """Income, age, counts and flags, unscaled."""
    columns = [rng.lognormal(10.5, 0.6, n).round(), rng.integers(18, 90, n)]
    return np.column_stack([*columns, rng.poisson(1, (n, width - 2))])


def curve(rng, n, width):
    return _turned(np.sin(rng.random((n, 1)) * np.arange(1, 9)), width, rng)


def near_copies(rng, n, width):
    return topics(rng, n // 25, width)[rng.integers(n // 25, size=n)] + 1e-3 * noise(rng, n, width)


def copies(rng, n, width):
    rows = decaying(rng, n, width)
    rows[rng.random(n) < 0.3] = rows[0]
    rows[rng.random(n) < 0.05] = 0
    return rows


def long_tailed(rng, n, width):
    return topics(rng, n, width) * rng.lognormal(0, 2, (n, 1))


def outliers(rng, n, width):
    rows = decaying(rng, n, width) + 1000
    rows[::997] *= 1e8
    return rows


def flags(rng, n, width):
    return rng.random((n, width)) < 0.2


SHAPES = [
    noise,
    decaying,
    blobs,
    topics,
    table,
    curve,
    near_copies,
    copies,
    long_tailed,
    outliers,
    flags,
]
