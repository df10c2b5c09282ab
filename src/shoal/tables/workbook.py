"""One sheet of an Excel or OpenDocument workbook, as a grid of text.

A sheet has titles and totals as a CSV file does, so its cells take the same way from here.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from shoal.tables import limits
from shoal.tables.cells import by_position
from shoal.tables.names import pick
from shoal.tables.numbers import DecimalMark, guess_decimal_mark
from shoal.tables.source import read_member, reading_as
from shoal.tables.table import Grid
from shoal.tables.wording import listed, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[vfi]')
# A sheet this many times smaller than the largest is a cover or a summary.
_COVER_RATIO = 4


@dataclass(frozen=True)
class Worksheet:
    reader: "ExcelReader"
    name: str
    grid: Grid
    decimal: DecimalMark
    notes: tuple[str, ...]

    @cached_property
    def text_columns(self) -> set[str]:
        """The grid's columns in which even what looks like a number is stored as text."""
        # Only a cell that is stored as a number or a truth value converts to a boolean.
        flags = _columns(_load(self.reader, self.name, "boolean"))
        return {str(j) for j, column in enumerate(flags) if column.count() == 0}


def is_workbook(data: bytes, members: list[str]) -> bool:
    parts = {"[Content_Types].xml", "content.xml"}
    return data.startswith(OLD_SIGNATURE) or not parts.isdisjoint(members)


def read_worksheet(
    data: bytes, path: str, members: list[str], wanted: str | None, decimal: DecimalMark | None
) -> Worksheet:
    import fastexcel

    for member in members:
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            _check_extent(data, path, member)
    with reading_as("a workbook", path, fastexcel.FastExcelError):
        reader = fastexcel.read_excel(data)
        names = reader.sheet_names
        candidates = names if wanted is None else [pick(wanted, names, "sheet")]
        sheets = [_load(reader, name, "string") for name in candidates]
        sheets = [each for each in sheets if each.width and each.height]
        sheets = [each for each in sheets if each.visible == "visible"] or sheets
        if not sheets:
            where = path if wanted is None else f"The sheet {quoted(candidates[0])}"
            raise ValueError(f"{where} is empty. The sheets are {listed(names)}.")
        largest = max(each.width * each.height for each in sheets)
        sheet = next(s for s in sheets if _COVER_RATIO * s.width * s.height > largest)
        cells, decimal = _read_cells(reader, sheet, decimal)
    others = listed([quoted(each.name) for each in sheets if each is not sheet])
    note = f"Read the sheet {quoted(sheet.name)}, not {others}. For another, give --sheet."
    grid = Grid(cells, np.arange(1, cells.height + 1), "row")
    return Worksheet(reader, sheet.name, grid, decimal, (note,) if others else ())


def _read_cells(
    reader: "ExcelReader", sheet: "ExcelSheet", decimal: DecimalMark | None
) -> tuple[pl.DataFrame, DecimalMark]:
    """Every cell as text. Stored numbers get the decimal mark of those that were typed as text."""
    pairs = list(zip(_columns(sheet), _columns(_load(reader, sheet.name, "float")), strict=True))
    columns = [_exact_text(*pair) for pair in pairs]
    if decimal is None:
        typed = [text.filter(numbers.is_null()).drop_nulls().head(200) for text, numbers in pairs]
        decimal = guess_decimal_mark(pl.concat(typed, rechunk=True), ",")
    if decimal.mark == ",":
        stored = _columns(_load(reader, sheet.name, "boolean"))
        columns = [
            text.zip_with(flags.is_null(), text.str.replace(".", ",", literal=True))
            for text, flags in zip(columns, stored, strict=True)
        ]
    return by_position(columns), decimal


def _load(
    reader: "ExcelReader", name: str, kind: Literal["string", "float", "boolean"]
) -> "ExcelSheet":
    return reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _columns(sheet: "ExcelSheet") -> list[pl.Series]:
    return sheet.to_polars().get_columns()


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library rounds a number's text to nine decimals, and gives every date a time."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = numbers.cast(pl.String).zip_with(is_rounded, text)
    text = text.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)", "$1")
    if text.str.contains(r"^\d{4}-\d\d-\d\d \d").sum() == text.str.ends_with(" 00:00:00").sum():
        return text.str.strip_suffix(" 00:00:00")
    return text


def _check_extent(data: bytes, path: str, member: str) -> None:
    """The library makes room for every cell up to the farthest, and aborts if it cannot."""
    declared = _DIMENSION.findall(read_member(data, path, member, 4096))
    if declared and _area(declared) <= limits.MAX_SHEET_CELLS:
        return
    # The declared extent also counts empty cells that have a format.
    filled = _FILLED_CELL.findall(read_member(data, path, member))
    if filled and _area(filled) > limits.MAX_SHEET_CELLS:
        raise ValueError(
            f"A sheet of {path} reaches to {b''.join(filled[-1]).decode()}, past the limit of "
            f"{limits.MAX_SHEET_CELLS:,} cells. Delete any stray cells, or save it as CSV."
        )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
    width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
    return int(width * int(cells[-1][1]))
