"""Whether data is more clumped than uniform noise, before any clustering.

Hopkins and Skellam (1954), "A new method for determining the type of distribution of plant
individuals".
"""

from typing import Any

import numpy as np

from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_points, as_positive

_FEWEST_PROBES, _MOST_PROBES = 100, 2000


def hopkins_statistic(
    X: Any,
    *,
    sample_size: int | None = None,
    power: float = 1.0,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> float:
    """Near 1 for clumped data, near 0.5 for uniform noise, and lower for a regular grid.

    It is U / (U + W). U sums the distances from uniform probes of the bounding box to the nearest
    row, and W those from as many random rows to the nearest other, each raised to `power`. By
    default their number, `sample_size`, is a tenth of the rows, kept between 100 and 2,000. Every
    row counts, since there are no labels to call any noise.
    """
    points, power = as_points(X, min_rows=2), as_positive(power, "power")
    n, rng = len(points), as_generator(random_state)
    if sample_size is None:
        sample_size = min(n, max(_FEWEST_PROBES, min(_MOST_PROBES, n // 10)))
    size = as_integer(sample_size, "sample_size", highest=n)
    probes = rng.uniform(points.min(axis=0), points.max(axis=0), (size, points.shape[1]))
    with threads(n_jobs):
        space = make_space(points)
        from_probes = space.nearest(1, queries=probes).distances
        from_rows = space.nearest(2, rows=rng.choice(n, size, replace=False)).distances[:, 1]
    # Dividing by the largest keeps high powers in range.
    largest = max(from_probes.max(), from_rows.max())
    if not 0 < largest < np.inf:
        raise ValueError("The rows of X are all equal, or too close or far apart to measure")
    with np.errstate(under="ignore"):
        empty, occupied = (((gaps / largest) ** power).sum() for gaps in (from_probes, from_rows))
    return float(empty / (empty + occupied))
