"""Tells noise from groups: remote rows, and an even background.

Probes are thrown at the bounding box. Without a background, those that land far from the groups
lie in a void, where there are next to no rows. With one, many rows are as lonely as they are.
"""

import numpy as np

from shoal.auto.graph import NEIGHBORS
from shoal.engine.arrays import Flags, Floats
from shoal.geometry.backings import make_space

_PROBES = 2000
# How many times denser than the background the usual row must be, as if in the plane.
_CONTRAST = 5.0
# How many times sparser than its surroundings, and than most rows, a remote row is.
_REMOTE = 100.0


def find_noise(points: Floats, rng: np.random.Generator) -> Flags:
    """Which rows are remote from all others, or belong to a background that fills the box."""
    if len(points) <= 2 * NEIGHBORS:
        return np.zeros(len(points), bool)
    found = make_space(points).nearest(NEIGHBORS + 1, last_only=True)
    radii, d = found.distances[:, 0], points.shape[1]
    usual = np.maximum(radii[found.rows[:, 0]], np.quantile(radii, 0.9))
    is_noise: Flags = radii > usual * _REMOTE ** (1 / min(d, 2))
    kept = np.flatnonzero(~is_noise)
    # On a line, the tails of any group fill the box.
    if d > 1:
        is_noise[kept] = _background(points[kept], radii[kept], rng)
    return is_noise


def _background(points: Floats, radii: Floats, rng: np.random.Generator) -> Flags:
    d, none = points.shape[1], np.zeros(len(points), bool)
    probes = rng.uniform(points.min(axis=0), points.max(axis=0), (_PROBES, d))
    reaches = make_space(points).nearest(NEIGHBORS, queries=probes, last_only=True).distances[:, 0]
    sparse, usual = np.quantile(reaches, 0.75), np.median(radii)
    if usual > sparse * _CONTRAST**-0.5:
        return none
    is_noise = radii > max(np.sqrt(usual * sparse), sparse * _CONTRAST**-0.5)
    # A quarter of an even background is as lonely as that; of the tails of groups, hardly any.
    is_even = np.count_nonzero(radii >= sparse) >= max(2 * NEIGHBORS, is_noise.sum() / 8)
    return is_noise if is_even else none
