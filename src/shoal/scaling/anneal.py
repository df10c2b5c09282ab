"""A stochastic opening, which shakes a map out of poor local minima.

Each pair in turn moves toward its right length, by a share that cools from all of the way to very
little. Unlike the paper, which shuffles the pairs, this shuffles whole diagonals, and so moves a
vector of pairs at once.

Zheng, Pawar and Goodman (2019), "Graph drawing by stochastic gradient descent".
"""

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.scaling.pairs import LANES, empty_lanes, lengths_at
from shoal.scaling.stress import Terms, push_apart, weights_at

_EPOCHS = 30
# Cooling is slow enough once each point has moved this often, however many points there are.
_MOST_MOVES = 60_000
_LAST_SHARE = 0.01
_PAIRS_PER_CALL = 2**25


def anneal(terms: Terms, start: Floats, mean_weight: float, rng: np.random.Generator) -> Floats:
    size = terms.size
    epochs = min(_EPOCHS, -(-_MOST_MOVES // size))
    shifts = rng.permuted(np.tile(np.arange(1, size), (epochs, 1)), axis=1).ravel()
    rates = _LAST_SHARE ** (np.arange(len(shifts)) / len(shifts)) / mean_weight
    lanes = empty_lanes((len(start),), size, terms.targets.dtype)
    lanes[:] = start
    step = _PAIRS_PER_CALL // size + 1
    for first in range(0, len(shifts), step):
        report("annealing", first, len(shifts))
        _shake(terms, shifts[first : first + step], rates[first : first + step], lanes)
    return np.asarray(lanes, np.float64)


@kernel
def _shake(terms: Terms, shifts: Indexes, rates: Floats, lanes: Reals) -> None:
    for at in range(len(shifts)):
        if len(lanes) == 2:
            _shake_diagonal(terms, shifts[at], rates[at], lanes, 2)
        else:
            _shake_diagonal(terms, shifts[at], rates[at], lanes, len(lanes))


@inline
def _shake_diagonal(terms: Terms, shift: int, rate: float, lanes: Reals, n_axes: int) -> None:
    start = terms.starts[shift]
    for point in range(0, terms.starts[shift + 1] - start, LANES):
        targets = simd.load(terms.targets, start + point, LANES)
        shares = simd.minimum(weights_at(terms, start + point, targets) * rate, 1)
        stretch = targets / lengths_at(lanes, n_axes, point, shift) - 1
        by = simd.select(targets >= 0, 0.5 * shares * stretch, 0)
        push_apart(lanes, n_axes, point, shift, by, lanes)
