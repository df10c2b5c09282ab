"""Chooses DBSCAN's radius as one around which the clusters are stable.

A ladder of radii spans the core distances. On each rung, a cluster's stability is its mean squared
overlap (Jaccard) with its best match on the rungs nearby. Stability alone would choose all noise
or one cluster, so a cluster counts by its share of the points and by the root of the information
in belonging to it, and the rung's total by the share of the points that are not noise.
"""

import math

import numpy as np

from shoal.density.labels import core_distances
from shoal.density.rungs import choose_rungs
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.progress import outer_stage
from shoal.geometry.space import Space
from shoal.geometry.weights import Quota

# The first rungs span the core distances, and the rest go on to bridge the gaps between clusters.
_SPANNING_RUNGS, _RUNGS = 18, 34
_REACH = 4
# Chance alone makes small clusters, so one of this size counts half.
_CHANCE_SIZE = 10
_SCORED_ROWS = 20_000
_SPACING_ROWS = 32
# Limits in nats, so that one cluster beats the countless fragments of data without groups.
_INFORMATION = (0.1, 3.0)


def stable_eps(space: Space, quota: Quota) -> float:
    radii = core_distances(space, quota)
    scored = _sample(space.size, _SCORED_ROWS)
    ladder = _ladder(space, radii)
    labels_at = choose_rungs(space, quota, radii, scored)
    clusterings: list[Indexes] = []
    with outer_stage("choosing eps", len(ladder)) as advance:
        for eps in ladder:
            if clusterings and not clusterings[-1].any():
                clusterings.append(clusterings[-1])
                continue
            clusterings.append(labels_at(eps))
            advance(len(clusterings))
        advance(len(ladder))
    return ladder[int(np.argmax(_scores(clusterings)))]


def _sample(size: int, count: int) -> Indexes:
    if size <= count:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, count, replace=False))


def _ladder(space: Space, radii: Floats) -> list[float]:
    scales = radii[(radii > 0) & (radii < math.inf)]
    if 2 * np.count_nonzero(radii == 0) > len(radii):
        # Among copies, what matters is how far apart the distinct points lie.
        gaps = _distinct_gaps(space)
        scales = np.concatenate([gaps.repeat(len(radii) // _SPACING_ROWS + 1), scales])
    if not len(scales):
        return [1.0]
    ordered = np.sort(scales)
    low, high = ordered[len(ordered) // 10], ordered[len(ordered) * 99 // 100]
    rungs = low * min(max(high / low, 1.1), 1e12) ** (np.arange(_RUNGS) / _SPANNING_RUNGS)
    return [_rounded_up(rung) for rung in rungs.tolist()]


def _distinct_gaps(space: Space) -> Floats:
    everyone, gaps = np.arange(space.size), []
    for row in _sample(space.size, _SPACING_ROWS):
        distances = space.tile(everyone[row : row + 1], everyone)
        gaps.append(distances.min(where=distances > 0, initial=math.inf))
    return np.array([gap for gap in gaps if gap < math.inf])


def _rounded_up(radius: float) -> float:
    """Three digits, so that it can be read and typed again, and not a hair below a common gap."""
    digits, exponent = f"{radius:.8e}".split("e")
    return float(f"{math.floor(float(digits) * 100 + 1e-6) + 1}e{int(exponent) - 2}")


def _scores(clusterings: list[Indexes]) -> list[float]:
    """Below the ladder the clusters dissolve, and above it they stay as they are."""
    sizes = [np.bincount(labels + 1)[1:] for labels in clusterings]
    stabilities = [np.zeros(len(each)) for each in sizes]
    for low, labels in enumerate(clusterings):
        for high in range(low + 1, low + _REACH + 1):
            if high >= len(clusterings):
                stabilities[low] += (
                    _overlaps(labels, clusterings[-1], sizes[low], sizes[-1])[0] ** 2
                )
                continue
            upward, downward = _overlaps(labels, clusterings[high], sizes[low], sizes[high])
            stabilities[low] += upward**2
            stabilities[high] += downward**2
    scores = []
    for counts, stability in zip(sizes, stabilities, strict=True):
        information = np.log(max(1, counts.sum()) / counts.clip(1)).clip(*_INFORMATION)
        worth = counts**2 / (counts + _CHANCE_SIZE) * stability * np.sqrt(information)
        scores.append(float(counts.sum() * worth.sum()))
    return scores


def _overlaps(
    lower: Indexes, upper: Indexes, lower_sizes: Indexes, upper_sizes: Indexes
) -> tuple[Floats, Floats]:
    """Each cluster's overlap with its best match, on two rungs."""
    if lower is upper:
        return np.ones(len(lower_sizes)), np.ones(len(upper_sizes))
    # A clustered point is clustered on every rung above.
    pairs, shared = np.unique((lower * len(upper_sizes) + upper)[lower >= 0], return_counts=True)
    below, above = np.divmod(pairs, max(1, len(upper_sizes)))
    overlaps = shared / (lower_sizes[below] + upper_sizes[above] - shared)
    upward, downward = np.zeros(len(lower_sizes)), np.zeros(len(upper_sizes))
    np.maximum.at(upward, below, overlaps)
    np.maximum.at(downward, above, overlaps)
    return upward, downward
