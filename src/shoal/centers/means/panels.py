"""Dense rows' costs at every center, from differences in float64.

Centers lie in panels, one to a vector lane, and four rows share each load of a panel.
"""

from typing import Any

import numpy as np

from shoal.centers.means.cells import (
    ABSOLUTE,
    OCTET,
    SQUARED,
    gap_costs,
    grain,
    octet,
    padded,
)
from shoal.engine import simd
from shoal.engine.arrays import Floats, Reals, aligned_empty
from shoal.engine.kernel import inline, kernel
from shoal.engine.partial import store_lanes
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, peek
from shoal.geometry.formulas import Rows, as_rows, width

_LANES, _BAND = 16, 4
# Beyond this, a sum of squares may overflow.
_LARGEST = 1e150


def write_costs(rows: Reals, centers: Floats, code: int, take_root: bool, costs: Reals) -> bool:
    """Fill `costs`, of float32 or float64. Returns whether every cell was a number in range."""
    (k, d), span = centers.shape, padded(centers.shape[1], OCTET)
    panels = aligned_empty(padded(k, _LANES) * d, np.float64)
    _lay_out(centers, panels)
    is_narrow = costs.dtype == np.float32
    outputs = (np.empty((0, 0)), costs) if is_narrow else (costs, np.empty((0, 0), np.float32))
    arguments: Any = (as_rows(rows), panels, code, take_root, *outputs)
    outcomes = []

    def write(start: int, stop: int) -> None:
        outcomes.append(_write(start, stop, np.empty((_BAND, span)), *arguments))

    parallel(write, len(costs), grain=grain(2 + k / 2 + panels.size / 32))
    return all(outcomes)


@kernel
def _lay_out(centers: Floats, panels: Floats) -> None:
    """The last center fills the last panel."""
    n_centers, n_columns = centers.shape
    for first in range(0, n_centers, _LANES):
        for column in range(n_columns):
            for lane in range(_LANES):
                value = peek(centers, min(first + lane, n_centers - 1) * n_columns + column)
                panels[np.uint64(first * n_columns + column * _LANES + lane)] = value


@inline
def _add_cost(code: int, total: Any, gaps: Any) -> Any:
    if code == SQUARED:
        return simd.multiply_add(gaps, gaps, total)
    return total + gap_costs(code == ABSOLUTE, gaps)


@inline
def _band_costs(code: int, band: Floats, n_columns: int, panels: Floats, first: int) -> Any:
    span = band.shape[1]
    a = b = c = d = simd.full(0, np.float64, _LANES)
    for column in range(n_columns):
        centers = simd.load(panels, first * n_columns + column * _LANES, _LANES)
        a = _add_cost(code, a, centers - peek(band, column))
        b = _add_cost(code, b, centers - peek(band, span + column))
        c = _add_cost(code, c, centers - peek(band, 2 * span + column))
        d = _add_cost(code, d, centers - peek(band, 3 * span + column))
    return a, b, c, d


@kernel
def _write(
    start: int,
    stop: int,
    band: Floats,
    data: Rows,
    panels: Floats,
    code: int,
    take_root: bool,
    wide: Floats,
    narrow: Reals,
) -> bool:
    n_columns, n_centers, in_range = width(data), wide.shape[1] + narrow.shape[1], 255
    for top in range(start, stop, _BAND):
        for line in range(_BAND):
            for column in range(0, n_columns, OCTET):
                cells = octet(data, min(top + line, stop - 1), column)
                in_range &= simd.absolute(cells) < _LARGEST
                simd.store(band, line * band.shape[1] + column, cells)
        for first in range(0, n_centers, _LANES):
            if code == SQUARED:
                a, b, c, d = _band_costs(SQUARED, band, n_columns, panels, first)
            else:
                a, b, c, d = _band_costs(code, band, n_columns, panels, first)
            lanes = first_bits(n_centers - first)
            for row in range(top, min(top + _BAND, stop)):
                costs, at = simd.sqrt(a) if take_root else a, row * n_centers + first
                if len(wide):
                    store_lanes(wide, at, lanes, costs)
                else:
                    store_lanes(narrow, at, lanes, simd.convert(costs, narrow))
                a, b, c = b, c, d
    return in_range == 255
