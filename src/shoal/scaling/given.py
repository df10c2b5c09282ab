"""Square matrices of values for pairs, in which NaN marks an unknown one."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.checks import as_numbers, check_table_shape, describe_cell, first_cell
from shoal.geometry.symmetry import differ
from shoal.geometry.traces import are_traces

Names = Sequence[object] | None


def as_square(X: Any, name: str = "X", min_rows: int = 2) -> Any:
    """A square or condensed matrix as a square array. One that is so already is not copied."""
    matrix = X if type(X) in (np.ndarray, np.memmap) and X.dtype.kind in "iuf" else None
    matrix = as_numbers(X, name) if matrix is None else np.asarray(matrix)
    if matrix.ndim == 1 and len(matrix):
        from scipy.spatial.distance import is_valid_y, squareform

        if not is_valid_y(matrix):
            raise ValueError(f"Condensed, {name} needs a length of n(n-1)/2, got {len(matrix)}")
        matrix = squareform(matrix)
    check_table_shape(matrix.shape or (1,), name, min_rows)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"{name} must be square, got shape {matrix.shape}. Each point needs a row and a "
            "column, even if some of its cells are NaN"
        )
    names_of(X, name)
    return matrix


def names_of(X: Any, name: str = "X") -> Names:
    """The names of a square frame's points, which its rows and columns must agree on."""
    if not hasattr(X, "columns"):
        return None
    axes = [list(map(str, axis)) for axis in (getattr(X, "index", ()), X.columns)]
    named = [axis for axis in axes if axis != list(map(str, range(len(axis))))]
    for at, (row, column) in enumerate(zip(*named, strict=False) if len(named) == 2 else ()):
        if row != column:
            raise ValueError(
                f"Row {at} of {name} is named {row!r}, but column {at} is named {column!r}. "
                "Give the rows and the columns the same names in the same order"
            )
    return named[0] if named else None


def checked_names(names: Names, size: int) -> Names:
    if names is not None and len(names) != size:
        raise ValueError(f"names must name each of {size} points, got {len(names)}")
    return names


def describe_pair(row: int, column: int, names: Names) -> str:
    cell = describe_cell((row, column))
    return cell if names is None else f"{cell} ({names[row]} and {names[column]})"


def refuse_unusable(values: Any, rows: Any, columns: Any, name: str, names: Names = None) -> None:
    """Refuse a negative or infinite value among those of some rows and columns."""
    if values.min() >= 0 and values.max() < math.inf:
        return
    if (wrong := (values < 0) | (values == math.inf)).any():
        at, to = first_cell(wrong)
        lead = "Negative values in data: " if values[at, to] < 0 else ""
        raise ValueError(
            f"{lead}{name} holds {values[at, to]:g} at "
            f"{describe_pair(rows[at], columns[to], names)}, but it must be finite and not "
            "negative. Correct the cell, or write NaN if it is unknown"
        )


class GivenMatrix:
    """A symmetric matrix, checked as it is read. Either triangle may fill the other's gaps, and
    the diagonal is ignored."""

    def __init__(self, X: Any, name: str = "X", names: Names = None) -> None:
        self.matrix, self._name = as_square(X, name), name
        self.size = len(self.matrix)
        self.names = names_of(X) if names is None else checked_names(names, self.size)

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile: Floats = self._block(rows, columns).astype(np.float64, order="C")
        _, at, to = np.intersect1d(rows, columns, assume_unique=True, return_indices=True)
        mirror = self._block(columns, rows)
        is_mirrored = np.array_equal(tile, mirror.T)
        tile[at, to] = 0
        self._make_usable(tile, rows, columns)
        if not is_mirrored:
            mirror = mirror.copy()
            mirror[to, at] = 0
            self._make_usable(mirror, columns, rows)
            np.copyto(tile, mirror.T, where=np.isnan(tile))
            self._refuse_asymmetry(tile, mirror.T, rows, columns)
        return tile

    def _make_usable(self, values: Any, rows: Indexes, columns: Indexes) -> None:
        try:
            refuse_unusable(values, rows, columns, self._name, self.names)
        except ValueError:
            values[are_traces(values, self._largest)] = 0
            refuse_unusable(values, rows, columns, self._name, self.names)

    @cached_property
    def _largest(self) -> float:
        return float(np.fmax.reduce(self.matrix, axis=None))

    def _block(self, rows: Indexes, columns: Indexes) -> Any:
        if (np.diff(rows) == 1).all() and (np.diff(columns) == 1).all():
            return self.matrix[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return self.matrix[np.ix_(rows, columns)]

    def _refuse_asymmetry(self, there: Any, back: Any, rows: Indexes, columns: Indexes) -> None:
        wrong = differ(there, back, np.fmax.reduce(there, axis=None))
        if wrong.any():
            at, to = first_cell(wrong)
            raise ValueError(
                f"{self._name} must be symmetric, but it holds {there[at, to]:.10g} at "
                f"{describe_pair(rows[at], columns[to], self.names)} and {back[at, to]:.10g} the "
                f"other way. Take the mean of the two: ({self._name} + {self._name}.T) / 2"
            )
