"""Small calls that between them reach every kernel of the hierarchies."""

import numpy as np
from scipy.sparse import eye_array

from shoal.geometry.warmup import sample_inputs
from shoal.hierarchy.agglomerative import fit_agglomerative
from shoal.hierarchy.cut import cut_tree
from shoal.hierarchy.linkage import linkage


def exercise() -> None:
    for X, metric, _ in sample_inputs():
        for method in ("single", "average", "ward", "centroid"):
            linkage(X, method, metric)
    # Enough rows for the index to be rebuilt and the table compacted.
    points = np.random.default_rng(0).normal(size=(1000, 20))
    for method in ("ward", "centroid", "average"):
        linkage(points, method)
        linkage(points[:, :2], method)
    cut_tree(linkage(points[:20, :2], "average", optimal_ordering=True), height=1)
    fit_agglomerative(points, connectivity=eye_array(len(points), k=1))
