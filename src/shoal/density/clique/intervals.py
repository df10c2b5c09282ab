"""Cuts each column into equal intervals."""

import numpy as np

from shoal.engine.arrays import Floats, Integers
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel

_BLOCK = 256


def edges_of(box: Floats, n_intervals: int) -> Floats:
    """For each column, the ends of its intervals."""
    # Halves, since the range itself may overflow.
    reach = (box[1] / 2 - box[0] / 2)[:, None] * (np.arange(n_intervals + 1) / n_intervals)
    edges: Floats = np.minimum(2 * (box[0][:, None] / 2 + reach), box[1][:, None])
    edges[:, 0], edges[:, -1] = box
    return edges


def intervals_of(points: Floats, edges: Floats) -> Integers:
    """For each column and row the interval, or -1 outside them all. An interval holds its lower
    end, and the last one its upper end too."""
    intervals = np.empty(points.shape[::-1], np.int16)
    parallel(_place, len(points), points, np.array(edges), intervals, grain=2**15 // len(edges) + 1)
    return intervals


@kernel
def _place(start: int, stop: int, points: Floats, edges: Floats, intervals: Integers) -> None:
    last = edges.shape[1] - 2
    for first in range(start, stop, _BLOCK):
        for column in range(len(edges)):
            low, high = edges[column, 0], edges[column, -1]
            scale = (last + 1) / (high - low)
            for row in range(first, min(stop, first + _BLOCK)):
                value = points[row, column]
                # The guess may be off by rounding; the edges that are reported decide.
                guess = (value - low) * scale
                at = int(guess) if 0 <= guess < last else last
                while at and value < edges[column, at]:
                    at -= 1
                while at < last and value >= edges[column, at + 1]:
                    at += 1
                intervals[column, row] = at if low <= value <= high else -1
