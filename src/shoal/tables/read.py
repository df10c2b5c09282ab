"""Read any supported file. Its content decides the format, whatever its name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables import arrays, json_lines, matrix_market
from shoal.tables.arff import Attribute, is_arff, read_arff
from shoal.tables.delimited import SPACES, find_separator, first_line_widths, split_cells
from shoal.tables.frames import PARQUET_SIGNATURE, read_parquet, table_of_columns
from shoal.tables.layout import lay_out
from shoal.tables.matrix import Matrix, find_matrix, read_matrix
from shoal.tables.numbers import DecimalMark, guess_decimal_mark
from shoal.tables.source import Text, decode, read_bytes, zip_members
from shoal.tables.table import Grid, Table
from shoal.tables.wording import counted, listed
from shoal.tables.workbook import Worksheet, is_workbook, read_worksheet

DELIMITED = "delimited text"
_SAMPLE_CELLS = 20_000


@dataclass(frozen=True)
class Sheet:
    """A file's cells, before it is settled whether they are a table or a matrix."""

    grid: Grid
    decimal: DecimalMark
    separator: str = ","
    needs_bom: bool = False
    notes: tuple[str, ...] = ()
    has_header: bool | None = None
    blank_lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    line_widths: Mapping[int, int] = field(default_factory=dict)
    declared_table: Table | None = None  # From a format that names its own columns.
    format: str = DELIMITED
    encoding: str | None = None
    worksheet: Worksheet | None = None
    attributes: Sequence[Attribute] = ()
    sparse: Any = None  # The SciPy array, from a format that stores one.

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
        return None if self._omits_pairs() else find_matrix(self.grid, self.decimal)

    def matrix(self) -> Matrix:
        if self._omits_pairs():
            raise ValueError(
                "The sparse matrix leaves pairs out, and every pair needs a distance. "
                'Pass a sparse graph to the library, with metric="precomputed".'
            )
        return read_matrix(self.grid, self.decimal)

    def _omits_pairs(self) -> bool:
        """Whether some zeros are absent entries, as in a graph, and so no distances."""
        if self.sparse is None:
            return False
        entries, n = self.sparse.tocoo(), len(self.grid)
        return bool(np.count_nonzero(entries.row != entries.col) < n * (n - 1))


def read_sheet(
    path: str,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    has_header: bool | None = None,
    sheet: str | None = None,
) -> Sheet:
    """Read `path`, or standard input for "-". Whatever is left as None is detected."""
    data = read_bytes(path)
    mark = DecimalMark(decimal, is_certain=True) if decimal else None
    members = zip_members(data, path)
    if is_workbook(data, members):
        found = read_worksheet(data, path, members, sheet, mark)
        result = _of_grid(
            found.grid, path, found.decimal, ";" if found.decimal.mark == "," else ","
        )
        result = replace(result, format="Excel", notes=found.notes, worksheet=found, needs_bom=True)
    elif members:
        if not all(name.endswith(".npy") for name in members):
            raise ValueError(f"{path} is a zip archive of {listed(members)}. Unpack one of them.")
        array, notes = arrays.read_npz(data, path, sheet)
        result = replace(_of_array(array, "NumPy", mark), notes=notes)
    elif data.startswith(arrays.SIGNATURE):
        result = _of_array(arrays.read_npy(data, path), "NumPy", mark)
    elif data.startswith(PARQUET_SIGNATURE):
        result = _of_columns(read_parquet(data, path), "Parquet", mark)
    else:
        text = decode(data, path, encoding)
        result = _of_text(text, path, mark, separator)
        result = replace(result, needs_bom=text.needs_bom, notes=text.notes, encoding=text.encoding)

    for option, value, applies in [
        ("--sheet", sheet, result.worksheet or result.format == "NumPy"),
        ("--separator", separator, result.format == DELIMITED),
        ("--encoding", encoding, result.encoding),
        ("--header or --no-header", has_header, result.declared_table is None),
    ]:
        if value is not None and not applies:
            raise ValueError(f"{path} is {result.format}, which has no use for {option}. Drop it.")
    return replace(result, has_header=has_header)


def _of_text(text: Text, path: str, mark: DecimalMark | None, separator: str | None) -> Sheet:
    data = text.utf8
    if data.startswith(matrix_market.SIGNATURE):
        return _of_array(matrix_market.parse_matrix_market(data, path), "Matrix Market", mark)
    if is_arff(data):
        table, attributes = read_arff(data)
        return replace(_of_table(table, "ARFF"), attributes=attributes)
    if json_lines.has_records(data):
        columns, lines = json_lines.read_records(data, path)
        return _of_columns(columns, "JSON", mark, lines)
    if json_lines.has_arrays(data) and not separator:
        return replace(_of_grid(json_lines.read_arrays(data, path), path, mark, ","), format="JSON")
    separator = separator or find_separator(data)
    sheet = _of_grid(split_cells(data, separator), path, mark, separator)
    return replace(sheet, line_widths=first_line_widths(data, separator))


def _of_grid(whole: Grid, path: str, mark: DecimalMark | None, separator: str) -> Sheet:
    blank = whole.blank_rows()
    grid = whole.rows(~blank) if blank.any() else whole
    if not len(grid):
        raise ValueError(f"{path} is empty. Export it again.")
    if mark is None:
        step = min(len(grid) // 10, len(grid) * grid.cells.width // _SAMPLE_CELLS) or 1
        sample = pl.concat(grid.cells[list(range(0, len(grid), step))].get_columns(), rechunk=True)
        mark = guess_decimal_mark(sample, separator)
    return Sheet(grid, mark, separator, blank_lines=whole.lines[blank])


def _of_array(array: Any, format: str, mark: DecimalMark | None) -> Sheet:
    sheet = _of_columns(arrays.columns_of(array), format, mark)
    return sheet if isinstance(array, np.ndarray) else replace(sheet, sparse=array)


def _of_columns(
    columns: list[pl.Series],
    format: str,
    mark: DecimalMark | None,
    lines: NDArray[np.int64] | None = None,
) -> Sheet:
    return _of_table(table_of_columns(columns, mark or DecimalMark("."), lines), format)


def _of_table(table: Table, format: str) -> Sheet:
    return Sheet(table.grid, table.decimal, declared_table=table, format=format)
