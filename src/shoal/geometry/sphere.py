"""Places as points on the unit sphere, where means and straight lines make sense."""

import numpy as np

from shoal.engine.arrays import Floats, Reals
from shoal.engine.pool import parallel


def unit_vectors(radians: Reals) -> Floats:
    """From latitude and longitude, the first two columns."""
    vectors = np.empty((len(radians), 3))

    def fill(start: int, stop: int) -> None:
        latitude, longitude = radians[start:stop, :2].T
        parallel_radius = np.cos(latitude)
        vectors[start:stop, 0] = parallel_radius * np.cos(longitude)
        vectors[start:stop, 1] = parallel_radius * np.sin(longitude)
        vectors[start:stop, 2] = np.sin(latitude)

    parallel(fill, len(radians), grain=8192)
    return vectors


def places_of(vectors: Floats) -> Floats:
    """Latitude and longitude in radians, from vectors of any length."""
    x, y, z = vectors.T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
