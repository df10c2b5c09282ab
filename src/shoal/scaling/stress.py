"""The weighted sum of squared errors of a map, and its gradient, in one pass over the pairs.

Sammon's loss is the same sum with each weight divided by the pair's distance.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.scaling.pairs import LANES, add_to, empty_lanes, gap_along, lengths_at


class Terms(NamedTuple):
    """What the stress sums over, in the layout of `Pairs`: float32 to search, float64 to finish."""

    targets: Reals
    weights: Reals  # Empty if all are 1
    starts: Indexes
    bands: Indexes
    # Sammon's loss divides by `stand_in` for a distance up to `floor`. The raw loss has 0 in both.
    floor: float = 0.0
    stand_in: float = 0.0

    @property
    def size(self) -> int:
        return len(self.starts) - 1


class Tally(NamedTuple):
    """Sums over each point's pairs, so that each pair counts twice in a total."""

    errors: Floats
    weights: Floats
    squares: Floats  # Of the lengths in the map, weighted


class Stress:
    """A function from coordinates to their stress and half its gradient, for one thread."""

    def __init__(self, terms: Terms, n_axes: int) -> None:
        self._terms, n_bands = terms, len(terms.bands) - 1
        self._lanes = empty_lanes((n_axes,), terms.size, terms.targets.dtype)
        self._gradients = empty_lanes((n_bands, n_axes), terms.size, terms.targets.dtype)
        self._sums = np.empty(n_bands)

    def __call__(self, lanes: Floats) -> tuple[float, Floats]:
        self._lanes[:] = lanes
        task = self._terms, self._lanes, self._gradients, self._sums
        parallel(_sum_bands, len(self._sums), *task)
        return sum(self._sums.tolist()), np.add.reduce(self._gradients, 0, np.float64)


def tally(terms: Terms, lanes: Floats) -> Tally:
    sums = empty_lanes((len(terms.bands) - 1, 3), terms.size)
    parallel(_tally_bands, len(sums), terms, lanes, sums)
    return Tally(*sums.sum(axis=0)[:, : terms.size])


@inline
def weights_at(terms: Terms, at: int, targets: Any) -> Any:
    """The weights of a vector of pairs. Those of unknown pairs may be anything."""
    weights = simd.full(1, targets, LANES)
    if len(terms.weights):
        weights = simd.load(terms.weights, at, LANES)
    if terms.stand_in:
        weights = weights / simd.select(targets > terms.floor, targets, terms.stand_in)
    return weights


@inline
def push_apart(lanes: Reals, n_axes: int, point: int, shift: int, by: Any, out: Reals) -> None:
    """Add a multiple of each pair's gap to one end in `out`, and take it from the other."""
    for axis in range(n_axes):
        push = by * gap_along(lanes, axis, point, shift)
        add_to(out, axis * lanes.shape[1] + point, push)
        add_to(out, axis * lanes.shape[1] + point + shift, 0 - push)


@kernel
def _sum_bands(
    first: int, last: int, terms: Terms, lanes: Reals, gradients: Reals, sums: Floats
) -> None:
    for band in range(first, last):
        gradient = gradients[band]
        for at in range(0, gradient.size, LANES):
            simd.store(gradient, at, simd.full(0, gradient, LANES))
        total = 0.0
        for shift in range(terms.bands[band], terms.bands[band + 1]):
            # With a constant number of axes, the gaps stay in registers.
            if len(lanes) == 2:
                total += _sum_diagonal(terms, lanes, 2, shift, gradient)
            else:
                total += _sum_diagonal(terms, lanes, len(lanes), shift, gradient)
        sums[band] = total


@inline
def _sum_diagonal(terms: Terms, lanes: Reals, n_axes: int, shift: int, gradient: Reals) -> Any:
    start, total = terms.starts[shift], simd.full(0, lanes, LANES)
    for point in range(0, terms.starts[shift + 1] - start, LANES):
        targets = simd.load(terms.targets, start + point, LANES)
        lengths = lengths_at(lanes, n_axes, point, shift)
        errors = simd.select(targets >= 0, lengths - targets, 0)
        pulls = errors * weights_at(terms, start + point, targets)
        total = simd.multiply_add(pulls, errors, total)
        push_apart(lanes, n_axes, point, shift, pulls / lengths, gradient)
    return simd.total(total)


@kernel
def _tally_bands(first: int, last: int, terms: Terms, lanes: Floats, sums: Floats) -> None:
    stride = lanes.shape[1]
    for band in range(first, last):
        for shift in range(terms.bands[band], terms.bands[band + 1]):
            start = terms.starts[shift]
            for point in range(0, terms.starts[shift + 1] - start, LANES):
                targets = simd.load(terms.targets, start + point, LANES)
                weights = simd.select(targets >= 0, weights_at(terms, start + point, targets), 0)
                lengths = lengths_at(lanes, len(lanes), point, shift)
                lengths = simd.select(lengths > 2e-17, lengths, 0)
                errors = simd.select(targets >= 0, lengths - targets, 0)
                for end in (point, point + shift):
                    at = 3 * band * stride + end
                    add_to(sums, at, weights * errors * errors)
                    add_to(sums, at + stride, weights)
                    add_to(sums, at + 2 * stride, weights * lengths * lengths)
