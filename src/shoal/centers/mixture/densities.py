"""The expectation step: how much of each point belongs to each component.

Points are handled in strips, one to a vector lane. A strip's columns lie one after another, padded
with zeros to whole groups of four. A squared distance only grows from column to column, so a
component is given up as soon as it is negligible for every point of the strip.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import OCTET, octet
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.exponential import exp
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.scalar import peek, scratch
from shoal.engine.turning import SQUARE, store_turned
from shoal.geometry.formulas import Rows, width

LANES = 16
GROUP = 4
FULL, TIED, DIAGONAL = range(3)

# Squared distances stop here, so that a point beyond the range of float64 gives no NaN.
_FARTHEST = 1e300


class Gaussians(NamedTuple):
    """A mixture with its columns padded to whole groups."""

    form: int
    heights: Floats  # The log of each weighted density at its mean
    means: Floats  # If TIED, whitened
    scales: Floats  # DIAGONAL: 1 / deviation, by component and column. TIED: ones
    whiteners: Floats  # FULL and TIED: lower triangular, by component
    origin: Floats  # TIED: what is subtracted before whitening
    negligible: float  # A log density this far below the point's largest counts as zero


def padded(n_columns: int) -> int:
    return -(-n_columns // GROUP) * GROUP


@kernel
def lay_out(weights: Floats, means: Floats, factors: Floats, gaussians: Gaussians) -> None:
    """Fill zeroed `gaussians`. `factors` are lower triangles, of which TIED has one. Under DIAGONAL
    they are single lines, with a scale for each column or one for all."""
    form, n_columns, heaviest = gaussians.form, means.shape[1], 0
    for component, weight in enumerate(weights):
        heaviest = component if weight > weights[heaviest] else heaviest
    for component, mean in enumerate(means):
        own, logs = factors[min(component, len(factors) - 1)], 0.0
        gaussians.scales[component] = form != DIAGONAL
        for row in range(n_columns):
            scale = own[0, min(row, own.shape[1] - 1)] if form == DIAGONAL else own[row, row]
            logs, place = logs + math.log(scale), mean[row]
            if form == DIAGONAL:
                gaussians.scales[component, row] = scale
            elif component < len(factors):
                for column in range(n_columns):
                    gaussians.whiteners[component, row, column] = own[row, column]
            if form == TIED:
                gaussians.origin[row], place = means[heaviest, row], 0.0
                for column in range(n_columns):
                    place += (mean[column] - means[heaviest, column]) * own[row, column]
            gaussians.means[component, row] = place
        logs -= n_columns / 2 * math.log(2 * math.pi)
        gaussians.heights[component] = math.log(weights[component]) + logs


@kernel
def score_strips(
    first: int,
    last: int,
    points: Rows,
    gaussians: Gaussians,
    space: Floats,
    labels: Indexes,
    log_densities: Floats,
    probabilities: Floats,
) -> None:
    """Fill in the results for some strips. `probabilities` may have no rows."""
    n_components, size = len(gaussians.means), gaussians.means.shape[1] * LANES
    strip, gaps, shares = space[:size], space[size : 2 * size], space[2 * size :]
    rows, likely = scratch(LANES, np.intp), 0
    for start in range(first * LANES, last * LANES, LANES):
        count = min(LANES, len(labels) - start)
        for lane in range(count):
            rows[lane] = start + lane
        read_strip(points, rows[:count], strip)
        share_out(gaussians, strip, gaps, likely, rows[:count], shares, labels, log_densities)
        likely = labels[start]
        for lane in range(count if len(probabilities) else 0):
            for component in range(n_components):
                probabilities[start + lane, component] = peek(shares, component * LANES + lane)


@helper
def read_strip(points: Rows, rows: Indexes, strip: Floats) -> None:
    """Turn rows sideways. Spare lanes repeat the last one."""
    n_columns, square = (width(points) + GROUP - 1) & -GROUP, scratch(SQUARE, np.float64)
    for column in range(0, n_columns, OCTET):
        for first in range(0, LANES, OCTET):
            for lane in range(OCTET):
                row = peek(rows, min(first + lane, len(rows) - 1))
                simd.store(square, lane * OCTET, octet(points, row, column))
            store_turned(strip, column * LANES + first, LANES, square, n_columns - column)


@helper
def share_out(
    gaussians: Gaussians,
    strip: Floats,
    gaps: Floats,
    likely: int,
    rows: Indexes,
    shares: Floats,
    labels: Indexes,
    log_densities: Floats,
) -> None:
    """Write each component's shares of a strip, and its rows' labels and log densities.

    Trying a `likely` component first saves time and changes no result.
    """
    n_components, n_columns = gaussians.means.shape
    if gaussians.form == TIED:
        _whiten(gaussians, strip, gaps)
        strip = gaps
    best = simd.full(-math.inf, shares, LANES)
    for turn in range(n_components):
        component = likely if turn == 0 else turn - (turn <= likely)
        height = gaussians.heights[component]
        limit = 2 * (height + gaussians.negligible - best)
        if gaussians.form == FULL:
            squares = _full_squares(gaussians, component, strip, gaps, limit)
        else:
            squares = _diagonal_squares(gaussians, component * n_columns, strip, limit)
        log_density = height - 0.5 * simd.minimum(squares, _FARTHEST)
        simd.store(shares, component * LANES, log_density)
        best = simd.maximum(best, log_density)
    total = winners = simd.full(0, shares, LANES)
    for component in range(n_components - 1, -1, -1):
        below = simd.load(shares, component * LANES, LANES) - best
        # The margin keeps the rounding of `limit` from deciding what counts.
        counted = below > 1 - gaussians.negligible
        share = simd.full(0, shares, LANES)
        if counted:
            share = simd.select(counted, exp(simd.maximum(below, -gaussians.negligible)), 0.0)
            winners = simd.select(below == 0, component, winners)
            total += share
        simd.store(shares, component * LANES, share)
    inverse = 1 / total
    for at in range(0, n_components * LANES, LANES):
        simd.store(shares, at, simd.load(shares, at, LANES) * inverse)
    lanes = scratch(48, np.float64)
    simd.store(lanes, 0, best)
    simd.store(lanes, LANES, total)
    simd.store(lanes, 2 * LANES, winners)
    for lane, row in enumerate(rows):
        log_densities[row] = lanes[lane] + math.log(lanes[LANES + lane])
        labels[row] = int(lanes[2 * LANES + lane])


@inline
def _full_squares(
    gaussians: Gaussians, component: int, strip: Floats, gaps: Floats, limit: Any
) -> Any:
    n_columns = gaussians.means.shape[1]
    squares = simd.full(0, strip, LANES)
    for first in range(0, n_columns, GROUP):
        for column in range(first, first + GROUP):
            mean = peek(gaussians.means, component * n_columns + column)
            simd.store(gaps, column * LANES, simd.load(strip, column * LANES, LANES) - mean)
        a, b, c, d = _whitened_group(gaussians.whiteners, component, first, gaps)
        squares += simd.multiply_add(a, a, b * b) + simd.multiply_add(c, c, d * d)
        if not squares < limit:
            break
    return squares


@inline
def _diagonal_squares(gaussians: Gaussians, offset: int, strip: Floats, limit: Any) -> Any:
    squares = simd.full(0, strip, LANES)
    for first in range(0, gaussians.means.shape[1], GROUP):
        part = simd.full(0, strip, LANES)
        for column in range(first, first + GROUP):
            gap = simd.load(strip, column * LANES, LANES) - peek(gaussians.means, offset + column)
            gap *= peek(gaussians.scales, offset + column)
            part = simd.multiply_add(gap, gap, part)
        squares += part
        if not squares < limit:
            break
    return squares


@inline
def _whiten(gaussians: Gaussians, strip: Floats, whitened: Floats) -> None:
    for column, origin in enumerate(gaussians.origin):
        simd.store(whitened, column * LANES, simd.load(strip, column * LANES, LANES) - origin)
    # A group reads only itself and earlier ones, so going backward works in place.
    for first in range(len(gaussians.origin) - GROUP, -1, -GROUP):
        group = _whitened_group(gaussians.whiteners, 0, first, whitened)
        for at in range(GROUP):
            simd.store(whitened, (first + at) * LANES, group[at])


@inline
def _whitened_group(whiteners: Floats, component: int, first: int, gaps: Floats) -> Any:
    step = whiteners.shape[1]
    at = (component * step + first) * step
    a = b = c = d = simd.full(0, gaps, LANES)
    for column in range(first + GROUP):
        gap = simd.load(gaps, column * LANES, LANES)
        a = simd.multiply_add(gap, peek(whiteners, at + column), a)
        b = simd.multiply_add(gap, peek(whiteners, at + step + column), b)
        c = simd.multiply_add(gap, peek(whiteners, at + 2 * step + column), c)
        d = simd.multiply_add(gap, peek(whiteners, at + 3 * step + column), d)
    return a, b, c, d
