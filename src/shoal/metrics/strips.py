"""Whole lines of the distance matrix, for the spaces that `blocks` does not cover."""

from collections.abc import Callable

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.space import Space
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import Source
from shoal.geometry.strips.space import StripSpace

# Below this share of the two squared lengths, their difference has lost too many digits.
_TRUSTED_SHARE = 2.0**-10


def each_strip(
    space: Space, rows: Indexes, visit: Callable[[Strip, Indexes, slice], None], stage: str
) -> None:
    """Call `visit(strip, its rows, their place in rows)` with whole lines, on several threads."""
    assert isinstance(space, StripSpace)
    is_euclidean = space.metric.name in ("euclidean", "sqeuclidean") and not space.metric.parameters
    source = _Products(space) if is_euclidean else space.own
    source.each_strip(rows, np.inf, visit, stage)


class _Products(Source):
    """Euclidean distances between sparse rows, by products wherever those keep their digits."""

    def __init__(self, space: Space) -> None:
        self._space, self._columns = space, space.data.T.tocsr()
        self._squares = (space.data * space.data).sum(axis=1)
        self.n_rows = self.row_entries = space.size

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        lines: Floats = (self._space.data[rows] @ self._columns).toarray()
        with np.errstate(over="ignore", invalid="ignore"):
            both = self._squares[rows, None] + self._squares
            lines *= -2
            lines += both
            both *= _TRUSTED_SHARE
            doubtful = ~(lines >= both)
            if self._space.metric.name == "euclidean":
                np.sqrt(lines, out=lines)
        own = np.arange(len(rows)), rows
        lines[own], doubtful[own] = 0, False
        for at in np.flatnonzero(doubtful.any(axis=1)):
            columns = np.flatnonzero(doubtful[at])
            lines[at, columns] = self._space.tile(rows[at : at + 1], columns)[0]
        return dense_strip(lines)
