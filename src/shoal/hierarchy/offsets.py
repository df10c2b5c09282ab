"""The clusters' centers, each as its cluster's row plus an offset, so that a far origin costs no
precision."""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Integers
from shoal.engine.kernel import inline
from shoal.geometry.formulas import Rows, cell
from shoal.hierarchy.forest import Forest, share_of
from shoal.hierarchy.methods import WARD

_LANES = 16


class Offsets(NamedTuple):
    """Only merged clusters hold a line. Lines are reused, and the rest never take up memory."""

    values: Floats  # The first line stays zero
    lines: Integers  # For each cluster
    spares: Integers  # How many lines are free, and then those


def new_offsets(size: int, n_columns: int) -> Offsets:
    most = size // 2
    spares = np.append(most, np.arange(most, 0, -1)).astype(np.int32)
    return Offsets(np.zeros((most + 1, n_columns)), np.zeros(size, np.int32), spares)


@inline
def center_distance(forest: Forest, rows: Rows, offsets: Offsets, one: int, other: int) -> float:
    values, lines = offsets.values, (offsets.lines[one], offsets.lines[other])
    total, n_columns = 0.0, values.shape[1]
    if n_columns >= _LANES:
        totals = simd.full(0, values, _LANES)
        for at in range(0, n_columns - _LANES + 1, _LANES):
            gaps = _cells(rows, one * n_columns + at) - _cells(rows, other * n_columns + at)
            here = simd.load(values, lines[0] * n_columns + at, _LANES)
            there = simd.load(values, lines[1] * n_columns + at, _LANES)
            totals = simd.add_square(totals, gaps + (here - there))
        total = simd.total(totals)
    for column in range(n_columns & -_LANES, n_columns):
        gap = _gap(rows, values, one, other, lines, column)
        total += gap * gap
    if forest.method == WARD:
        total *= 2 * forest.masses[one] * share_of(forest, other, one)
    return math.sqrt(total)


@inline
def move_center(forest: Forest, rows: Rows, offsets: Offsets, kept: int, absorbed: int) -> None:
    """Call this before `merge`."""
    values, spares = offsets.values, offsets.spares
    lines, share = (offsets.lines[absorbed], offsets.lines[kept]), share_of(forest, absorbed, kept)
    for line in lines:
        if line:
            spares[0] += 1
            spares[spares[0]] = line
    line = offsets.lines[kept] = spares[spares[0]]
    spares[0] -= 1
    for column in range(values.shape[1]):
        gap = _gap(rows, values, absorbed, kept, lines, column)
        values[line, column] = values[lines[1], column] + share * gap


@inline
def _cells(rows: Rows, at: int) -> Any:
    if len(rows.wide):
        return simd.load(rows.wide, at, _LANES)
    return simd.convert(simd.load(rows.narrow, at, _LANES), rows.wide)


@inline
def _gap(rows: Rows, values: Floats, one: int, other: int, lines: Any, column: int) -> float:
    between_rows = cell(rows, one, column) - cell(rows, other, column)
    return float(between_rows + (values[lines[0], column] - values[lines[1], column]))
