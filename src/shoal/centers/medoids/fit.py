"""k-medoids: k of the rows, such that the summed distance to the nearest of them is least."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shoal.centers.choose_k import CostsByK, choose_k
from shoal.centers.counts import as_count, warn_of_empty_clusters
from shoal.centers.medoids.block import topped_up
from shoal.centers.medoids.ledger import refuse_overflow
from shoal.centers.medoids.queries import medoid_distances, nearest_medoids, own_nearest_medoids
from shoal.centers.medoids.search import Search
from shoal.centers.medoids.tiles import Tiles
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_weights, is_sparse
from shoal.geometry.copies import first_copies
from shoal.geometry.formulas import CHEBYSHEV
from shoal.geometry.magnitude import scale_of
from shoal.geometry.metric import MetricName
from shoal.geometry.options import as_flag
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace

# Exact swaps take time in the square of this: some minutes.
MOST_EXACT_ROWS = 500_000
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_MEDOID = 5000, 40
# Beyond this, the squares inside a distance may overflow.
_LARGEST_DISTANCE, _HARMLESS_CELL = 1e150, 1e60
_BOUNDED_METRICS = ("correlation", "cosine", "hamming", "jaccard")
_TELLING_COLUMNS = 16


@dataclass(frozen=True, eq=False)
class MedoidsResult:
    """Clusters are numbered in the order of their medoids' rows."""

    labels: Indexes
    inertia: float
    medoids: Reference
    costs_by_k: CostsByK | None = None

    @property
    def medoid_indices(self) -> Indexes:
        return self.medoids.rows

    @property
    def centers(self) -> Any:
        """The medoids' rows of the input, or None for given distances."""
        return self.medoids.points

    @property
    def n_clusters(self) -> int:
        return len(self.medoids.rows)

    def predict(self, X: Any) -> Indexes:
        """The cluster of each new point's nearest medoid; the lowest on a tie."""
        return nearest_medoids(self.medoids, X)[0]

    def transform(self, X: Any) -> Floats:
        """The distance from each new point to each medoid."""
        return medoid_distances(self.medoids, X)

    def cost(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of other points at these medoids."""
        least = nearest_medoids(self.medoids, X)[1]
        weights = as_weights(sample_weight, len(least))
        return float((least if weights is None else least * weights).sum())

    def __repr__(self) -> str:
        return (
            f"MedoidsResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"inertia={self.inertia:g})"
        )


def fit_kmedoids(
    X: Any,
    n_clusters: int | Literal["auto"] = 8,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    method: Literal["exact", "sampled"] = "exact",
    sample_size: int | None = None,
    init: ArrayLike | None = None,
    n_init: int = 1,
    refine: bool = True,
    sample_weight: ArrayLike | None = None,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> MedoidsResult:
    """Cluster the rows of X. `shoal.KMedoids` describes the parameters."""
    if method not in ("exact", "sampled"):
        raise ValueError(f'method must be "exact" or "sampled", got {method!r}')
    if sample_size is not None:
        sample_size = as_integer(sample_size, "sample_size")
        if method != "sampled":
            raise ValueError('sample_size needs method="sampled"')
    n_init, rng = as_integer(n_init, "n_init"), as_generator(random_state)
    with threads(n_jobs):
        space = make_space(X, metric, metric_params)
        count = as_count(n_clusters, "n_clusters", space.size)
        given = as_weights(sample_weight, space.size)
        weights = np.ones(space.size) if given is None else given
        start = None if init is None else _as_start(init, count, space.size)
        rows, shares, places = _distinct_rows(space, weights)
        _check_distances(space)
        if method == "exact" and len(rows) > MOST_EXACT_ROWS:
            raise ValueError(
                f"Exact swaps take up to {MOST_EXACT_ROWS:,} distinct rows, and X has "
                f'{len(rows):,}: use method="sampled"'
            )
        tiles = Tiles(space, rows)
        search = Search(tiles, shares, rng, as_flag(refine, "refine"))

        def run(k: int) -> MedoidsResult:
            if k >= len(rows):
                return _result(space, topped_up(rows, k, space.size), weights)
            first = None if start is None else topped_up(places[start], k, len(rows))
            size = sample_size or max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_MEDOID * k)
            medoids = search.medoids(k, first, size if method == "sampled" else None)
            return _result(space, rows[medoids], weights)

        def best_run(k: int) -> tuple[MedoidsResult, Indexes, float]:
            result = min((run(k) for _ in range(n_init)), key=lambda result: result.inertia)
            return result, result.labels, result.inertia

        with tiles.in_use():
            if count is None:
                result, record = choose_k(
                    best_run, lambda some: space.tile(some, some), space.size, rng, given
                )
                return replace(result, costs_by_k=record)
            result = best_run(count)[0]
    if (found := np.count_nonzero(np.bincount(result.labels, weights))) < count:
        warn_of_empty_clusters(f"X has only {found} distinct points, fewer than n_clusters={count}")
    return result


def _as_start(init: ArrayLike, count: int | None, n_rows: int) -> Indexes:
    rows = np.asarray(init)
    if (
        rows.dtype.kind not in "iu"
        or rows.shape != (count,)
        or len(np.unique(rows)) != count
        or not 0 <= rows.min() <= rows.max() < n_rows
    ):
        raise ValueError(
            f"init must be None or n_clusters different row numbers below {n_rows}, got {init!r}"
        )
    return rows.astype(np.intp)


def _distinct_rows(space: Space, weights: Floats) -> tuple[Indexes, Floats, Indexes]:
    """The first of each set of copies that has weight, the sets' relative weights, and for every
    row the place of its set, or -1."""
    firsts = np.arange(space.size)
    if isinstance(space, TreeSpace):
        # A few of the columns mostly show that no two rows are alike.
        step = space.rows.shape[1] // _TELLING_COLUMNS
        if step < 2 or (first_copies(frozen(space.rows[:, ::step])) != firsts).any():
            firsts = first_copies(space.rows)
    weighty = np.flatnonzero(weights)
    leaders = np.full(space.size, -1)
    leaders[firsts[weighty[::-1]]] = weighty[::-1]
    rows = np.flatnonzero(leaders[firsts] == np.arange(space.size))
    places = np.where(leaders[firsts] < 0, -1, np.searchsorted(rows, leaders[firsts]))
    # A power of two keeps the sums in range and changes no comparison.
    scaled = np.ldexp(weights[weighty], -math.frexp(weights.max())[1])
    return rows, np.asarray(np.bincount(places[weighty], scaled), float), places


def _check_distances(space: Space) -> None:
    if space.metric.name in _BOUNDED_METRICS:
        return
    if (
        isinstance(space, TreeSpace)
        and space.formula.code <= CHEBYSHEV
        and 1 / scale_of(space.rows) < _HARMLESS_CELL
    ):
        return
    if space.metric.name != "precomputed":
        reach = space.tile(np.arange(1), np.arange(space.size))[0]
        if not reach.max() < _LARGEST_DISTANCE:
            raise ValueError(
                f"Rows 0 and {reach.argmax()} are {reach.max():g} apart, but distances must be "
                f"below {_LARGEST_DISTANCE:g}: scale the columns down"
            )
    elif is_sparse(space.data):
        stored = space.data.tocoo()
        counts = np.bincount(stored.row[stored.row != stored.col], minlength=space.size)
        if counts.min() < space.size - 1:
            raise ValueError(
                f"k-medoids needs every distance, but row {counts.argmin()} of the sparse matrix "
                "lacks some: pass a dense one, as from scipy.sparse.csgraph.shortest_path"
            )


def _result(space: Space, medoids: Indexes, weights: Floats) -> MedoidsResult:
    reference = Reference.of(space, np.sort(medoids))
    labels, least = own_nearest_medoids(reference, space)
    with np.errstate(over="ignore"):
        inertia = float((least * weights).sum())
    refuse_overflow(inertia)
    return MedoidsResult(labels, inertia, reference)
