"""One sweep over the points: the expectation step and the sums that maximization needs.

Shares live for one tile of strips only. Moments are taken about a pivot near each component's mean,
so that no offset of the data costs digits.
"""

from typing import Any, NamedTuple

from shoal.centers.means.cells import OCTET, fetch_cell
from shoal.centers.mixture.densities import GROUP, LANES, Gaussians, read_strip, share_out
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.fours import add_scaled
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.scalar import count_bits, lowest_bit, peek, without_lowest
from shoal.geometry.formulas import Rows, width

STRIPS = 16
TILE = STRIPS * LANES
_HALF = LANES // 2
_FETCHED_COLUMNS = 64


class Sums(NamedTuple):
    """Weighted sums by slot and component. A block of rows adds to one slot."""

    counts: Floats
    gaps: Floats
    squares: Floats
    products: Floats  # Lower triangles, or empty if the squares are enough


class Sweep(NamedTuple):
    points: Rows
    weights: Floats
    pivots: Floats
    labels: Indexes  # Read if there are no Gaussians, and otherwise written
    log_densities: Floats


def space_needed(n_components: int, n_columns: int) -> int:
    return (3 * (n_columns + 1) + n_components + 1) * TILE


@kernel
def add_rows(
    rows: Indexes, sweep: Sweep, gaussians: Gaussians, space: Floats, sums: Sums, slot: int
) -> None:
    n_components, n_columns = sweep.pivots.shape
    # A spare column keeps strips from lying a power of two apart, in one set of the cache.
    size, tile_size = (n_columns + 1) * LANES, (n_columns + 1) * TILE
    tile, gaps = space[:tile_size], space[tile_size : 2 * tile_size]
    weighted, weights = space[2 * tile_size : 3 * tile_size], space[3 * tile_size :]
    shares, likely = weights[TILE:], 0
    for start in range(0, len(rows), TILE):
        n_strips = min(STRIPS, (len(rows) - start + LANES - 1) // LANES)
        for at in range(n_strips):
            some = rows[start + at * LANES : start + (at + 1) * LANES]
            # Rows come in order of label, which the processor cannot foresee.
            for row in rows[start + (at + 1) * LANES : start + (at + 2) * LANES]:
                for column in range(0, min(width(sweep.points), _FETCHED_COLUMNS), OCTET):
                    fetch_cell(sweep.points, row, column)
            strip, own = tile[at * size :], shares[at * n_components * LANES :]
            read_strip(sweep.points, some, strip)
            if len(gaussians.heights):
                share_out(
                    gaussians, strip, gaps, likely, some, own, sweep.labels, sweep.log_densities
                )
                likely = sweep.labels[some[-1]]
            else:
                for cell in range(n_components * LANES):
                    own[cell] = 0
                for lane, row in enumerate(some):
                    own[sweep.labels[row] * LANES + lane] = 1
            for lane in range(LANES):
                weights[at * LANES + lane] = sweep.weights[some[lane]] if lane < len(some) else 0
        for component in range(n_components):
            _add_component(
                component, n_strips, tile, shares, weights, sweep.pivots, gaps, weighted, sums, slot
            )


@helper
def _add_component(
    component: int,
    n_strips: int,
    tile: Floats,
    shares: Floats,
    weights: Floats,
    pivots: Floats,
    gaps: Floats,
    weighted: Floats,
    sums: Sums,
    slot: int,
) -> None:
    n_components, n_columns = pivots.shape
    count, reached = simd.full(0, tile, LANES), 0
    for at in range(n_strips):
        place = (at * n_components + component) * LANES
        share = simd.load(shares, place, LANES) * simd.load(weights, at * LANES, LANES)
        simd.store(shares, place, share)
        count += share
        reached |= ((share > 0) != 0) << at
    if not reached:
        return
    sums.counts[slot, component] += simd.total(count)
    for column in range(n_columns):
        pivot = peek(pivots, component * n_columns + column)
        first = second = simd.full(0, tile, LANES)
        place, left = (column & -GROUP) * TILE + column % GROUP * LANES, reached
        while left:
            at, left = lowest_bit(left), without_lowest(left)
            gap = simd.load(tile, (at * (n_columns + 1) + column) * LANES, LANES) - pivot
            part = gap * simd.load(shares, (at * n_components + component) * LANES, LANES)
            first, second = first + part, simd.multiply_add(part, gap, second)
            if sums.products.size:
                simd.store(gaps, place, gap)
                simd.store(weighted, place, part)
                place += GROUP * LANES
        sums.gaps[slot, component, column] += simd.total(first)
        sums.squares[slot, component, column] += simd.total(second)
    if sums.products.size:
        _add_products(weighted, gaps, count_bits(reached), sums.products[slot, component])


@helper
def _add_products(left: Floats, right: Floats, n_strips: int, products: Floats) -> None:
    """Four columns against four at a time, which keeps 16 running sums in registers.

    The gaps lie by group of columns, then strip, then column.
    """
    n_columns, zero = len(products), simd.full(0, left, _HALF)
    for row in range(0, n_columns, GROUP):
        for column in range(0, row + 1, GROUP):
            a = b = c = d = (zero, zero, zero, zero)
            for half in range(2 * n_strips):
                start = (half >> 1) * GROUP * LANES + (half & 1) * _HALF
                factors = _load_group(left, start + row * TILE)
                group = _load_group(right, start + column * TILE)
                a, b = add_scaled(a, group, factors[0]), add_scaled(b, group, factors[1])
                c, d = add_scaled(c, group, factors[2]), add_scaled(d, group, factors[3])
            _add_totals(products, row, column, a)
            _add_totals(products, row + 1, column, b)
            _add_totals(products, row + 2, column, c)
            _add_totals(products, row + 3, column, d)


@inline
def _load_group(values: Floats, at: int) -> Any:
    return (
        simd.load(values, at, _HALF),
        simd.load(values, at + LANES, _HALF),
        simd.load(values, at + 2 * LANES, _HALF),
        simd.load(values, at + 3 * LANES, _HALF),
    )


@inline
def _add_totals(products: Floats, row: int, column: int, sums: Any) -> None:
    for at in range(GROUP):
        products[row, column + at] += simd.total(sums[at])
