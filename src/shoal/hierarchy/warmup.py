"""Small calls that between them reach every kernel of the hierarchies."""

import numpy as np
from scipy.sparse import eye_array
from scipy.spatial.distance import pdist

from shoal.geometry.backings import make_space
from shoal.geometry.warmup import sample_inputs
from shoal.hierarchy.agglomerative import fit_agglomerative
from shoal.hierarchy.chain.run import merge_by_chain
from shoal.hierarchy.cut import cut_tree
from shoal.hierarchy.forest import new_forest
from shoal.hierarchy.linkage import linkage
from shoal.hierarchy.methods import AVERAGE


def exercise() -> None:
    for X, metric, _ in sample_inputs():
        linkage(X, "single", metric)
        linkage(X, "average", metric)
    # Enough rows for rounds in the tree, in both of its precisions.
    rng = np.random.default_rng(0)
    points = rng.normal(size=(7000, 2))
    for X in (points, points @ rng.normal(size=(2, 20))):
        for method in ("ward", "average"):
            linkage(X, method)
    # Rows that fill their columns, and so are scanned.
    for n_columns in (12, 30):
        linkage(rng.random((3000, n_columns)), "ward")
    for apart in (0, 10):
        linkage(rng.random((7000, 30)) + apart * rng.integers(2, size=(7000, 1)), "centroid")
    linkage(pdist(points[:1500]), "average")
    space = make_space(points[:1000])
    merge_by_chain(new_forest(space.size, AVERAGE), space)
    # Too many clusters for a matrix, under a metric that has no tree of centers.
    linkage(rng.integers(4, size=(9000, 12)), "complete", "hamming")
    cut_tree(linkage(points[:20, :2], "average", optimal_ordering=True), height=1)
    fit_agglomerative(points, connectivity=eye_array(len(points), k=1))
