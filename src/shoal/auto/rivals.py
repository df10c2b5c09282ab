"""Runs the usual single methods beside the choice, and ranks them by how well they agree."""

from typing import Any

import numpy as np

from shoal.auto.graph import NEIGHBORS
from shoal.auto.result import Rival
from shoal.auto.sample import in_proportion
from shoal.centers.kmeans import fit_kmeans
from shoal.centers.mixture.fit import fit_mixture
from shoal.density.hdbscan.fit import fit_hdbscan
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.geometry.backings import make_space
from shoal.geometry.copies import first_copies
from shoal.geometry.metric import Metric
from shoal.geometry.space import Space
from shoal.hierarchy.cut import cut_tree
from shoal.hierarchy.linkage import linkage
from shoal.metrics.external import adjusted_rand_score

# Fewer for other metrics, whose distances may be slow to compute.
_MOST_ROWS, _MOST_MEASURED_ROWS = 1000, 600
_SMALLEST_SHARE = 0.02


def rank_rivals(
    space: Space,
    rows: Indexes,
    points: Floats,
    shares: Floats,
    labels: Indexes,
    total: float,
    rng: np.random.Generator,
) -> tuple[Rival, ...]:
    """`points`, `shares` and `labels` belong to `rows`, which stand for a weight of `total`."""
    is_flat, some = space.metric == Metric(), rng.permutation(len(rows))
    count = min(max(shares.sum(), len(rows)), _MOST_ROWS if is_flat else _MOST_MEASURED_ROWS)
    some = some[in_proportion(shares[some], int(count), rng)]
    rows, points, labels = rows[some], frozen(points[some]), labels[some]
    n_distinct = len(np.unique(first_copies(points)))
    if n_distinct < 3:
        return ()
    k, found = min(int(labels.max()) + 1, n_distinct), list[Rival]()

    def enter(method: str, settings: dict[str, int], theirs: Integers) -> None:
        agreement = float(adjusted_rand_score(labels, theirs))
        found.append(Rival(method, settings, len(np.unique(theirs[theirs >= 0])), agreement))

    # On so few rows a matrix is as quick as a tree, and its kernels compile in far less time.
    everyone = np.arange(len(rows))
    distances = make_space(points).tile(everyone, everyone) if is_flat else space.tile(rows, rows)
    given: dict[str, Any] = {"metric": "precomputed"}
    if k > 1 and is_flat:
        enter("kmeans", {"k": k}, fit_kmeans(points, k, n_init=1, random_state=rng).labels)
        enter("gmm", {"k": k}, fit_mixture(points, k, random_state=rng).labels)
    elif k > 1:
        from shoal.centers.medoids.fit import fit_kmedoids

        enter("kmedoids", {"k": k}, fit_kmedoids(distances, k, random_state=rng, **given).labels)
    if k > 1:
        rule = "ward" if is_flat else "average"
        enter(rule, {"k": k}, cut_tree(linkage(distances, rule, **given), k).ravel())
    size = max(2, round(_SMALLEST_SHARE * len(rows)), min(5, len(rows) // 2))
    samples = min(size, NEIGHBORS)
    theirs = fit_hdbscan(distances, size, min_samples=samples, **given).labels
    full_size = max(size, round(min(total, 2.0**53) * size / len(rows)))
    enter("hdbscan", {"min_cluster_size": full_size, "min_samples": samples}, theirs)
    return tuple(sorted(found, key=lambda rival: -rival.agreement))
