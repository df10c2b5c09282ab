"""DENCLUE: each point climbs a Gaussian kernel density to its attractor.

Points whose attractor is too low are noise. Attractors that a dense path connects share a cluster,
as in Hinneburg and Keim (KDD 1998). The climb is that of Hinneburg and Gabriel (IDA 2007).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shoal.density.denclue.climb import SAME_PLACE, climb, shelters_at, summits
from shoal.density.denclue.field import Field, make_field, measure
from shoal.density.denclue.hills import Survey, map_hills, survey
from shoal.density.denclue.nearby import nearest
from shoal.density.denclue.passes import crossing_heights
from shoal.density.denclue.sample import bandwidths_to_try, distinct_rows
from shoal.density.grid.coordinates import (
    SpaceName,
    as_coordinates,
    as_given,
    bounds,
    origin_of,
    positive_or_auto,
)
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.threads import threads
from shoal.geometry.checks import as_weights
from shoal.geometry.options import as_flag
from shoal.geometry.union_find import number_by_first_row

# Under this share of the heaviest point's peak, the cutoff could matter to a logarithm.
_FAINT = 1e-2
# A single cluster scores at most 1.
_PARTED = 1.05
_TINY = float(np.finfo(np.float64).tiny)
# In bandwidths. Any farther place has a density of zero too, and its square would overflow.
_REMOTE = 1e150


@dataclass(frozen=True, eq=False)
class KernelDensity:
    """The distinct fitted rows, in bandwidths from `origin`, with weights that sum to 1."""

    points: Floats
    weights: Floats
    origin: Floats
    bandwidth: float
    metric: str

    @cached_property
    def field(self) -> Field:
        return make_field(frozen(self.points), self.weights)

    @property
    def log_peak(self) -> float:
        """The log density at the top of one kernel that holds all the weight."""
        d = 2 if self.metric == "geographic" else len(self.origin)
        return -d * (math.log(self.bandwidth) + math.log(2 * math.pi) / 2)

    def places(self, X: Any) -> Floats:
        return self.scaled(as_coordinates(X, self.metric, len(self.origin)))

    def scaled(self, coordinates: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return frozen(((coordinates - self.origin) / self.bandwidth).clip(-_REMOTE, _REMOTE))

    def as_density(self, heights: Any) -> Any:
        # In hundreds of dimensions a density leaves the range of floats, though a height does not.
        with np.errstate(over="ignore", divide="ignore"):
            return np.exp(np.log(heights) + self.log_peak)

    def at(self, X: Any) -> Floats:
        """The density at new points."""
        densities: Floats = self.as_density(measure(self.field, self.places(X))[0])
        return densities

    def log_at(self, X: Any) -> Floats:
        """Its logarithm, which stays finite beyond the cutoff."""
        places = self.places(X)
        heights, lifts = measure(self.field, places)[0], np.zeros(len(places))
        faint = np.flatnonzero(heights < _FAINT * self.weights.max())
        if len(faint):
            lifts[faint] = nearest(self.points, 1, places[faint]).distances[:, 0] ** 2
            heights[faint] = measure(self.field, places[faint], lifts[faint])[0]
        return np.log(np.maximum(heights, _TINY)) - lifts / 2 + self.log_peak

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "field"}


@dataclass(frozen=True, eq=False)
class DENCLUEResult:
    labels: Indexes
    density: Floats  # At each row
    attractors: Floats  # Those at or above the noise density, highest first
    attractor_densities: Floats
    attractor_labels: Indexes
    join: bool
    estimate: KernelDensity
    level: float  # The noise density as a share of the estimate's peak
    scouts: Indexes  # Among the estimate's points
    scout_labels: Indexes
    tops: Floats  # The attractors in the estimate's coordinates

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def bandwidth(self) -> float:
        return self.estimate.bandwidth

    @property
    def noise_density(self) -> float:
        return float(self.estimate.as_density(self.level)) if self.level > _TINY else 0.0

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the density at new points."""
        return self.estimate.log_at(X)

    def predict(self, X: Any) -> Indexes:
        """The cluster that each new point climbs to, or -1."""
        return self._label(self.estimate.places(X))

    def _label(self, places: Floats) -> Indexes:
        if not len(self.tops):
            return np.full(len(places), -1, np.intp)
        field, scouts = self.estimate.field, self.estimate.points[self.scouts]
        climbs = climb(field, places, shelters_at(field, scouts, self.level) if self.join else None)
        labels = self.scout_labels[climbs.shelters]
        alone = climbs.shelters < 0
        if alone.any():
            tops, hills = summits(field, climbs.ends[alone])
            found = nearest(self.tops, 1, tops)
            closest, is_known = found.rows[:, 0], found.distances[:, 0] <= SAME_PLACE
            if self.join:
                # A hill that no fitted row climbed may still be part of a cluster.
                new = ~is_known & (measure(field, tops)[0] >= self.level)
                passes = crossing_heights(field, tops[new], self.tops[closest[new]], self.level)
                is_known[new] = passes >= self.level
            labels[alone] = np.where(is_known, self.attractor_labels[closest], -1)[hills]
        return labels

    def __repr__(self) -> str:
        return (
            f"DENCLUEResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"{np.count_nonzero(self.labels < 0):,} noise, bandwidth={self.bandwidth:g}, "
            f"noise_density={self.noise_density:g})"
        )


def fit_denclue(
    X: Any,
    bandwidth: float | Literal["auto"] = "auto",
    *,
    noise_density: float | Literal["auto"] = "auto",
    join: bool = True,
    metric: SpaceName = "euclidean",
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> DENCLUEResult:
    """Cluster the rows of X. `shoal.DENCLUE` describes the parameters."""
    width = positive_or_auto(bandwidth, "bandwidth")
    threshold = positive_or_auto(noise_density, "noise_density", allow_zero=True)
    join = as_flag(join, "join")
    with threads(n_jobs):
        coordinates = as_coordinates(X, metric)
        given = as_weights(sample_weight, len(coordinates))
        points, weights, places = distinct_rows(coordinates, given)
        widths = [width] if width else bandwidths_to_try(points, weights)
        estimates = [_estimate(points, weights, each, metric) for each in widths]
        estimate, scouted = _best_survey(estimates, threshold, bool(join))
        hills = map_hills(estimate.field, estimate.points, scouted, bool(join))

        dense = hills.top_groups >= 0
        tops = hills.tops[dense]
        found = DENCLUEResult(
            hills.groups[places],
            estimate.as_density(hills.heights)[places],
            as_given(tops * estimate.bandwidth + estimate.origin, metric),
            estimate.as_density(hills.top_heights[dense]),
            hills.top_groups[dense],
            bool(join),
            estimate,
            hills.level,
            hills.scouts,
            hills.groups[hills.scouts],
            tops,
        )
        weightless = np.flatnonzero(places < 0)
        if len(weightless):
            rest = estimate.scaled(coordinates[weightless])
            found.labels[weightless] = found._label(rest)
            found.density[weightless] = estimate.as_density(measure(estimate.field, rest)[0])
    _renumber(found.labels, found.attractor_labels, found.scout_labels)
    return found


def _estimate(points: Floats, weights: Floats, bandwidth: float, metric: str) -> KernelDensity:
    origin = origin_of(bounds(points), bandwidth, "bandwidth")
    scaled = frozen((points - origin) / bandwidth)
    if max(scaled.max(), -scaled.min()) >= _REMOTE:
        raise ValueError(f"bandwidth {bandwidth:g} is too small beside the values of X: raise it")
    return KernelDensity(scaled, weights / weights.sum(), origin, bandwidth, metric)


def _best_survey(
    estimates: list[KernelDensity], threshold: float | None, join: bool
) -> tuple[KernelDensity, Survey]:
    """The first bandwidth that parts the points, or else the widest of all. The choice depends
    on neither `threshold` nor `join`."""
    best, found = estimates[0], None
    for each in estimates if len(estimates) > 1 else ():
        tried = survey(each.field, each.points, each.weights, None, True)
        if found is None or tried.score > _PARTED or each.bandwidth > best.bandwidth:
            best, found = each, tried
        if tried.score > _PARTED:
            break
    if found is None or threshold is not None or not join:
        level = None if threshold is None else _as_level(threshold, best)
        found = survey(best.field, best.points, best.weights, level, join)
    return best, found


def _as_level(density: float, estimate: KernelDensity) -> float:
    if not density:
        return _TINY
    # No height exceeds 1.
    return max(_TINY, math.exp(min(1.0, math.log(density) - estimate.log_peak)))


def _renumber(labels: Indexes, attractor_labels: Indexes, scout_labels: Indexes) -> None:
    """Number the clusters by their first rows, in place."""
    joined = np.concatenate([labels, attractor_labels, scout_labels])
    numbers = number_by_first_row(joined.astype(np.int32))
    labels[:], attractor_labels[:], scout_labels[:] = np.split(
        numbers, [len(labels), len(labels) + len(attractor_labels)]
    )
