"""Chooses the number of clusters from a tree."""

import math

import numpy as np

from shoal.engine.arrays import Floats
from shoal.hierarchy.cut import subtree_heights

_FEWEST_CANDIDATES = 20


def natural_count(matrix: Floats) -> int:
    """Cut just below the merge of two sizable clusters that most exceeds the previous such merge.

    Heights are compared by ratio, since differences always favor the root. A merge that only takes
    in a few outliers is passed over, and so is the foot of the tree, where ratios are noise.
    """
    size, children = len(matrix) + 1, matrix[:, :2].astype(np.intp)
    heights = subtree_heights(children, matrix[:, 2])
    smaller_parts = np.append(np.ones(size), matrix[:, 3])[children].min(axis=1)
    steps = np.flatnonzero(smaller_parts >= max(2, math.sqrt(size) / 4))
    steps = steps[heights[steps].argsort(kind="stable")]
    # The lowest has no such merge before it. It is compared with its own parts.
    levels = np.append(0.0, heights[steps])
    if len(steps):
        levels[0] = np.append(np.zeros(size), heights)[children[steps[0]]].max()
    most = max(_FEWEST_CANDIDATES, 2 * math.isqrt(size))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        jumps = np.nan_to_num(levels[1:] / levels[:-1])[::-1][:most]
    if not len(jumps) or jumps.max() <= 1:
        return 1
    return int(np.count_nonzero(heights >= levels[-1 - jumps.argmax()])) + 1
