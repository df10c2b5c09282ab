"""Where a point that did not shape the hierarchy joins it."""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.heap import Neighbors
from shoal.geometry.weights import Quota

# Light rows need more neighbors to fill the quota. Past this multiple, the farthest stands in.
_MOST_NEIGHBORS = 8


class Attachment(NamedTuple):
    cores: Floats
    quota: Quota
    min_samples: int
    alpha: float

    @property
    def n_neighbors(self) -> int:
        if self.quota.weights is None:
            return self.min_samples
        lightest = np.sort(self.quota.weights[self.quota.weights > 0]).cumsum()
        needed = int(np.searchsorted(lightest, self.quota.enough)) + 1
        return min(needed, _MOST_NEIGHBORS * self.min_samples)

    def links(self, found: Neighbors) -> tuple[Indexes, Floats]:
        """Each point's neighbor at the least mutual-reachability distance, and that distance."""
        lines, core_at = np.arange(len(found.rows)), np.full(len(found.rows), -1)
        if self.quota.weights is not None:
            met = self.quota.weights[found.rows].cumsum(axis=1) >= self.quota.enough
            core_at = np.where(met[:, -1], met.argmax(axis=1), -1)
        levels = np.maximum(found.distances / self.alpha, self.cores[found.rows])
        np.maximum(levels, found.distances[lines, core_at][:, None], out=levels)
        best = levels.argmin(axis=1)
        return found.rows[lines, best], levels[lines, best]
