"""Measures the valley between two sets of rows, on the line that parts them best."""

import math

import numpy as np

from shoal.engine.arrays import Flags, Floats

# The share of the two sets' own rows that the tube through them holds.
_TUBE = 0.9
# The line runs for one gap between the two means, and for one more on either side.
_BINS_PER_GAP = 32
_BINS = np.arange(3 * _BINS_PER_GAP)
_PLACES = _BINS[3 * _BINS_PER_GAP // 4 : -3 * _BINS_PER_GAP // 4]
_WIDTHS = _BINS_PER_GAP * np.array([0.08, 0.16])
_WINDOWS = np.exp(-0.5 * ((_PLACES[:, None] - _BINS) / _WIDTHS[:, None, None]) ** 2)
# The standard error of the root of a count in a Gaussian window, at any size.
_ERROR = 0.5**1.25
# A tall peak on one side adds this much to the evidence at most, as a slope alone is no valley.
_LOPSIDED = 1.6


def valley_depth(
    points: Floats, weights: Floats, means: Floats, spread: Floats, own: Flags
) -> float:
    """The deepest dip in the counts between two means, in standard errors.

    The rows are projected on Fisher's direction for the pooled covariance `spread`. Besides the two
    sets' `own`, those in a tube through them count: two tiles of a flat sheet have a waist, which
    the next tiles fill.
    """
    whitener = np.linalg.inv(np.linalg.cholesky(spread)).T
    points, end = (points - means[0]) @ whitener, (means[1] - means[0]) @ whitener
    if (length := end @ end) < 1e-12:
        return 0.0
    along = points @ end / length
    aside = np.einsum("ij,ij->i", points, points) - along**2 * length
    inside = (own | (aside <= np.quantile(aside[own], _TUBE))) & (np.abs(along - 0.5) < 1.49)
    if not inside.any():
        return 0.0
    bins, weights = ((along[inside] + 1) * _BINS_PER_GAP).astype(np.intp), weights[inside]
    counts = np.bincount(bins, weights, len(_BINS)) * weights.sum() / (weights @ weights)
    roots = np.sqrt(_WINDOWS @ counts + 0.25)
    left = np.maximum.accumulate(roots, axis=1)
    right = np.maximum.accumulate(roots[:, ::-1], axis=1)[:, ::-1]
    below_both = (np.minimum(left, right) - roots) / math.sqrt(2)
    below_mean = ((left + right) / 2 - roots) / math.sqrt(1.5)
    return float(np.minimum(below_mean, _LOPSIDED * below_both).max() / _ERROR)
