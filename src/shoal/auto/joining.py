"""Joins the Gaussians of a cover into groups, wherever the rows show no valley between them.

A mixture spends several components on one bent, flat or skewed group, and sets their borders where
the rows happen to be thin. So a valley counts for less where the cover shows signs of that.
"""

import math
from statistics import NormalDist

import numpy as np

from shoal.auto.cover import Coverer, covariances_of, crossings
from shoal.auto.graph import evenness, neighbor_graph
from shoal.auto.valleys import valley_depth
from shoal.centers.mixture.model import Mixture
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.backings import make_space
from shoal.geometry.union_find import number_by_first_row

# The share of false valleys allowed among those that are kept.
_FALSE_SHARE = 0.01
# Taken off a valley's depth: for the search for it, for the square of the bend in radians, and for
# each standard error of flatness. Bend and flatness count up to 2.
_SEARCH, _BEND, _FLATNESS = 0.5, 0.7, 0.4
# Also for each axis past two, over the root of the rows: a direction chosen among many flatters.
_FREEDOM = 1.5
# Added for each of up to 2 standard errors by which the cover is clear of any misfit. That takes
# rows to show, so it grows in between these counts.
_TRUE_FIT, _TELLING_ROWS = 0.7, (200, 600)
# A component this many times lower than the peaks on both sides is itself a valley.
_LOW = 2.0
# A crossing is worth this many standard errors. The faces of an even cube cross too.
_CROSSING = 2.0
# A shape may curl around a valley. With more axes, a way around a plain valley is far more often
# one wide component that has gathered the strays of both sides.
_MOST_SHAPE_AXES, _PLAIN = 3, 4.0


def join_components(coverer: Coverer, mixture: Mixture, members: Indexes, doubt: float) -> Indexes:
    """The group of each component. `members` is the component of each row, and `doubt` is taken
    off the depth of every valley."""
    k = mixture.n_components
    if k == 1:
        return np.zeros(1, np.intp)
    links, apart = (
        _links(coverer, mixture, members, doubt + _doubt(coverer, mixture)),
        crossings(mixture, coverer.scales),
    )
    apart &= doubt < _CROSSING
    if coverer.points.shape[1] > _MOST_SHAPE_AXES:
        for score, one, other in links:
            apart[one, other] = apart[other, one] = apart[one, other] or score > _PLAIN
    heights, counts = mixture.score_samples(mixture.means), np.bincount(members, minlength=k)

    def join(limit: float) -> tuple[Indexes, list[float]]:
        leaders, scores = np.arange(k), []
        for score, one, other in links:
            low, high = sorted((leaders[one], leaders[other]), key=heights.__getitem__)
            if score >= limit or low == high:
                continue
            drop = heights[low] - min(heights[one], heights[other])
            is_saddle = drop > math.log(_LOW) + 3 / math.sqrt(counts[low] + 1)
            if not is_saddle and not apart[np.ix_(leaders == low, leaders == high)].any():
                leaders[leaders == low] = high
                scores.append(score)
        return leaders, scores

    return number_by_first_row(join(_least_real(join(math.inf)[1]))[0])


def _links(
    coverer: Coverer, mixture: Mixture, members: Indexes, doubt: float
) -> list[tuple[float, int, int]]:
    """Each two components whose rows touch, by rising evidence of a valley between them."""
    points, spreads = coverer.points, covariances_of(mixture)
    graph = neighbor_graph(make_space(coverer.axes))
    steadiness = math.sqrt(evenness(graph, points.shape[1]))
    touching = np.zeros((len(spreads), len(spreads)), bool)
    touching[members[:, None], members[graph.rows]] = True
    links = []
    for one, other in np.argwhere(np.triu(touching | touching.T, 1)).tolist():
        means, pair = mixture.means[[one, other]], spreads[[one, other]]
        own = (members == one) | (members == other)
        depth = valley_depth(points, coverer.weights, means, pair.mean(axis=0), own)
        depth -= doubt + _BEND * min(2, _bend(means, pair, coverer.scales)) ** 2
        depth -= _FREEDOM * max(0, points.shape[1] - 2) / math.sqrt(own.sum())
        links.append((depth * steadiness - _SEARCH, one, other))
    return sorted(links)


def _doubt(coverer: Coverer, mixture: Mixture) -> float:
    """Above zero for the tiles of a flat shape, and below for what are plainly true Gaussians."""
    flatness = _flatness(coverer.points, coverer.weights, mixture)
    clearance = np.clip(2 - max(abs(flatness), coverer.misfit(mixture)), 0, 2)
    trust = np.interp(coverer.n_effective, _TELLING_ROWS, (0, _TRUE_FIT))
    return float(_FLATNESS * np.clip(flatness, 0, 2) - trust * clearance)


def _flatness(points: Floats, weights: Floats, mixture: Mixture) -> float:
    """By how many standard errors the components' tails are too light (Mardia, 1970)."""
    shares, (n, d), kurtosis = mixture.predict_proba(points), points.shape, 0.0
    for mean, spread, share in zip(mixture.means, covariances_of(mixture), shares.T, strict=True):
        gaps = points - mean
        squares = np.einsum("ij,ij->i", gaps @ np.linalg.inv(spread), gaps)
        kurtosis += np.average(share * squares**2, weights=weights)
    return float((d * (d + 2) - kurtosis) / math.sqrt(8 * d * (d + 2) / n))


def _bend(means: Floats, spreads: Floats, scales: Floats) -> float:
    """The angle by which the ridge between two Gaussians turns (Ray and Lindsay, 2005)."""
    legs = spreads @ np.linalg.solve(spreads.sum(axis=0), means[1] - means[0]) * scales
    lengths = np.linalg.norm(legs, axis=1).prod()
    return math.acos(np.clip(legs[0] @ legs[1] / lengths, -1, 1)) if lengths else 0.0


def _least_real(scores: list[float]) -> float:
    """The least score that counts as a valley, by Benjamini and Hochberg's rule.

    The bar drops where most links are valleys, as in a field of blobs, and rises where few are.
    """
    least = math.inf
    for rank, score in enumerate(sorted(scores, reverse=True), 1):
        if NormalDist().cdf(-score) <= _FALSE_SHARE * rank / len(scores):
            least = score
    return least
