"""Reads the input of `shoal cocluster`, and settles its loss, absent cells and scale."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.cli.cocluster.options import MatrixInput
from shoal.cli.input_options import Dialect
from shoal.cli.options import flag, given
from shoal.engine.arrays import Floats
from shoal.engine.memory import require_memory
from shoal.tables import cross_table
from shoal.tables.choose import Request
from shoal.tables.cross_table import CrossTable
from shoal.tables.matrix_market import read_matrix_market
from shoal.tables.read import Sheet, read_sheet
from shoal.tables.scaling import fit_scaling, share_a_unit
from shoal.tables.wording import counted, quoted

# The squared loss sees little but the largest rows of a matrix with fewer non-zeros than this.
_SPARSE_SHARE = 0.25
# A matrix is presumed to have one unit, unless its columns' spreads differ this much.
_SPREAD_RATIO = 20


@dataclass(frozen=True)
class BlockInput:
    sheet: Sheet | None  # None for Matrix Market, which is never laid out as cells
    cross: CrossTable
    values: Any  # What is clustered
    loss: str
    scale: str
    notes: list[str]


def read_block_input(source: MatrixInput, dialect: Dialect, loss: str) -> BlockInput:
    sheet, cross = _read(source, dialect)
    notes = [*(sheet.notes if sheet else ()), *cross.notes]
    values = _with_absent_cells(cross, source.absent)
    stored = values if isinstance(values, np.ndarray) else values.data
    n_missing = int(np.isnan(stored).sum())
    if loss == "auto":
        is_sparse = np.count_nonzero(stored) < _SPARSE_SHARE * math.prod(values.shape)
        suits = is_sparse and not n_missing and not (stored < 0).any()
        loss = "information" if suits and source.scale in ("auto", "none") else "squared"
        if loss == "information":
            notes.append(
                "Most cells are zero, so they are compared as counts. --loss changes that."
            )
    if n_missing:
        if loss not in ("squared", "absolute"):
            raise ValueError(
                f"{_first_cell(cross, values, np.isnan(stored))} has no value, and the {loss} loss "
                "needs them all. Give --absent zero, or --loss squared."
            )
        notes.append(
            f"{counted(n_missing, 'cell')} missing. If they are zeros, give --absent zero."
        )
    if loss == "information" and (stored < 0).any():
        raise ValueError(
            f"{_first_cell(cross, values, stored < 0)} is negative, and the information loss takes "
            "counts. Correct it, or give --loss squared."
        )
    scale = _choose_scale(cross, values, source.scale, loss, notes)
    return BlockInput(sheet, cross, _scaled(values, scale), loss, scale, notes)


def _read(source: MatrixInput, dialect: Dialect) -> tuple[Sheet | None, CrossTable]:
    options = given(source)
    if source.rows is None:
        _refuse(options, ("value", "combine"), "is for a log. Add --rows COLUMN --columns COLUMN")
    elif source.columns is None:
        raise ValueError("--rows is for a log, which also needs --columns COLUMN. Add it.")
    else:
        _refuse(options, ("ignore",), "is for a wide table. Drop it")
        if source.value is None:
            _refuse(options, ("combine",), "needs values to combine. Add --value COLUMN")
    has_named_columns = bool(source.columns or source.ignore or source.truth or given(dialect))
    if not has_named_columns and cross_table.is_matrix_market(source.file):
        return None, cross_table.from_sparse(read_matrix_market(source.file))
    sheet = read_sheet(source.file, **dialect.as_keywords())
    if not has_named_columns and sheet.sparse is not None:
        return None, cross_table.from_sparse(sheet.sparse)
    if source.rows is None or source.columns is None:
        request = Request(columns=source.columns, ignore=source.ignore, truth=source.truth)
        return sheet, cross_table.from_wide(sheet.table(), request)
    combine = source.combine or ("mean" if source.absent == "missing" and source.value else "sum")
    roles = (source.rows, source.columns, source.value)
    return sheet, cross_table.from_log(sheet.table(), *roles, combine, source.truth)


def _refuse(options: dict[str, Any], names: tuple[str, ...], why: str) -> None:
    for name in names:
        if name in options:
            raise ValueError(f"{flag(name)} {why}.")


def _with_absent_cells(cross: CrossTable, absent: str | None) -> Any:
    if cross.layout == "wide":
        return np.nan_to_num(cross.values) if absent == "zero" else cross.values
    if absent != "missing":
        return cross.values
    entries = cross.values.tocoo()
    # The matrix, its pattern of gaps and a transposed copy
    require_memory(32 * math.prod(entries.shape), "--absent missing", "drop it, or cut the matrix")
    values = np.full(entries.shape, np.nan)
    values[entries.coords] = entries.data
    return values


def _first_cell(cross: CrossTable, values: Any, flags: Any) -> str:
    if isinstance(values, np.ndarray):
        row, column = map(int, np.unravel_index(flags.argmax(), flags.shape))
    else:
        row, column = (int(each[flags.argmax()]) for each in values.tocoo().coords)
    if cross.layout == "wide" and cross.table is not None:
        return cross.table.describe_cell(cross.columns[column], row)
    names = quoted(str(cross.row_names[row])), quoted(str(cross.column_names[column]))
    return f"The cell of row {names[0]} and column {names[1]}"


def _choose_scale(cross: CrossTable, values: Any, scale: str, loss: str, notes: list[str]) -> str:
    can_scale = cross.layout == "wide" and loss != "information"
    if scale not in ("auto", "none") and not can_scale:
        raise ValueError(f"--scale {scale} is for a wide table that holds no counts. Drop it.")
    if scale != "auto":
        return scale
    if not can_scale or cross.table is None:
        return "none"
    known = [column[~np.isnan(column)] for column in values.T]
    spreads = [spread for each in known if len(each) and (spread := np.ptp(each))]
    units = [cross.table.numbers(name).unit for name in cross.columns]
    are_counts = not (values < 0).any() and not (values % 1 > 0).any() and (values == 0).any()
    if (
        not spreads
        or max(spreads) <= _SPREAD_RATIO * min(spreads)
        or are_counts
        or share_a_unit(cross.columns, units, np.nan_to_num(values))
    ):
        return "none"
    notes.append("The columns are standardized. If they share a unit, give --scale none.")
    return "standard"


def _scaled(values: Floats, scale: str) -> Floats:
    if scale == "none":
        return values
    scaled = values.copy()
    for column in scaled.T:
        if (known := ~np.isnan(column)).any():
            cells = column[known][:, None]
            column[known] = fit_scaling(scale, cells).apply(cells)[:, 0]
    return scaled
