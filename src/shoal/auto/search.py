"""The steps on a sample of points: background, density peaks, and valleys within each peak."""

import math
from typing import NamedTuple

import numpy as np

from shoal.auto.background import find_noise
from shoal.auto.cover import Coverer
from shoal.auto.graph import neighbor_graph
from shoal.auto.joining import join_components
from shoal.auto.peaks import density_peaks
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.progress import report
from shoal.geometry.backings import make_space

_MOST_AXES = 8
_ROWS_PER_AXIS = 15
_FEWEST_ROWS = 20
# A mixture that would move more of the rows than this has found other groups, not better borders.
_MOST_MOVED = 0.1
# Standard errors taken off a valley: for each earlier look at the same rows, and where one plain
# slab fits the rows as well as the mixture does.
_SECOND_LOOK, _SLAB = 1.0, 2.0


class Finding(NamedTuple):
    labels: Indexes
    n_peaks: int
    n_gaussians: int = 0  # The groups that one Gaussian each describes


def search(points: Floats, weights: Floats, rng: np.random.Generator) -> Finding:
    labels = np.full(len(points), -1)
    kept = np.flatnonzero(~find_noise(points, rng))
    peaks = density_peaks(neighbor_graph(make_space(points[kept])), weights[kept], points[kept])
    waiting = [(kept[peaks == peak], 0.0) for peak in range(peaks.max() + 1)]
    n_peaks, is_gaussian = len(waiting), list[bool]()
    while waiting:
        report("looking for valleys", int((labels >= 0).sum()), len(kept))
        rows, doubt = waiting.pop()
        # Small regions are many, so they get a shorter search.
        least = 7 if len(rows) > len(kept) / 10 else 2
        parts, n_components = _split(points[rows], weights[rows], least, doubt, rng)
        for part in np.unique(parts):
            # Beyond the plane, a part's own axes may show what those of the whole did not.
            if points.shape[1] > 2 and (parts != part).any():
                waiting.append((rows[parts == part], doubt + _SECOND_LOOK))
            else:
                labels[rows[parts == part]] = len(is_gaussian)
                is_gaussian.append(n_components[part] == 1)
    rows = kept[np.array(is_gaussian)[labels[kept]]]
    if sum(is_gaussian) > 1 and points.shape[1] <= _MOST_AXES:
        labels[rows] = _redraw_borders(points[rows], weights[rows], labels[rows])
    return Finding(labels, n_peaks, int(sum(is_gaussian)))


def _principal_axes(points: Floats, most: int) -> Floats:
    """The points on their leading axes, without those along which they do not vary."""
    centered = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centered.T @ centered)
    count = min(most, np.count_nonzero(variances > 1e-12 * variances[-1]))
    return np.asarray(centered @ axes[:, ::-1][:, :count])


def _split(
    points: Floats, weights: Floats, least: int, doubt: float, rng: np.random.Generator
) -> tuple[Indexes, Indexes]:
    """The part of each row, and the Gaussians in each part: 0 if there are too few rows to tell."""
    axes = _principal_axes(points, min(_MOST_AXES, max(2, len(points) // _ROWS_PER_AXIS)))
    if len(points) < _FEWEST_ROWS or not axes.size:
        return np.zeros(len(points), np.intp), np.zeros(1, np.intp)
    coverer = Coverer(axes, weights)
    mixture = coverer.best(least, rng)
    members = coverer.labels(mixture)
    frames = [axes, points] if axes.shape == points.shape else [axes]
    likelihood = mixture.evaluate(coverer.points)[1].mean() - np.log(coverer.scales).sum()
    if max(map(_slab_likelihood, frames)) > likelihood - mixture.n_parameters / len(points):
        doubt += _SLAB
    groups = join_components(coverer, mixture, members, doubt)
    # A tile may span the neck between two flat lumps, and hide it.
    if len(groups) > 2 and not groups.any() and (pair := coverer.two_lumps(mixture)):
        halves = coverer.labels(pair)
        if halves.any() and join_components(coverer, pair, halves, doubt + 2 * _SECOND_LOOK).any():
            return halves, np.zeros(2, np.intp)
    return groups[members], np.bincount(groups)


def _slab_likelihood(points: Floats) -> float:
    """The mean log likelihood of one group that is even or Gaussian along each axis."""
    widths = np.minimum(np.ptp(points, axis=0), points.std(axis=0) * math.sqrt(math.tau * math.e))
    return float(-np.log(widths).sum() - 2 * points.shape[1] / len(points))


def _redraw_borders(points: Floats, weights: Floats, labels: Indexes) -> Indexes:
    """Between Gaussians, one mixture of them all draws smoother borders than the graph."""
    coverer, names = Coverer(_principal_axes(points, _MOST_AXES), weights), np.unique(labels)
    best = min((coverer.fit_groups(labels, kind) for kind in ("tied", "full")), key=lambda c: c.bic)
    redrawn = names[coverer.labels(best.mixture)]
    is_same = len(np.unique(redrawn)) == len(names) and (redrawn != labels).mean() <= _MOST_MOVED
    return redrawn if is_same else labels
