"""Dividing one group of advertisers and keywords into markets.

k-means on the regularized spectral embedding proposes more markets than there can be. Votes then
move the nodes, and merges remove the markets that the evidence does not support.
"""

import numpy as np

from shoal.centers.kmeans import fit_kmeans
from shoal.cocluster.spectral import directions, spectral_embedding
from shoal.engine.arrays import Floats, frozen
from shoal.geometry.copies import first_copies
from shoal.markets.graph import SIDES, Graph, Labels, count_markets, market_sizes, renamed, without
from shoal.markets.merging import merges, saving
from shoal.markets.profiles import EMBEDDING_STEPS
from shoal.markets.votes import vote

_PROPOSED = 12
_SPARSE = 4  # Pairs for each node
_ROWS_FOR_CENTERS = 4000
_MOST_SWEEPS = 12
_SETTLED_SHARE = 0.002


def divide(graph: Graph, rng: np.random.Generator) -> Labels:
    """As many markets as the evidence supports, up to a dozen."""
    most = min(_PROPOSED, min(graph.shape) // 2)
    # With few pairs for each node, votes cannot undo a poor start, so halves compete too.
    counts = [most, 2] if graph.n_pairs < _SPARSE * sum(graph.shape) else [most]
    found = [settle(graph, labels) for labels in _proposals(graph, counts, rng)]
    return max(found, key=lambda each: saving(graph.blocks(each, count_markets(each)), each))


def bisect(graph: Graph, rng: np.random.Generator) -> Labels:
    """Two markets whatever the evidence, unless nothing tells the nodes apart."""
    return polish(graph, _proposals(graph, [min(2, *graph.shape)], rng)[0])


def settle(graph: Graph, labels: Labels) -> Labels:
    """Vote and merge in turn until there is nothing to merge."""
    while True:
        labels = sweep(graph, labels)
        count = count_markets(labels)
        labels = renamed(labels, merges(graph.blocks(labels, count), labels))
        if count_markets(labels) == count:
            return labels


def polish(graph: Graph, labels: Labels) -> Labels:
    """Vote for as long as every market survives.

    The priors are even, or a market that the evidence does not support would drain away.
    """
    for _ in range(_MOST_SWEEPS):
        swept = sweep(graph, labels, 1, even=True)
        if count_markets(swept) < count_markets(labels):
            return labels
        if np.array_equal(swept[0], labels[0]):
            return swept
        labels = swept
    return labels


def sweep(graph: Graph, labels: Labels, most: int = _MOST_SWEEPS, even: bool = False) -> Labels:
    """Let the sides vote in turn, until hardly a node moves."""
    count = count_markets(labels)
    for _ in range(most):
        moved, blocks = 0, graph.blocks(labels, count)
        for side in SIDES:
            chosen = vote(graph, labels, side, blocks, even)
            moved += int(np.count_nonzero(chosen != labels[side]))
            labels = (labels[0], chosen) if side else (chosen, labels[1])
        if moved <= _SETTLED_SHARE * sum(graph.shape):
            break
    return without_markets_under(labels, 1)


def without_markets_under(labels: Labels, n_advertisers: int) -> Labels:
    """Dissolve the markets that have fewer advertisers, or no keyword."""
    advertisers, keywords = (market_sizes(each, count_markets(labels)) for each in labels)
    return without(labels, (advertisers < n_advertisers) | (keywords == 0))


def _proposals(graph: Graph, counts: list[int], rng: np.random.Generator) -> list[Labels]:
    """Labels for the first count, and for each smaller one, from one embedding."""
    if counts[0] < 2 or not graph.n_pairs:
        return [_as_one(graph)]
    *sides, values = spectral_embedding(graph.matrix, counts[0], rng, EMBEDDING_STEPS)
    coordinates = np.vstack(sides)
    # The last vectors are mostly noise, and would otherwise outvote the first.
    strengths = np.sqrt(values**2 - 0.98 * values[-1] ** 2) if counts[0] > 2 else 1
    smaller = [coordinates[:, :count] for count in counts[1:] if count < counts[0]]
    return [_clustered(graph, each, rng) for each in (coordinates * strengths, *smaller)]


def _as_one(graph: Graph) -> Labels:
    return np.zeros(graph.shape[0], np.intp), np.zeros(graph.shape[1], np.intp)


def _clustered(graph: Graph, coordinates: Floats, rng: np.random.Generator) -> Labels:
    """As many clusters as there are coordinates."""
    points = directions(coordinates).astype(np.float32)
    # Nodes with a link or two have noisy directions, so the centers heed them less.
    trust = np.minimum(np.concatenate(graph.degrees), 10).astype(np.float64)
    sample = rng.choice(len(points), min(len(points), _ROWS_FOR_CENTERS), replace=False)
    sample = sample[trust[sample] > 0]
    count = min(points.shape[1], len(np.unique(first_copies(frozen(points[sample].round(3))))))
    if count < 2:
        return _as_one(graph)
    centers = fit_kmeans(
        points[sample], count, n_init=1, refine=False, sample_weight=trust[sample], random_state=rng
    )
    labels = centers.predict(points).astype(np.intp)
    return without_markets_under((labels[: graph.shape[0]], labels[graph.shape[0] :]), 1)
