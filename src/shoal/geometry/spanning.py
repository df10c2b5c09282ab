"""The minimum spanning tree of a `Space`, under plain or mutual-reachability distance."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.geometry.space import Space


class Edges(NamedTuple):
    sources: Indexes
    targets: Indexes
    weights: Floats

    def take(self, picks: Any) -> "Edges":
        return Edges(self.sources[picks], self.targets[picks], self.weights[picks])


def joined(parts: Iterable[Edges]) -> Edges:
    return Edges._make(map(np.concatenate, zip(*parts, strict=True)))


def spanning_tree(space: Space, core_distances: Floats | None = None) -> Edges:
    """The n - 1 edges by rising weight. Parts that nothing connects are joined at infinity.

    An edge weighs the largest of its length and its two ends' core distances, which for
    identical rows must be equal or infinite. Given distances must be symmetric.
    """
    cores = np.zeros(space.size) if core_distances is None else np.array(core_distances, float)
    return sorted_edges(*space.spanning_edges(cores))


def sorted_edges(sources: Integers, targets: Integers, weights: Floats) -> Edges:
    order = _stable_order(weights)
    return Edges(sources[order].astype(np.intp), targets[order].astype(np.intp), weights[order])


def _stable_order(weights: Floats) -> Indexes:
    """A stable argsort of weights that are not negative, several times as fast as NumPy's."""
    # Each index replaces its weight's last bits, so that the vectorized sort of integers will do.
    index_bits = np.int64(2 ** len(weights).bit_length() - 1)
    keys = (weights + 0.0).view(np.int64)
    keys &= ~index_bits
    keys |= np.arange(len(weights))
    keys.sort()
    keys &= index_bits
    ordered = weights[keys]
    if (ordered[1:] < ordered[:-1]).any():
        # The few that the lost bits misplaced. This sort is quick on nearly sorted input.
        return keys[np.argsort(ordered, kind="stable")]
    return keys
