"""A low-rank approximation of who bids on what."""

import numpy as np

from shoal.cocluster.spectral import spectral_embedding
from shoal.engine.arrays import Reals
from shoal.markets.graph import Graph

_RANK = 8
# The vectors of markets stand out, and so settle early. Those of noise never do.
EMBEDDING_STEPS = 12


def fit_profiles(graph: Graph, rng: np.random.Generator) -> tuple[Reals, Reals]:
    """A row for each advertiser and each keyword, whose product estimates their pair's 0 or 1."""
    *vectors, values = spectral_embedding(graph.matrix, _RANK, rng, EMBEDDING_STEPS)
    advertisers, keywords = (
        # This undoes the embedding's scaling by degree.
        (each * np.sqrt(values) * np.sqrt(degrees + degrees.mean())[:, None]).astype(np.float32)
        for each, degrees in zip(vectors, graph.degrees, strict=True)
    )
    return advertisers, keywords
