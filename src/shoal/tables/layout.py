"""From a grid to a table: set titles, footers and totals aside, and name the columns."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.cells import is_blank
from shoal.tables.header import Top, find_top
from shoal.tables.numbers import DecimalMark, looks_like_number
from shoal.tables.table import Grid, Table
from shoal.tables.totals import find_end, find_inner_totals
from shoal.tables.wording import listed, quoted


def lay_out(
    grid: Grid, decimal: DecimalMark, has_header: bool | None, line_widths: Mapping[int, int]
) -> Table:
    """Make a table of a grid that has no blank rows.

    `line_widths` tells an empty cell at the end of the header from the grid's padding.
    """
    top = find_top(grid, has_header)
    body = grid.rows(slice(top.first_data_row, None))
    above = [row for row in range(top.first_data_row) if row != top.header_row]
    notes = _skipped("above the data", grid.noun, grid.lines[above].tolist())

    if top.header_row is not None and (repeats := _repeats(grid.texts(top.header_row), body)).any():
        notes += _skipped("for repeating the header", grid.noun, body.lines[repeats].tolist())
        body = body.rows(~repeats)
    if not len(body):
        raise ValueError("The file has column names but no rows of data. Export it again.")
    end = find_end(body, decimal)
    notes += _skipped(
        "below the data, as a total or a remark", grid.noun, body.lines[end:].tolist()
    )
    body = body.rows(slice(end))
    if (totals := find_inner_totals(body, decimal)).any() and not totals.all():
        notes += _skipped("as a total", grid.noun, body.lines[totals].tolist())
        body = body.rows(~totals)

    if top.header_row is None:
        header = [f"column_{j + 1}" for j in range(_headerless_width(body, top))]
        if has_header is None:
            notes.append("The first row is data. If it holds the column names, give --header.")
    else:
        header = _names(
            grid.texts(top.header_row), line_widths.get(grid.lines[top.header_row], 0), body
        )
        if has_header is None and looks_like_number(pl.Series(header)).any():
            notes.append("The first row holds column names. If it is data, give --no-header.")
    _check_width(body, len(header), top, grid)
    return Table(body.columns(range(len(header))), header, decimal, tuple(notes))


def _skipped(where: str, noun: str, lines: list[int]) -> list[str]:
    return [f"Skipped {noun}{'s' * (len(lines) > 1)} {listed(lines)} {where}."] if lines else []


def _repeats(header: list[str], body: Grid) -> NDArray[np.bool_]:
    """The rows that equal the header, as where files were joined end to end."""
    same = np.full(len(body), not looks_like_number(pl.Series(header)).any())
    for name, cells in zip(header, body.cells, strict=True):
        if not same.any():
            break
        same &= cells.is_in([name, f"\ufeff{name}"]).fill_null(not name).to_numpy()
    return same


def _headerless_width(body: Grid, top: Top) -> int:
    # One or two longer rows are a slip, such as an unquoted comma. More are a sparse column.
    extra = range(top.width, body.cells.width)
    real = [j + 1 for j in extra if np.count_nonzero(~is_blank(body.cells[:, j])) > 2]
    return max([top.width, *real])


def _names(cells: list[str], n_typed: int, body: Grid) -> list[str]:
    width = max(j for j, cell in enumerate(cells) if cell.strip()) + 1
    unnamed = [j + 1 for j in range(width, n_typed) if not is_blank(body.cells[:, j]).all()]
    width = max([width, *unnamed])
    header = [re.sub(r"^#\s(?!of )", "", cells[0]), *cells[1:width]]
    if 1 < width < body.cells.width and not is_blank(body.cells[:, width]).all():
        # R's write.table leaves out the cell above the row names.
        first = body.cells[:, 0]
        is_counter = (first == pl.int_range(1, len(body) + 1, eager=True).cast(pl.String)).all()
        is_text = first.is_unique().all() and not looks_like_number(first).any()
        if (is_counter or is_text) and not is_blank(body.cells[:, width]).any():
            return ["", *header]
    return header


def _check_width(body: Grid, width: int, top: Top, grid: Grid) -> None:
    """Refuse cells past the last column: they mean that a row's cells have shifted."""
    for j in range(width, body.cells.width):
        filled = np.flatnonzero(~is_blank(body.cells[:, j]))
        if not len(filled):
            continue
        model = "the other rows" if top.header_row is None else "the header"
        remedy = "Put quotes around any cell that holds the separator, or name the column."
        if top.header_row is not None and 2 * len(filled) > len(body):
            model += f" on line {grid.lines[top.header_row]}"
            remedy = "Name every column, or give --separator, or --no-header if that is a title."
        cell = quoted(body.cells[int(filled[0]), j])
        raise ValueError(
            f"Line {body.lines[filled[0]]} has more cells than {model}: {cell} is left over. "
            + remedy
        )
