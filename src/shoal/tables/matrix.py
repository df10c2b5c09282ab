"""Distance matrices: square or one triangle, with or without names."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.engine.arrays import Floats
from shoal.tables.cells import is_blank
from shoal.tables.names import distinct_names
from shoal.tables.numbers import DecimalMark, parse_numbers
from shoal.tables.table import Grid, Table
from shoal.tables.wording import quoted

_MOST_ROWS_ABOVE = 10


@dataclass(frozen=True)
class Matrix:
    distances: Floats
    table: Table  # One row per point.
    # As typed, where the file has them. A triangle without its diagonal may lack the first or last.
    row_names: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Reading:
    """The matrix that results if the numbers start at row `top` and column `left`."""

    top: int
    left: int
    distances: Floats
    lacks_first_row: bool


def _is_plain(square: Floats) -> bool:
    if square.diagonal().any() or not (square.min() >= 0 and square.max() < np.inf):
        return False
    return np.allclose(square, square.T, rtol=1e-6, atol=0)


def find_matrix(grid: Grid, decimal: DecimalMark) -> Matrix | None:
    """The matrix, if the grid is plainly one: symmetric with a zero diagonal."""
    for reading in _readings(grid, decimal):
        if (
            len(grid) - reading.top >= 3
            and _is_plain(reading.distances)
            and reading.distances.any()
        ):
            return _matrix(reading, grid, decimal)
    return None


def read_matrix(grid: Grid, decimal: DecimalMark) -> Matrix:
    """The matrix of a grid that the user says is one. It may be asymmetric."""
    readings = list(_readings(grid, decimal))
    if not readings:
        raise ValueError(why_no_matrix(grid, decimal))
    reading = next((each for each in readings if _is_plain(each.distances)), readings[0])
    distances = reading.distances
    if distances.diagonal().all() and (distances.diagonal() >= distances.max(axis=1)).all():
        raise ValueError(
            "The largest values are on the diagonal, so these are similarities. "
            "Subtract them from their maximum to get distances."
        )
    if len(bad := np.argwhere((distances < 0) | np.isinf(distances))):
        i, j = bad[0]
        raise ValueError(
            f"The distance between points {i + 1} and {j + 1} is {distances[i, j]:g}. "
            "Distances must be finite and not negative."
        )
    return _matrix(reading, grid, decimal)


def find_named_matrix(table: Table) -> Matrix | None:
    """The matrix in a table whose rows are named after its columns, whatever else it holds."""
    if not 3 <= len(table) < len(table.names):
        return None
    for edge in table.names[0], table.names[-1]:
        names = distinct_names(table.cells(edge).fill_null(""))
        if set(names) <= set(table.names):
            distances = np.column_stack([table.values(name) for name in names])
            if _is_plain(distances):
                return Matrix(distances, table)
            raise ValueError(
                "The rows are named after the columns, but the values are not symmetric with a "
                "zero diagonal. Give --distances for distances, or --metric euclidean for points."
            )
    return None


def _parse(grid: Grid, decimal: DecimalMark) -> tuple[Floats, NDArray[np.bool_]]:
    """Every cell's value, and which cells are words."""
    values = np.empty(grid.cells.shape, order="F")
    is_word = np.zeros(grid.cells.shape, dtype=bool, order="F")
    for j, cells in enumerate(grid.cells):
        numbers = parse_numbers(cells, decimal)
        if numbers.ambiguous is not None:
            raise ValueError(
                f"Line {grid.lines[numbers.ambiguous]}: {quoted(cells[numbers.ambiguous])} may "
                "have decimals or thousands. Give --decimal point or --decimal comma."
            )
        values[:, j] = numbers.values
        is_word[numbers.strays, j] = True
    return values, is_word


def _is_near_square(grid: Grid) -> bool:
    return -3 <= len(grid) - grid.cells.width <= _MOST_ROWS_ABOVE


def possible_matrices(grid: Grid, decimal: DecimalMark, similarities: bool) -> Iterator[Matrix]:
    """Each way to read the grid as a matrix, unchecked, the likeliest first. If no way fills every
    cell, the gaps are NaN."""
    readings = list(_readings(grid, decimal, similarities))
    if not similarities:
        readings.sort(key=lambda reading: not _is_plain(reading.distances))
    for reading in readings or _readings(grid, decimal, similarities, has_gaps=True):
        yield _matrix(reading, grid, decimal)


def _readings(
    grid: Grid, decimal: DecimalMark, similarities: bool = False, has_gaps: bool = False
) -> Iterator[_Reading]:
    if not _is_near_square(grid):
        return
    values, is_word = _parse(grid, decimal)
    present = ~np.isnan(values)
    if not present.any():
        return
    start = int(present.any(axis=1).argmax())
    end = int(np.flatnonzero(present.any(axis=0))[-1]) + 1
    corners = [(start, 0), (start, 1), (start + 1, 1), (start + 1, 0)]
    # Names 1, 2, 3 under a blank corner would also pass for a row and column of distances.
    has_blank_corner = not (present[start, 0] or is_word[start, 0])
    if has_blank_corner and min(len(grid) - start, end) > 1 and present[start + 1, 1]:
        corners.insert(0, corners.pop(2))
    # Under a corner that is a number, a first row with gaps is data, not names.
    is_gap = ~(present | is_word)
    if present[start, 0] and is_gap[start, :end].any() and present[start, 1:end].any():
        corners = corners[:1]
    for top, left in corners:
        block = values[top:, left:end]
        if block.size and not is_word[top:, left:].any():
            has_diagonal = bool(top and left) and _rows_match_header(grid, top)
            for down, right in [(0, 0)] if has_diagonal else [(0, 0), (1, 0), (0, 1)]:
                square = _complete(block, down, right, similarities, has_gaps, has_diagonal)
                if square is not None:
                    # A named lower triangle without its diagonal opens with a bare name.
                    is_named = down and left and top and _is_bare_name(grid, top - 1)
                    yield _Reading(top - bool(is_named), left, square, bool(down and not is_named))


def _rows_match_header(grid: Grid, top: int) -> bool:
    names = [cell.strip() for cell in grid.cells[top:, 0].fill_null("")]
    return [cell.strip() for cell in grid.texts(top - 1)[1 : len(names) + 1]] == names


def _is_bare_name(grid: Grid, row: int) -> bool:
    return not any(cell.strip() for cell in grid.texts(row)[1:])


def _complete(
    block: Floats, down: int, right: int, similarities: bool, has_gaps: bool, has_diagonal: bool
) -> Floats | None:
    """The whole matrix, if the block, so shifted, fills it or exactly one triangle of it. With
    `has_gaps`, it need only have the right diagonal."""
    rows, columns = block.shape
    n = max(rows + down, columns + right)
    square = np.full((n, n), np.nan)
    square[down : down + rows, right : right + columns] = block
    absent: NDArray[np.bool_] = np.isnan(square)
    below = np.tri(n, k=-1, dtype=bool)
    halves = absent[below], absent[below.T]
    is_whole = not any(half.any() for half in halves) and not (down or right)
    is_triangle = any(a.all() and not b.any() for a, b in (halves, halves[::-1]))
    # Unless the names place it, a triangle's diagonal is left out, zero or the greatest similarity.
    # Anything else belongs one cell over.
    diagonal = np.nan_to_num(square.diagonal())
    is_top = similarities and (diagonal == np.fmax.reduce(square, axis=None)).all()
    is_aligned = has_diagonal or is_top or not diagonal.any()
    if n < 2 or not (is_whole or ((is_triangle or has_gaps) and is_aligned)):
        return None
    square[absent] = square.T[absent]
    np.fill_diagonal(square, diagonal)
    return square


def _matrix(reading: _Reading, grid: Grid, decimal: DecimalMark) -> Matrix:
    n, top, left = len(reading.distances), reading.top, reading.left
    above = grid.texts(top - 1) if top else []
    names = [cell for cell in above if cell.strip()]
    names = names[-n:] if len(names) >= n - 1 else []
    body = grid.rows(slice(top, None))
    if len(body) < n:
        # A triangle without its diagonal has no line for one of the points.
        if reading.lacks_first_row:
            extra = Grid.from_rows([names[:left]], [0])
            parts = extra, body
        else:
            extra = Grid.from_rows([names[-1:] if left else []], [0])
            parts = body, extra
        cells = pl.concat([part.cells for part in parts], how="diagonal")
        body = Grid(cells, np.concatenate([part.lines for part in parts]))
    width = min(body.cells.width, left + n)
    corner = above[:1] if len(names) == n and above[1:2] == names[:1] else [""]
    row_names = tuple(body.cells[:, 0].fill_null("")) if left else ()
    column_names = tuple(names)
    names = names or [f"column_{j + 1}" for j in range(left, width)]
    header = [*corner[:left], *names, *[""] * width][:width]
    table = Table(body.columns(range(width)), header, decimal)
    return Matrix(reading.distances, table, row_names, column_names)


def why_no_matrix(grid: Grid, decimal: DecimalMark) -> str:
    if _is_near_square(grid):
        values, is_word = _parse(grid, decimal)
        has_numbers = ~np.isnan(values)
        gaps = ~has_numbers & has_numbers.any(axis=0) & has_numbers.any(axis=1, keepdims=True)
        faults = np.argwhere(gaps & is_word if (gaps & is_word).any() else gaps)
        if 0 < len(faults) < len(grid):
            row, j = (int(index) for index in faults[-1])
            cell = grid.cells[row : row + 1, j]
            what = "is empty" if is_blank(cell)[0] else f"holds {quoted(cell[0])}"
            return f"Line {grid.lines[row]}, cell {j + 1} {what}. Every pair needs a distance."
    return (
        f"--distances needs a square matrix or one triangle of it, but the file has "
        f"{len(grid):,} lines of up to {grid.cells.width:,} cells. For points, drop --distances."
    )
