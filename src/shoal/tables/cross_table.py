"""A matrix whose rows and columns both have names: from a wide table, a log or a sparse file."""

import gzip
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.choose import Request, set_aside
from shoal.tables.features import reason_to_leave_out
from shoal.tables.matrix_market import SIGNATURE
from shoal.tables.numbers import categories
from shoal.tables.prepare import truth_codes
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.table import Table
from shoal.tables.wording import counted, listed, quoted

# The columns of a matrix are things to be clustered, and these are things like any other.
_KEPT_REASONS = (None, "constant", "mostly empty")
_NAMING_REASONS = ("text", "identifier", "code with leading zeros", "row number", "date or time")
_LOG_HINT = "If each line is one cell of the matrix, give --rows COLUMN --columns COLUMN."

Combine = Literal["sum", "mean"]


@dataclass(frozen=True)
class CrossTable:
    layout: Literal["wide", "long", "sparse"]
    values: Any  # A float array with NaN where a cell is blank, or a CSR array
    row_names: pl.Series
    column_names: pl.Series
    table: Table | None = None
    # For each line of a log, its row and its column of the matrix, or -1 if it was not used.
    line_cells: tuple[NDArray[np.intp], ...] = ()
    columns: list[str] = field(default_factory=list)  # Those of the table that were used
    left_out: dict[str, str] = field(default_factory=dict)
    truth: NDArray[np.float64] | None = None  # A code for each row's class, NaN if unknown
    notes: tuple[str, ...] = ()


def is_matrix_market(path: str) -> bool:
    """Whether a file starts like one. A pipe is not looked into, since it can be read only once."""
    if path == STANDARD_STREAM or not Path(path).is_file():
        return False
    for opener in open, gzip.open:
        # The reader will say what is wrong with a damaged file.
        with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as file:
            if file.read(len(SIGNATURE)) == SIGNATURE:
                return True
    return False


def from_sparse(matrix: Any) -> CrossTable:
    """Rows and columns are named by number, from 1 as in the file."""
    from scipy.sparse import csr_array

    rows, columns = (pl.int_range(1, size + 1, eager=True) for size in matrix.shape)
    return CrossTable("sparse", csr_array(matrix, dtype=np.float64), rows, columns)


def from_wide(table: Table, request: Request) -> CrossTable:
    reasons, named = set_aside(table, request), table.find_all(request.columns, "--columns")
    for name in table.names:
        if name not in reasons and name not in named:
            reason = reason_to_leave_out(table, name, None)
            if reason not in _KEPT_REASONS:
                reasons[name] = str(reason)
            elif named:
                reasons[name] = "not in --columns"
    columns = [name for name in named or table.names if name not in reasons]
    if len(columns) < 2:
        raise ValueError(
            f"A matrix needs two columns of numbers or more, and there "
            f"{f'is only {quoted(columns[0])}' if columns else 'are none'}. {_LOG_HINT} "
            f"The columns are {listed(table.names, 30)}."
        )
    values = np.column_stack([_finite_values(table, name) for name in columns])
    left_out = {name: reasons[name] for name in table.names if name in reasons}
    keys = [name for name, reason in left_out.items() if reason in _NAMING_REASONS]
    naming = [name for name in keys if table.cells(name).n_unique() >= 0.9 * len(table)]
    names, notes = pl.int_range(1, len(table) + 1, eager=True), list(table.notes)
    if naming:
        names = table.cells(naming[0]).fill_null("").str.strip_chars()
        left_out[naming[0]] = "names of the rows"
    elif len(keys) > 1:
        notes.append(f"The file was read as a wide table. {_LOG_HINT}")
    truth = truth_codes(table, request)
    return CrossTable(
        "wide", values, names, pl.Series(columns), table, (), columns, left_out, truth, tuple(notes)
    )


def from_log(
    table: Table, rows: str, columns: str, value: str | None, combine: Combine, truth: str | None
) -> CrossTable:
    """Each line adds its value, or else 1, to one cell. Names keep the order of the file."""
    from scipy.sparse import coo_array

    used = [table.find(rows, "--rows"), table.find(columns, "--columns")]
    if used[0] == used[1]:
        raise ValueError("--rows and --columns name the same column. Give two.")
    keys, amounts = [categories(table.cells(name)) for name in used], np.ones(len(table))
    if value is not None:
        used.append(table.find(value, "--value"))
        amounts = _finite_values(table, used[2])
    usable = (keys[0].is_not_null() & keys[1].is_not_null()).to_numpy() & ~np.isnan(amounts)
    if not usable.any():
        raise ValueError(f"No line has all of {listed(used)}. Name other columns.")
    (row_names, row_codes), (column_names, column_codes) = (_number(each, usable) for each in keys)
    cells, shape = (row_codes[usable], column_codes[usable]), (len(row_names), len(column_names))
    matrix = coo_array((amounts[usable], cells), shape).tocsr()

    notes = list(table.notes)
    if n_skipped := len(table) - len(cells[0]):
        notes.append(f"{counted(n_skipped, 'line')} not used, for a blank in {listed(used)}.")
    if n_repeats := len(cells[0]) - matrix.nnz:
        if combine == "mean":
            matrix.data /= coo_array((np.ones(len(cells[0])), cells), shape).tocsr().data
        how = "counted" if value is None else f"combined by --combine {combine}"
        notes.append(f"{counted(n_repeats, 'line')} with the pair of an earlier line: {how}.")
    classes = truth_codes(table, Request(truth=truth))
    if classes is not None:
        classes = _class_of_rows(table, str(truth), classes, row_codes, shape[0])
    return CrossTable(
        "long",
        matrix,
        row_names,
        column_names,
        table,
        (row_codes, column_codes),
        used,
        {},
        classes,
        tuple(notes),
    )


def _number(keys: pl.Series, usable: NDArray[np.bool_]) -> tuple[pl.Series, NDArray[np.intp]]:
    kept = keys.filter(usable)
    names, codes = kept.unique(maintain_order=True), np.full(len(keys), -1, np.intp)
    codes[usable] = kept.cast(pl.Enum(names)).to_physical().to_numpy()
    return names, codes


def _finite_values(table: Table, name: str) -> NDArray[np.float64]:
    values = table.values(name)
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise ValueError(
            f"{table.describe_cell(name, infinite[0])} is infinite. Correct or empty it."
        )
    return values


def _class_of_rows(
    table: Table, truth: str, of_lines: NDArray[np.float64], rows: NDArray[np.intp], n_rows: int
) -> NDArray[np.float64]:
    lines, of_rows = np.flatnonzero((rows >= 0) & ~np.isnan(of_lines)), np.full(n_rows, np.nan)
    of_rows[rows[lines[::-1]]] = of_lines[lines[::-1]]
    if len(clashes := lines[of_rows[rows[lines]] != of_lines[lines]]):
        raise ValueError(
            f"{table.describe_cell(table.find(truth, '--truth'), clashes[0])} is a second class "
            "for one row of the matrix. --truth must give the class of the --rows column."
        )
    return of_rows
