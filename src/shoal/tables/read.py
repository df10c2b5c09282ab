"""Read any supported file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.arff import is_arff, read_arff
from shoal.tables.delimited import SPACES, find_separator, first_line_widths, split_cells
from shoal.tables.layout import lay_out
from shoal.tables.matrix import Matrix, find_matrix, read_matrix
from shoal.tables.numbers import DecimalMark, guess_decimal_mark
from shoal.tables.source import read_text
from shoal.tables.table import Grid, Table
from shoal.tables.wording import counted

_SAMPLE_CELLS = 20_000


@dataclass(frozen=True)
class Sheet:
    """A file's cells, before it is settled whether they are a table or a matrix."""

    grid: Grid
    decimal: DecimalMark
    separator: str
    needs_bom: bool
    notes: tuple[str, ...]
    has_header: bool | None = None
    blank_lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    line_widths: Mapping[int, int] = field(default_factory=dict)
    declared_table: Table | None = None  # From a format that names its own columns.

    def table(self) -> Table:
        if self.declared_table is not None:
            return self.declared_table
        table = lay_out(self.grid, self.decimal, self.has_header, self.line_widths)
        if self.separator == SPACES and len(short := table.grid.cells[:, -1].is_null().arg_true()):
            raise ValueError(
                f"Line {table.grid.lines[short[0]]} has fewer than {len(table.header)} cells, and "
                "spaces cannot show which is missing. Write NA there, or give --separator."
            )
        first, last = table.grid.lines[[0, -1]]
        if n_blank := int(np.sum((first < self.blank_lines) & (self.blank_lines < last))):
            table = replace(
                table, notes=(*table.notes, f"Skipped {counted(n_blank, 'blank row')}.")
            )
        return table

    def plain_matrix(self) -> Matrix | None:
        return find_matrix(self.grid, self.decimal)

    def matrix(self) -> Matrix:
        return read_matrix(self.grid, self.decimal)


def read_sheet(
    path: str,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    has_header: bool | None = None,
) -> Sheet:
    """Read `path`, or standard input for "-". Whatever is left as None is detected."""
    text = read_text(path, encoding)
    if is_arff(text.utf8):
        table = read_arff(text.utf8)
        return Sheet(
            table.grid, table.decimal, ",", text.needs_bom, text.notes, declared_table=table
        )
    separator = separator or find_separator(text.utf8)
    whole = split_cells(text.utf8, separator)
    blank = whole.blank_rows()
    grid = whole.rows(~blank) if blank.any() else whole
    if not len(grid):
        raise ValueError(f"{path} is empty. Export it again.")
    mark = DecimalMark(decimal, is_certain=True) if decimal else _decimal_mark(grid, separator)
    widths = first_line_widths(text.utf8, separator)
    return Sheet(
        grid, mark, separator, text.needs_bom, text.notes, has_header, whole.lines[blank], widths
    )


def _decimal_mark(grid: Grid, separator: str) -> DecimalMark:
    step = min(len(grid) // 10, len(grid) * grid.cells.width // _SAMPLE_CELLS) or 1
    sample = pl.concat(grid.cells.gather_every(step).get_columns(), rechunk=True)
    return guess_decimal_mark(sample, separator)
