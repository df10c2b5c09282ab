"""Clustering without parameters, as a function: decide on a sample, then label every row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.auto.count import with_count
from shoal.auto.grain import smooth
from shoal.auto.graph import neighbor_graph
from shoal.auto.peaks import density_peaks
from shoal.auto.reasons import explain
from shoal.auto.result import AutoResult, Rival
from shoal.auto.rivals import rank_rivals
from shoal.auto.sample import coordinates, draw_rows
from shoal.auto.search import Finding, search
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.blas import serial_blas
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_weights, is_sparse
from shoal.geometry.copies import first_copies
from shoal.geometry.metric import MetricName
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.symmetry import require_symmetric
from shoal.geometry.union_find import number_by_first_row

_BATCH_ROWS = 2**17


def fit_auto(
    X: Any,
    n_clusters: int | None = None,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
    rank_runners_up: bool = True,
) -> AutoResult:
    """Cluster the rows of X. `shoal.AutoCluster` describes the parameters, but for
    `rank_runners_up`, which saves time if it is off and changes no label."""
    count = None if n_clusters is None else as_integer(n_clusters, "n_clusters, unless it is None,")
    rng = as_generator(random_state)
    with threads(n_jobs), serial_blas():
        space = make_space(X, metric, metric_params)
        require_symmetric(space)
        given = as_weights(sample_weight, space.size)
        weights = np.ones(space.size) if given is None else given
        rivals: tuple[Rival, ...] = ()
        if space.metric.name == "precomputed" and is_sparse(space.data):
            rows = np.flatnonzero(weights)
            finding = _search_graph(space, rows, weights, count)
            chosen = finding.labels
        else:
            rows, shares = draw_rows(space, weights, rng)
            points, cells = coordinates(space, rows)
            finding, chosen = _search_points(points, cells, shares, count, rng)
            if rank_runners_up:
                rivals = rank_rivals(space, rows, points, shares, chosen, weights.sum(), rng)
        reference = Reference.of(space, rows)
        labels = number_by_first_row(_spread(space, reference, chosen))
    method, reason = explain(finding, count)
    if len(rows) < np.count_nonzero(weights):
        reason += (
            f" This was decided on {len(rows):,} rows, and each other row follows its nearest."
        )
    settings = {
        "n_clusters": int(labels.max()) + 1,
        "n_peaks": finding.n_peaks,
        "n_gaussians": finding.n_gaussians,
        "sample_size": len(rows),
    }
    has_groups = bool(finding.labels.max() > 0)
    return AutoResult(labels, method, settings, reason, rivals, has_groups, reference)


def _search_points(
    points: Floats, cells: Floats, weights: Floats, count: int | None, rng: np.random.Generator
) -> tuple[Finding, Indexes]:
    """What was found, and the label of each row once the count is met."""
    smoothed, firsts = smooth(points, cells, weights, rng), first_copies(points)
    if smoothed.are_piles:
        finding = Finding(np.arange(len(smoothed.points)), len(smoothed.points))
    else:
        finding = search(smoothed.points, smoothed.weights, rng)
    distinct, copies = np.unique(firsts, return_inverse=True)
    if np.array_equal(distinct, smoothed.origins):
        labels = finding.labels
    else:
        nearest = make_space(smoothed.points).nearest(1, queries=points[distinct])
        labels = finding.labels[nearest.rows[:, 0]]
    finding = finding._replace(labels=number_by_first_row(labels[copies], len(smoothed.points)))
    if count is None:
        return finding, finding.labels
    if count > len(distinct):
        raise ValueError(
            f"n_clusters={count}, but there are only n_samples={len(distinct)} distinct rows to "
            "decide on: ask for fewer clusters"
        )
    masses = np.asarray(np.bincount(copies, weights), float)
    return finding, with_count(points[distinct], masses, finding.labels[distinct], count, rng)[
        copies
    ]


def _search_graph(space: Space, rows: Indexes, weights: Floats, count: int | None) -> Finding:
    if count is not None:
        raise ValueError(
            "A number of clusters needs every distance, and this sparse matrix lacks some: pass a "
            "dense one, or leave the number out"
        )
    graph = neighbor_graph(make_space(space.data[rows][:, rows], "precomputed"))
    labels = density_peaks(graph, weights[rows] / weights.max())
    return Finding(labels, int(labels.max()) + 1)


def _spread(space: Space, reference: Reference, chosen: Indexes) -> Indexes:
    """Every row's label: its own if it is in the sample, and else its nearest such row's."""
    labels, members = np.full(space.size, -1), np.zeros(space.size, bool)
    labels[reference.rows], members[reference.rows] = chosen, True
    others = np.flatnonzero(~members)
    for start in range(0, len(others), _BATCH_ROWS):
        rows = others[start : start + _BATCH_ROWS]
        if reference.points is None or space.metric.name == "gower":
            nearest = space.nearest(1, rows=rows, members=members).rows[:, 0]
        else:
            nearest = reference.nearest(space.data[rows], 1).rows[:, 0]
        labels[rows] = np.where(nearest < 0, -1, labels[nearest])
    return labels
