"""k-means on Dask: Lloyd's rounds over all the rows, from centers fitted to a weighted sample.

The sample is drawn twice, each time half evenly and half by the rows' costs: first at the mean,
then at centers fitted to the first sample. Small remote groups are thus in it (Bachem, Lucic and
Krause, 2018). The rounds stop, count and refill empty clusters as `centers.means.lloyd` does.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.centers.kmeans import METRICS, fit_kmeans, lloyd_step
from shoal.centers.means import forms
from shoal.centers.means.points import SPHERICAL
from shoal.centers.means.result import CentersResult
from shoal.centers.means.seeding import draw_rows
from shoal.distributed.blocks import (
    Cells,
    all_blocks,
    as_blocks,
    count_rows,
    each_block,
    in_chunk,
    sent_once,
)
from shoal.distributed.connection import active_client, compute
from shoal.distributed.extra import da
from shoal.distributed.placement import assign
from shoal.engine.arrays import Floats, Integers, Reals
from shoal.engine.progress import outer_stage
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_points, as_positive
from shoal.geometry.copies import first_copies

_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTER = 2**14, 100


@dataclass(frozen=True, eq=False)
class KMeansResult:
    """The fit of `kmeans`. Its `labels` are a lazy Dask array, chunked like the input."""

    labels: Any  # A lazy Dask array
    centers: Floats
    inertia: float
    n_iter: int
    metric: str

    @property
    def in_memory(self) -> CentersResult:
        """The model without its labels, which can be saved or used without Dask."""
        return _model(self.centers, self.metric, self.inertia, self.n_iter)

    def predict(self, X: Any) -> Integers:
        """The nearest center of each row in memory. `assign` takes Dask collections."""
        return self.in_memory.predict(X)


def kmeans(
    X: Any,
    n_clusters: int = 8,
    *,
    init: Any = "sample",
    metric: str = "euclidean",
    max_iter: int = 300,
    tol: float = 1e-4,
    random_state: RandomSource = None,
) -> KMeansResult:
    """Cluster the rows of a Dask array or frame. `init` is "sample" or an array of centers, and
    `shoal.KMeans` describes the other parameters."""
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, got {metric!r}")
    count, max_iter = as_integer(n_clusters, "n_clusters"), as_integer(max_iter, "max_iter")
    tol, rng = as_positive(tol, "tol", allow_zero=True), as_generator(random_state)
    blocks = as_blocks(X)
    shape = (count, blocks.shape[1])
    if init != "sample" if isinstance(init, str) else np.shape(init) != shape:
        raise ValueError(f'init must be "sample" or an array of centers of shape {shape}')
    start = None if isinstance(init, str) else forms.inner_centers(init, metric, "init")

    width = 3 if metric == "geographic" else shape[1]
    chunks = (blocks.chunks[0], (width,))
    points = each_block(_prepare, blocks, chunks=chunks, dtype=float, metric=metric)
    # Workers spill what does not fit. A local scheduler cannot, so it reads X in every round.
    points = points.persist() if active_client() else points
    sizes, mean, variance = _moments(points)
    as_integer(count, "n_clusters", 1, sum(sizes))
    if start is None:
        start = _sampled_start(points, sizes, mean, count, metric, rng)
    inner, n_iter = _settle(points, start, metric, max_iter, tol * variance)

    centers = forms.outer_centers(inner, metric)
    model = _model(centers, metric)
    costs = compute("measuring", each_block(_cost, blocks, model=sent_once(model)))
    rows = da.Array(blocks.dask, blocks.name, (sizes, blocks.chunks[1]), meta=blocks._meta)
    return KMeansResult(assign(model, rows), centers, float(costs[0].sum()), n_iter, metric)


def _model(centers: Floats, metric: str, inertia: float = 0.0, n_iter: int = 0) -> CentersResult:
    return CentersResult(np.empty(0, np.int32), centers, inertia, n_iter, metric)


def _prepare(index: int, block: Any, metric: str) -> Reals:
    if not len(block):
        return np.empty((0, 3 if metric == "geographic" else block.shape[1]))
    points: Reals = in_chunk(index, as_points, block)
    if metric in SPHERICAL:
        points = in_chunk(index, forms.unit_vectors, points, metric)
    return points


def _cost(index: int, block: Any, model: CentersResult) -> Cells:
    return Cells.of([model.cost(block) if len(block) else 0.0])


def _moments(points: Any) -> tuple[tuple[int, ...], Floats, float]:
    """The chunks' sizes, the mean row, and the mean of the columns' variances."""
    found = compute("reading", each_block(_chunk_moments, points))[0]
    sizes, means, variances = zip(*found.flat, strict=True)
    shares = np.array(sizes) / count_rows(sizes, points.shape[1])
    mean = shares @ np.array(means)
    return sizes, mean, float(shares @ (((means - mean) ** 2).mean(axis=1) + variances))


def _chunk_moments(index: int, block: Reals) -> Cells:
    if not len(block):
        return Cells.of([(0, np.zeros(block.shape[1]), 0.0)])
    variance = forms.make_points(block, "euclidean", None, False).variance()
    return Cells.of([(len(block), block.mean(axis=0, dtype=float), variance)])


def _settle(
    points: Any, centers: Floats, metric: str, max_iter: int, tolerance: float
) -> tuple[Floats, int]:
    chunks = ((len(centers),) * points.numblocks[0], (centers.shape[1] + 1,))
    with outer_stage("moving centers", max_iter) as advance:
        for done in range(1, max_iter + 1):
            advance(done - 1)
            parts = each_block(
                _totals, points, chunks=chunks, dtype=float, centers=sent_once(centers)
            )
            totals = compute("round", parts.reshape(-1, len(centers), chunks[1][0]).sum(axis=0))[0]
            if not totals[:, -1].all():
                _refill(points, centers, totals)
            sums, masses = totals[:, :-1], totals[:, -1:]
            scales = np.linalg.norm(sums, axis=1, keepdims=True) if metric in SPHERICAL else masses
            moved = np.divide(sums, scales, out=centers.copy(), where=(masses > 0) & (scales > 0))
            shift, centers = ((moved - centers) ** 2).sum(), moved
            if shift <= tolerance:
                break
    if (found := np.count_nonzero(masses)) < len(centers):
        from sklearn.exceptions import ConvergenceWarning

        message = f"Only {found} of the {len(centers)} clusters have rows: lower n_clusters"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return centers, done


def _totals(index: int, block: Reals, centers: Floats) -> Floats:
    """Each cluster's sum, and in a last column its number of rows."""
    if not len(block):
        return np.zeros((len(centers), centers.shape[1] + 1))
    step = lloyd_step(block, centers)
    return np.column_stack([step.sums, step.masses])


def _refill(points: Any, centers: Floats, totals: Floats) -> None:
    """Give the empty clusters the rows that lie farthest from their centers."""
    empty = np.flatnonzero(totals[:, -1] == 0)
    lists = each_block(_farthest, points, centers=sent_once(centers), count=len(empty))
    found = [row for rows in compute("refill", lists)[0].flat for row in rows]
    found.sort(key=lambda row: -row[0])
    for cluster, (_, source, point) in zip(empty, found, strict=False):
        totals[cluster] = np.append(point, 1)
        totals[source] -= totals[cluster]


def _costs(block: Reals, centers: Floats) -> tuple[Integers, Floats]:
    labels = _model(centers, "euclidean").predict(block)
    return labels, forms.make_points(block, "euclidean", None, False).costs(centers, labels)


def _farthest(index: int, block: Reals, centers: Floats, count: int) -> Cells:
    if not len(block):
        return Cells.of([[]])
    labels, costs = _costs(block, centers)
    count = min(count, len(block))
    rows = np.argpartition(costs, -count)[-count:]
    return Cells.of([[(costs[i], labels[i], block[i].copy()) for i in rows if costs[i] > 0]])


def _sampled_start(
    points: Any,
    sizes: tuple[int, ...],
    mean: Floats,
    count: int,
    metric: str,
    rng: np.random.Generator,
) -> Floats:
    total = _SAMPLE_ROWS + _SAMPLE_ROWS_PER_CENTER * count
    centers = da.from_array(Cells.of([mean[None]]), chunks=1, meta=np.empty((0, 0), object))
    for seed in rng.integers(2**63, size=2).tolist():
        options = {"rate": total / sum(sizes), "least": total // len(sizes), "seed": seed}
        sample = each_block(_draw, points, centers, **options)
        centers = all_blocks(_fit_sample, sample, count, metric, seed)
    start: Floats = compute("seeding", centers)[0].item()
    return start


def _draw(index: int, block: Reals, centers: Cells, rate: float, least: int, seed: int) -> Cells:
    """Some rows, and how many rows each stands for."""
    size = max(least, int(rate * len(block)) + 1)
    if size >= len(block):
        return Cells.of([(block, np.ones(len(block)))])
    costs = _costs(block, centers.item())[1]
    shares = 1 / len(block) + costs / (costs.sum() or 1)
    rows = draw_rows(shares, size, np.random.default_rng([seed, index]))
    return Cells.of([(block[rows], shares.sum() / (size * shares[rows]))])


def _fit_sample(cells: Cells, count: int, metric: str, seed: int) -> Floats:
    points, weights = (np.concatenate(part) for part in zip(*cells.flat, strict=True))
    distinct = np.unique(first_copies(as_points(points)))
    if len(distinct) <= count:
        return np.resize(points[distinct], (count, points.shape[1])).astype(float)
    inner = "cosine" if metric in SPHERICAL else metric
    with threads(1):
        found = fit_kmeans(points, count, metric=inner, sample_weight=weights, random_state=seed)
    return found.centers
