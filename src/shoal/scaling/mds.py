"""Multidimensional scaling by least stress: raw, Sammon's or ordinal."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.blas import serial_blas
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_positive
from shoal.geometry.metric import Metric, MetricName
from shoal.geometry.reference import Reference
from shoal.scaling.classical import MOST_DIMENSIONS, columns_of
from shoal.scaling.given import GivenMatrix, Names
from shoal.scaling.ordinal import OrdinalStress
from shoal.scaling.pairs import Pairs, as_lanes, empty_lanes, gather_pairs, require_room
from shoal.scaling.paths import require_connected, scale_paths
from shoal.scaling.placement import place
from shoal.scaling.principal import scale_columns
from shoal.scaling.projection import orient, scale_pairs
from shoal.scaling.sample import PairSample, as_map, sample_pairs
from shoal.scaling.search import Plan, Search, cheap_starts
from shoal.scaling.source import Source, map_rows, new_distances, read_source
from shoal.scaling.stress import Terms, tally

Loss = Literal["raw", "sammon", "ordinal"]

# A distance below this share of the largest is a zero that was rounded.
_ZERO = 1e-12
_MOST_ORDINAL_POINTS = 90_000  # Their pairs are numbered in 32 bits.
_MOST_STARTS = 10**6
_SCALE_RANGE = 100
_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True, eq=False)
class MDSResult:
    embedding: Floats
    loss: Loss
    stress: float  # Sammon's error under his loss, and otherwise stress1
    stress1: float  # Kruskal's stress-1
    raw_stress: float  # The weighted sum of squared errors
    normalized_stress: float  # The root of raw_stress over the weighted sum of squared lengths
    stress_shares: Floats  # Each point's share of the loss
    n_iter: int
    n_starts: int
    sample: PairSample
    curve: Floats | None  # Under the ordinal loss: distances, and in a second row their targets
    reference: Reference

    def transform(self, X: Any) -> Floats:
        """Place each new point where its own stress is least, leaving the map as it is."""
        count, distances = new_distances(self.reference, X)
        size, n_axes = self.embedding.shape
        with serial_blas():
            return map_rows(
                lambda rows: self._place(distances(rows), rows),
                (count, n_axes),
                size * n_axes,
                self.reference.metric,
            )

    def targets(self, distances: Floats) -> Floats:
        """The lengths that the map aims at for these distances."""
        if self.curve is None:
            return distances
        given, fitted = self.curve
        beyond = np.maximum(distances - given[-1], 0) * (fitted[-1] / (given[-1] or 1.0))
        return np.asarray(np.interp(distances, given, fitted) + beyond)

    def _place(self, distances: Floats, rows: Indexes) -> Floats:
        known = np.isfinite(distances)
        if not (reached := known.any(axis=1)).all():
            raise ValueError(
                f"Row {rows[reached.argmin()]} of X has no known, finite distance to a fitted "
                "point: give one or drop the row"
            )
        distances = np.where(known, distances, math.nan)
        relative = distances / np.fmax.reduce(distances, axis=1, keepdims=True).clip(1e-300)
        is_copy = relative <= _ZERO
        weights = known / np.fmax(relative, _ZERO) if self.loss == "sammon" else 1.0 * known
        places = place(self.embedding, self.targets(distances), weights)
        # A point at no distance from a fitted one is that point.
        copies = is_copy.any(axis=1)
        places[copies] = self.embedding[is_copy[copies].argmax(axis=1)]
        return places

    def __repr__(self) -> str:
        size, n_axes = self.embedding.shape
        return (
            f"MDSResult({size:,} points in {n_axes} dimensions, {self.loss} loss, "
            f"stress={self.stress:.4g})"
        )


def fit_mds(
    X: Any,
    n_components: int = 2,
    *,
    loss: Loss = "raw",
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    weights: ArrayLike | None = None,
    init: Literal["classical_mds", "random"] | ArrayLike = "classical_mds",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    eps: float = 1e-6,
    random_state: RandomSource = None,
    names: Names = None,
    n_jobs: int | None = None,
) -> MDSResult:
    """Map the rows of X. `shoal.MDS` describes the parameters.

    `weights` is a square or condensed matrix with a weight for each pair, where 0 leaves the pair
    out. `names` name the points in errors.
    """
    n_axes = as_integer(n_components, "n_components", 1, MOST_DIMENSIONS)
    if loss not in get_args(Loss):
        raise ValueError(f'loss must be "raw", "sammon" or "ordinal", got {loss!r}')
    if isinstance(init, str) and init not in ("classical_mds", "random"):
        raise ValueError(f'init must be "classical_mds", "random" or an array, got {init!r}')
    is_random = isinstance(init, str) and init == "random"
    if n_init != "auto":
        n_init = as_integer(n_init, 'n_init, unless it is "auto",', 1, _MOST_STARTS)
    limits = as_positive(eps, "eps", allow_zero=True), as_integer(max_iter, "max_iter")
    rng = as_generator(0 if random_state is None and not is_random else random_state)
    with threads(n_jobs), serial_blas():
        source = read_source(X, metric, metric_params, names)
        start = None if isinstance(init, str) else as_map(init, source.size, "init")
        pairs, pair_weights = _gather(source, weights, loss)
        if n_init == "auto":
            n_init = cheap_starts(source.size) if start is None else 1
        if start is not None:
            start, n_axes = _in_range(start, pairs.unit), start.shape[1]
        elif not is_random:
            start = _classical_start(source, pairs, n_axes)
        plan = Plan(start, n_axes, n_init, *limits, rng)
        return _solve(source, pairs, pair_weights, loss, plan, isinstance(init, str))


def stress_of(
    X: Any,
    embedding: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
) -> tuple[float, Floats]:
    """The stress-1 of any map of the rows of X, as it is scaled, and each point's share of it.

    `embedding` is the map, with a row of coordinates for each point.
    """
    source = read_source(X, metric, metric_params, None)
    points = as_map(embedding, source.size, "embedding")
    require_room(source.size, 8)
    pairs = gather_pairs(source)
    terms = Terms(pairs.values, _NO_WEIGHTS, pairs.starts, pairs.bands)
    errors = tally(terms, as_lanes(points / pairs.unit)).errors
    blank = tally(terms, empty_lanes((1,), source.size)).errors.sum()
    return math.sqrt(_share(errors.sum(), blank)), _shares(errors)


def _gather(source: Source, weights: Any, loss: Loss) -> tuple[Pairs, Pairs | None]:
    """The distances and their weights. A pair of weight zero becomes unknown."""
    require_room(source.size, (22 if loss == "ordinal" else 12) + (0 if weights is None else 12))
    if loss == "ordinal" and source.size > _MOST_ORDINAL_POINTS:
        raise ValueError(
            f"Ordinal scaling takes up to {_MOST_ORDINAL_POINTS:,} points: sample them"
        )
    pairs, pair_weights = gather_pairs(source), None
    if weights is not None:
        given = GivenMatrix(weights, "weights")
        if given.size != source.size:
            raise ValueError(
                f"weights must hold one number for each pair of the {source.size} points, "
                f"but it is for {given.size} points"
            )
        pair_weights = gather_pairs(Source(Metric("precomputed"), given.size, given.tile))
        unused = ~(pair_weights.values > 0)
        pairs.values[unused], pair_weights.values[unused] = math.nan, 0
        n_used = len(unused) - np.count_nonzero(unused)
        pairs = replace(pairs, is_complete=pairs.is_complete and n_used == math.comb(given.size, 2))
    if not pairs.is_complete:
        require_connected(pairs, source.names)
    return pairs, pair_weights


def _in_range(start: Floats, unit: float) -> Floats:
    """A given start in the unit of the pairs. Of one on another scale, only the shape is kept."""
    if unit / _SCALE_RANGE < np.abs(start).max() < unit * _SCALE_RANGE:
        return start / unit
    shape = start - start[0]
    return np.asarray(shape / (np.abs(shape).max() or 1.0))


def _classical_start(source: Source, pairs: Pairs, n_axes: int) -> Floats:
    if (points := columns_of(source)) is not None:
        return scale_columns(points, n_axes).projection(points) / pairs.unit
    return (
        scale_pairs(pairs, n_axes).coordinates if pairs.is_complete else scale_paths(pairs, n_axes)
    )


def _solve(
    source: Source, pairs: Pairs, weights: Pairs | None, loss: Loss, plan: Plan, may_turn: bool
) -> MDSResult:
    raw = Terms(pairs.values, weights.values if weights else _NO_WEIGHTS, pairs.starts, pairs.bands)
    search, unit, curve, error = Search(raw, plan), pairs.unit, None, 0.0
    if loss == "sammon" and search.blank:
        # The search draws a pair at distance zero together as it would a usual pair. The error,
        # which has no term for such a pair, leaves it out.
        terms = raw._replace(floor=_ZERO, stand_in=search.spread)
        found = Search(terms, plan).metric()
        terms = terms._replace(stand_in=math.inf)
        sums, errors = tally(raw, found.lanes), tally(terms, found.lanes).errors
        error = _share(errors.sum(), tally(terms, 0 * found.lanes).errors.sum())
    elif loss == "ordinal" and search.blank:
        ordinal = OrdinalStress(raw, plan.n_axes)
        found = search.ordinal(ordinal)
        ordinal.fit_targets(found.lanes, normalize=False)
        sums, curve, unit = tally(raw, found.lanes), ordinal.curve() * [[unit], [1]], 1.0
        errors = sums.errors
    else:
        found = search.metric()
        sums = tally(raw, found.lanes)
        errors = sums.errors
    normalized = math.sqrt(_share(sums.errors.sum(), sums.squares.sum()))
    stress1 = (
        math.sqrt(_share(sums.errors.sum(), 2 * search.blank)) if curve is None else normalized
    )
    embedding = np.ascontiguousarray(found.lanes[:, : source.size].T) * unit
    if may_turn:
        embedding = scale_columns(embedding, plan.n_axes).projection(embedding)
        orient(embedding)
    return MDSResult(
        embedding,
        loss,
        error if loss == "sammon" else stress1,
        stress1,
        float(sums.errors.sum()) / 2 * unit * unit * (weights.unit if weights else 1),
        normalized,
        _shares(errors),
        max(found.n_steps, 1),
        plan.n_starts,
        sample_pairs(source, embedding),
        curve,
        source.reference(np.arange(source.size)),
    )


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.inf if part else 0.0


def _shares(errors: Floats) -> Floats:
    return (
        np.asarray(errors / errors.sum()) if errors.any() else np.full(len(errors), 1 / len(errors))
    )
