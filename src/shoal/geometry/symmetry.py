"""The check for methods that need given distances to be the same both ways."""

from functools import cache
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags
from shoal.engine.pool import parallel
from shoal.geometry.checks import describe_cell, first_cell, is_sparse, stored_cell
from shoal.geometry.space import Space

_BLOCK = 256


def require_symmetric(space: Space) -> None:
    """Refuse a matrix whose two triangles differ by more than rounding, naming a cell."""
    matrix = space.data
    if space.metric.name != "precomputed" or matrix.ndim == 1:
        return
    cell = _graph_fault(matrix) if is_sparse(matrix) else _matrix_fault(matrix)
    if cell is not None:
        pair = space.tile(np.array(cell), np.array(cell))
        there, back = ("nothing" if gap == np.inf else f"{gap:.10g}" for gap in pair.flat[1:3])
        raise ValueError(
            f"The distances must be symmetric, but {describe_cell(cell)} holds {there} and "
            f"{describe_cell(cell[::-1])} holds {back}. Take the mean or the larger of the two"
        )


def rounding_of(values: Any) -> float:
    """The relative error of a distance that was computed from dot products."""
    return 1e-5 if values.dtype == np.float32 else 1e-7


def differ(there: Any, back: Any, largest: float) -> Flags:
    """Where two known values differ by more than rounding. That can also leave a trace of a
    distance that should be zero, in proportion to the largest of all."""
    rounding = rounding_of(back)
    there, back = np.asarray(there, np.float64), np.asarray(back, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        allowed = rounding * np.maximum(abs(there), abs(back)) + 1e-14 * largest
        return np.asarray(np.abs(there - back) > allowed)


def _matrix_fault(matrix: Any) -> tuple[int, ...] | None:
    faults = []
    largest = cache(lambda: np.max(matrix, where=np.isfinite(matrix), initial=0))

    def check(first: int, last: int) -> None:
        for top in range(first * _BLOCK, min(last * _BLOCK, len(matrix)), _BLOCK):
            for left in range(top, len(matrix), _BLOCK):
                there = matrix[top : top + _BLOCK, left : left + _BLOCK]
                back = matrix[left : left + _BLOCK, top : top + _BLOCK].T
                if (there == back).all() or not differ(there, back, 0).any():
                    continue
                if (differs := differ(there, back, largest())).any():
                    row, column = first_cell(differs)
                    faults.append((top + row, left + column))
                    return

    parallel(check, -(-len(matrix) // _BLOCK), stage="checking")
    return min(faults, default=None)


def _graph_fault(graph: Any) -> tuple[int, ...] | None:
    size, graph, mirror = graph.shape[0], graph.sorted_indices(), graph.T.tocsr()
    cells, mirrored = (
        np.arange(size).repeat(np.diff(side.indptr)) * size + side.indices
        for side in (graph, mirror)
    )
    faulty = differ(graph.data, mirror.data, graph.data.max(initial=0))
    if not np.array_equal(cells, mirrored):
        faulty = ~np.isin(cells, mirrored)
    return stored_cell(graph, int(faulty.argmax())) if faulty.any() else None
