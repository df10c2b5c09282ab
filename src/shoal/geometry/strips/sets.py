"""`Space` for SciPy's other metrics on sets, from packed bits.

Each is one quotient of whole numbers, and so has `cdist`'s very bits.
"""

from functools import cached_property
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import count_bits
from shoal.geometry.checks import densified
from shoal.geometry.metric import ON_SETS
from shoal.geometry.strips.scipy_tiles import Measure, SciPySpace

_DICE, _ROGERS_TANIMOTO, _RUSSELL_RAO, _SOKAL_SNEATH, _YULE = range(len(ON_SETS))


class SetSpace(SciPySpace):
    def measure_from(self, queries: Any) -> Measure:
        right, n_columns = self._words, self.data.shape[1]
        left = right if queries is self.data else _packed(densified(queries))
        code = ON_SETS.index(str(self.metric.name))

        def measure(rows: Indexes, columns: Indexes) -> Floats:
            tile, shared = np.empty((len(rows), len(columns))), np.empty(len(columns), np.int64)
            _fill(code, n_columns, left.take(rows, 1), right.take(columns, 1), shared, tile)
            return tile

        return measure

    @cached_property
    def _words(self) -> Integers:
        return _packed(self.data)


def _packed(points: Any) -> Integers:
    """A line for each word of the sets, and then one of their sizes."""
    members = np.zeros((len(points), -(-points.shape[1] // 64) * 64), bool)
    np.not_equal(points, 0, out=members[:, : points.shape[1]])
    words = np.packbits(members, axis=1).view(np.int64)
    return frozen(np.vstack([words.T, np.count_nonzero(members, axis=1)]))


@kernel
def _fill(
    code: int, n_columns: int, left: Integers, right: Integers, shared: Integers, tile: Floats
) -> None:
    sizes = right[-1]
    for row in range(len(tile)):
        shared[:] = 0
        for word in range(len(left) - 1):
            own, theirs = left[word, row], right[word]
            for at in range(len(shared)):
                shared[at] += count_bits(own & theirs[at])
        size, line = left[-1, row], tile[row]
        for at in range(len(shared)):
            both = shared[at]
            line[at] = _distance(code, n_columns, 1.0 * both, size - both, sizes[at] - both)


@inline
def _distance(code: int, n_columns: int, both: float, only_left: int, only_right: int) -> float:
    apart = float(only_left + only_right)
    if code == _DICE:
        return apart / (2 * both + apart)
    if code == _ROGERS_TANIMOTO:
        return 2 * apart / (n_columns + apart)
    if code == _RUSSELL_RAO:
        return (n_columns - both) / n_columns
    if code == _SOKAL_SNEATH:
        return 2 * apart / (2 * apart + both)
    discordant = float(only_left * only_right)
    return 2 * discordant / (both * (n_columns - both - apart) + discordant + (discordant == 0))
