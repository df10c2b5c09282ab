"""Matrices for scaling: distances or similarities, with gaps, whose points have names."""

import re
from collections.abc import Sequence

import numpy as np

from shoal.tables.matrix import Matrix, possible_matrices, why_no_matrix
from shoal.tables.names import words
from shoal.tables.prepared import Prepared
from shoal.tables.read import Sheet
from shoal.tables.wording import quoted

# What programs write when they have no names: 0, V1, column_2.
_PLACEHOLDER = re.compile(r"(?:column_|[VX]|)([0-9]{1,9})")
_NAMING_REASONS = ("text", "identifier", "code with leading zeros")


def read_proximities(sheet: Sheet, similarities: bool) -> Matrix:
    """The matrix of a file that the user says is one. Only its names are checked."""
    matrices = _matrices(sheet, similarities)
    if not matrices:
        raise ValueError(why_no_matrix(sheet.grid, sheet.decimal))
    return _with_matching_names(matrices)


def find_proximities(sheet: Sheet) -> Matrix | None:
    """The matrix, if the file is meant as one, whatever its faults."""
    matrices = [each for each in _matrices(sheet, similarities=True) if _is_meant(each)]
    return _with_matching_names(matrices) if matrices else None


def matrix_names(matrix: Matrix) -> list[str] | None:
    size = len(matrix.distances)
    axes = [names for names in (matrix.row_names, matrix.column_names) if len(names) == size]
    axes.sort(key=_are_placeholders)
    return [name.strip() or f"point {i + 1}" for i, name in enumerate(axes[0])] if axes else None


def row_names(data: Prepared) -> list[str] | None:
    """The first unused column that tells nearly all the usable rows apart."""
    unused = [name for name, reason in data.left_out.items() if reason in _NAMING_REASONS]
    for name in data.table.names[:1] if data.metric == "precomputed" else unused:
        cells = data.table.cells(name).filter(data.usable).fill_null("")
        if cells.n_unique() >= 0.9 * len(cells) and name not in data.columns:
            return cells.str.strip_chars().to_list()
    return None


def _matrices(sheet: Sheet, similarities: bool) -> list[Matrix]:
    matrices = list(possible_matrices(sheet.grid, sheet.decimal, similarities))
    if sheet.sparse is not None:
        # What a sparse file leaves out is unknown, not zero.
        matrices = [each for each in matrices if each.distances.shape == sheet.sparse.shape][:1]
        for matrix in matrices:
            absent = ~np.eye(len(matrix.distances), dtype=bool)
            absent[sheet.sparse.tocoo().coords] = False
            matrix.distances[absent] = np.nan
    return matrices


def _is_meant(matrix: Matrix) -> bool:
    values = matrix.distances
    if len(matrix.table) < 3 or not np.nan_to_num(values).any():
        return False
    shared = set(map(_key, matrix.row_names)) & set(map(_key, matrix.column_names))
    if 2 * len(shared) > len(values) and not _are_placeholders(matrix.row_names):
        return True
    is_symmetric = np.isclose(values, values.T, rtol=1e-6, atol=0, equal_nan=True)
    if values.diagonal().any():
        return bool(is_symmetric.all() and (values.diagonal() >= np.fmax.reduce(values)).all())
    # Counts that are mostly zero can have a zero diagonal by chance.
    return bool(is_symmetric.all() or 2 * np.count_nonzero(values == 0) < values.size)


def _with_matching_names(matrices: list[Matrix]) -> Matrix:
    faults = [_name_fault(matrix) for matrix in matrices]
    if all(faults):
        raise ValueError(faults[0])
    return matrices[faults.index("")]


def _name_fault(matrix: Matrix) -> str:
    rows, columns = matrix.row_names, matrix.column_names
    if _are_placeholders(rows) or _are_placeholders(columns):
        return ""
    # A triangle without its diagonal may lack the first column, or the last.
    offsets = range(max(len(rows) - len(columns), 0) + 1)
    misfits = min(
        (
            [
                (at, rows[at], column)
                for at, column in enumerate(columns[: len(rows)], offset)
                if rows[at].strip() and _key(rows[at]) != _key(column)
            ]
            for offset in offsets
        ),
        key=len,
    )
    if not misfits:
        return ""
    at, row, column = misfits[0]
    return (
        f"Line {matrix.table.grid.lines[at]}: the row is named {quoted(row)}, but its column is "
        f"named {quoted(column)}. Give the rows and the columns the same names in the same order."
    )


def _key(name: str) -> str:
    """R turns spaces in column names into dots, and puts an X before a digit."""
    return "".join(words(re.sub(r"^X(?=[0-9])", "", name.strip()))) or name.strip()


def _are_placeholders(names: Sequence[str]) -> bool:
    found = [_PLACEHOLDER.fullmatch(name.strip()) for name in names]
    numbers = [int(match[1]) if match else -1 for match in found]
    return any(numbers == list(range(first, first + len(names))) for first in (0, 1))
