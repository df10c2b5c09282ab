"""Linkage against fastcluster, and single linkage against quitefastmst's spanning tree."""

from dataclasses import replace
from functools import partial

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants


def ours(method, metric, y):
    return shoal.linkage(y, method, metric)[:, 2]


def on_matrix(method, metric, y):
    import fastcluster

    return fastcluster.linkage(y, method, metric)[:, 2]


def on_vectors(method, metric, X):
    import fastcluster

    return fastcluster.linkage_vector(X, method, metric)[:, 2]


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
    *(
        row
        for method in ("single", "complete", "average", "ward", "centroid")
        for row in given(method)
    ),
]
