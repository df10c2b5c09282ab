"""Relates a sketch's estimates to true distances.

A distance maps to a chord: `scale * distance`, or the root of that. An estimate is the squared
chord between two points that were each moved by up to `blur` times their length, rounded by up to
`error` times the sum of their squared lengths. One point's length is at most the other's plus the
chord, so either point's own margins bound all of that.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Reals
from shoal.engine.kernel import inline

# Covers what underflows in float32.
_LEAST_FLOOR = 1e-30
# Estimates stay finite below this squared length.
LARGEST_SIZE = 1e30


class Band(NamedTuple):
    scale: float
    is_root: bool  # Whether the chord is the root of the scaled distance
    errors: Floats  # For each row, a share of the chord
    slacks: Floats  # An amount of the chord
    floors: Floats  # An amount of its square


def band_of(
    scale: float, is_root: bool, sizes: Reals, blur: float, error: Floats | float, floor: float = 0
) -> Band:
    """`sizes` are the rows' squared lengths, and `floor` is the metric's own rounding."""
    squares = sizes.astype(np.float64)
    errors = np.full(len(sizes), blur) + 8 * error
    floors = 4 * error * squares + (floor + _LEAST_FLOOR)
    return Band(scale, is_root, errors, 2.1 * blur * np.sqrt(squares), floors)


@inline
def chord_of(band: Band, distance: float) -> float:
    return math.sqrt(band.scale * distance) if band.is_root else band.scale * distance


@inline
def outer(band: Band, row: int, chord: float) -> float:
    """An estimate that none of the row's pairs within the chord exceeds."""
    length = chord * (1 + band.errors[row]) + band.slacks[row]
    return length * length + band.floors[row]  # type: ignore[no-any-return]


@inline
def inner(band: Band, row: int, chord: float) -> float:
    """An estimate up to which the row's pairs lie strictly within the chord."""
    length = max(0.0, chord * (1 - band.errors[row]) - band.slacks[row])
    return length * length - band.floors[row]  # type: ignore[no-any-return]


@inline
def longest_chord(band: Band, row: int, estimate: float) -> float:
    length = math.sqrt(max(0.0, estimate + band.floors[row])) + band.slacks[row]
    return length / (1 - band.errors[row])  # type: ignore[no-any-return]


@inline
def least_distance(band: Band, row: int, estimate: float) -> float:
    length = math.sqrt(max(0.0, estimate - band.floors[row])) - band.slacks[row]
    chord = max(0.0, length) / (1 + band.errors[row])
    return (chord * chord if band.is_root else chord) / band.scale  # type: ignore[no-any-return]
