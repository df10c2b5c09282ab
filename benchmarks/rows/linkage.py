"""Linkage against fastcluster, and single linkage against quitefastmst's spanning tree."""

from dataclasses import replace
from functools import partial

import numpy as np

import shoal
from benchmarks import inputs, real
from benchmarks.row import Row, with_variants


def ours(method, metric, y):
    return shoal.linkage(y, method, metric)[:, 2]


def on_matrix(method, metric, y):
    import fastcluster

    return fastcluster.linkage(y, method, metric)[:, 2]


def on_vectors(method, metric, X):
    import fastcluster

    return fastcluster.linkage_vector(X, method, metric)[:, 2]


def on_products(method, metric, X):
    """For wide or sparse rows, a matrix product is far quicker than fastcluster's own distances."""
    import fastcluster
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances

    distances = squareform(pairwise_distances(X, metric=metric), checks=False)
    return fastcluster.linkage(distances, method, preserve_input=False)[:, 2]


def spanning_tree(X):
    import quitefastmst

    return quitefastmst.mst_euclid(X)[0]


def same_heights(ours, theirs):
    return np.allclose(np.sort(ours), np.sort(theirs), rtol=1e-6, atol=1e-12)


def condensed(X):
    from scipy.spatial.distance import pdist

    return (pdist(X),)


def race(method, data, n, d, goal, metric="euclidean", peer=on_matrix):
    job = f"{method.capitalize()} linkage" + f", {metric}" * (metric != "euclidean")
    peers = {"fastcluster": partial(peer, method, metric)}
    return Row(job, data, n, d, goal, partial(ours, method, metric), peers, same_heights)


def single(n, d):
    row = race("single", inputs.blobs, n, d, 2)
    return with_variants(replace(row, peers={"quitefastmst": spanning_tree}))


def given(method):
    """Ten times the rows would be a hundred times the input, so there is no large variant."""
    row = race(method, inputs.blobs, 10_000, 2, 2)
    row = replace(row, job=f"{row.job} of distances", prepare=condensed)
    *variants, _ = with_variants(row, (inputs.duplicates,))
    return [*variants, replace(row, data=inputs.embeddings, d=64, kind="unlike")]


def unlike(*arguments):
    return replace(race(*arguments), kind="unlike")


def near_heights(ours, theirs):
    """Products lose digits, the more so in float32."""
    return np.allclose(np.sort(ours), np.sort(theirs), rtol=1e-3, atol=1e-3)


def tied_heights(ours, theirs):
    """Ties fall otherwise in the peer, which changes the tree a little."""
    return np.isclose(ours.sum(), theirs.sum(), rtol=0.02)


def with_small(row):
    return [row, replace(row, n=1000, goal=2, kind="small")]


def wide(method, data, n, d, metric="euclidean"):
    row = unlike(method, data, n, d, 2, metric)
    peers = {"a product and fastcluster": partial(on_products, method, metric)}
    return with_small(replace(row, peers=peers, check=near_heights))


def two_far_groups(n, d):
    rng = np.random.default_rng(0)
    return rng.uniform(-10, 10, (2, d))[rng.integers(2, size=n)] + rng.normal(size=(n, d))


def tied(*arguments):
    return with_small(replace(unlike(*arguments), check=tied_heights))


def with_graph(X):
    from sklearn.neighbors import kneighbors_graph

    return X, kneighbors_graph(X, 10)


def along_graph(X, graph):
    return shoal.AgglomerativeClustering(connectivity=graph).fit(X).distances_


def scikit_along_graph(X, graph):
    from sklearn.cluster import AgglomerativeClustering

    return AgglomerativeClustering(connectivity=graph, compute_distances=True).fit(X).distances_


ALONG_GRAPH = Row(
    "Ward linkage with connectivity",
    *(inputs.uniform, 10_000, 3, 2, along_graph, {"scikit-learn": scikit_along_graph}),
    *(same_heights, with_graph, "unlike"),
)

WARD = race("ward", inputs.blobs, 50_000, 2, 25, peer=on_vectors)
ROWS = [
    *single(500_000, 2),
    *single(200_000, 5),
    *with_variants(WARD),
    replace(WARD, n=10**6, goal=None, peers={}, kind="large"),
    *with_variants(race("centroid", inputs.blobs, 50_000, 2, 15, peer=on_vectors)),
    race("median", inputs.blobs, 50_000, 2, 15, peer=on_vectors),
    *with_variants(race("ward", inputs.embeddings, 10_000, 64, 4), (inputs.blobs, inputs.uniform)),
    *with_variants(race("average", inputs.blobs, 20_000, 2, 15)),
    *with_variants(race("complete", inputs.blobs, 20_000, 2, 15)),
    race("weighted", inputs.blobs, 20_000, 2, 15),
    unlike("average", inputs.embeddings, 10_000, 64, 2, "cosine"),
    unlike("complete", inputs.uniform, 10_000, 10, 2, "cityblock"),
    *with_small(unlike("average", inputs.uniform, 4000, 12, 2)),
    *with_small(unlike("centroid", inputs.heavy_tails, 4000, 12, 2)),
    *tied("ward", inputs.ratings, 4000, 12, 2),
    *tied("average", inputs.bits, 3000, 256, 2, "jaccard"),
    *wide("average", inputs.slow_spectrum, 8000, 256, "cosine"),
    *wide("ward", inputs.slow_spectrum, 4000, 768),
    *wide("centroid", inputs.uniform, 8000, 64),
    *wide("centroid", inputs.slow_spectrum, 8000, 768),
    wide("median", inputs.slow_spectrum, 8000, 768)[0],
    wide("centroid", two_far_groups, 8000, 384)[0],
    wide("ward", inputs.slow_spectrum, 8000, 768)[0],
    *wide("average", inputs.sparse_text, 4000, 20_000, "cosine"),
    *wide("ward", inputs.sparse_text, 4000, 20_000),
    *(tied("complete", real.housing, 8000, 9, 2) if real.IS_PRESENT else ()),
    *with_small(ALONG_GRAPH),
    *(
        row
        for method in ("single", "complete", "average", "ward", "centroid")
        for row in given(method)
    ),
]
