"""Find the column names among titles, comments and units at the top of a grid."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np
import polars as pl

from shoal.tables.cells import is_blank
from shoal.tables.numbers import is_missing_number, looks_like_number
from shoal.tables.table import Grid
from shoal.tables.units import is_unit

_SAMPLE_ROWS = 100
_REMARK = re.compile(r"\s*(#(?! of )\W|#\w+:|//|```|©|sep=)")


@dataclass(frozen=True)
class Top:
    header_row: int | None
    first_data_row: int
    width: int  # Of a usual row, up to its last filled cell.


def is_remark(first_cell: str) -> bool:
    return _REMARK.match(first_cell) is not None


def find_top(grid: Grid, has_header: bool | None) -> Top:
    """Locate the header and the first data row in a grid that has no blank rows."""
    # A long preamble would crowd the data out of the sample. Its last row may be the header.
    n_preamble = sum(
        1 for _ in takewhile(lambda row: _is_preamble(grid, row), range(len(grid) - 1))
    )
    start = max(0, n_preamble - 1)
    top = _find_top(_Sample(grid.rows(slice(start, start + _SAMPLE_ROWS))), has_header)
    header_row = None if top.header_row is None else start + top.header_row
    return Top(header_row, start + top.first_data_row, top.width)


def _is_preamble(grid: Grid, row: int) -> bool:
    first, *others = grid.texts(row)
    # Rows of data may begin with a # too, as colors and order numbers do.
    is_lone = bool(others) and not any(others)
    return (first[:2] in ("# ", "#\xa0") and is_remark(first)) or (
        is_lone and (is_remark(f"{first} ") or ": " in first)
    )


def _find_top(sample: "_Sample", has_header: bool | None) -> Top:
    rows = range(len(sample.grid))
    first = next((row for row in rows if not sample.is_title(row)), 0)
    if has_header is False:
        while first + 1 in rows and sample.is_narrow_text(first):
            first += 1
        return Top(None, first, sample.width)

    data = next((row for row in rows[first:] if sample.is_data(row)), len(rows))
    candidates = [row for row in rows[first:data] if sample.could_be_names(row)]
    if candidates:
        # The first of the fullest: a later one may be a data row with a stray word.
        header = max(candidates, key=sample.count_names)
        if header + 1 in candidates and sample.names_groups(header):
            header += 1
    elif has_header or sample.has_numbered_names(first):
        header = first
    elif first and sample.is_commented_header(first - 1):
        header = first - 1
    else:
        return Top(None, first, sample.width)
    has_units = header + 2 in rows and sample.is_units(header + 1)
    return Top(header, header + 1 + has_units, sample.width)


def _is_a_scale_above(names: pl.Series, below: pl.Series) -> bool:
    """Whether `names` alone have a unit (400nm), or rise from above all the values below."""
    if names.str.contains(r"[a-z]$").all() and not below.str.contains(r"\d ?[a-z]+$").any():
        return True
    steps, values = (each.cast(pl.Float64, strict=False).to_numpy() for each in (names, below))
    is_rising = len(steps) >= 4 and (np.diff(steps) > 0).all()
    return bool(is_rising and steps[0] > np.nanmax(values, initial=-np.inf) > -np.inf)


class _Sample:
    """The first rows of a grid, with each cell classed as blank, number or word."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        cells = pl.concat(grid.cells.get_columns(), rechunk=True)
        self.filled, self.number, missing = (
            flags.reshape(grid.cells.width, -1).T
            for flags in (~is_blank(cells), looks_like_number(cells), is_missing_number(cells))
        )
        self.word = ~self.number & ~missing
        body = slice(max(len(grid) // 3, min(1, len(grid) - 1)), None)
        n_numbers = self.number[body].sum(axis=0)
        self.numeric = (n_numbers > 0) & (n_numbers >= self.word[body].sum(axis=0))
        ends = grid.cells.width - self.filled[body, ::-1].argmax(axis=1)
        self.width = int(np.sort(ends)[len(ends) // 2])

    def count_names(self, row: int) -> int:
        # The name above a column of row names is usually left blank.
        return 1 + int(self.filled[row, 1:].sum())

    def names_groups(self, row: int) -> bool:
        """Whether the row repeats a name over columns that the next row tells apart."""
        upper, lower = (np.array(self.grid.texts(i))[self.numeric] for i in (row, row + 1))
        is_all_words = self.word[row + 1, self.numeric].all() and not self.is_units(row + 1)
        return bool(is_all_words and len(set(upper)) < len(set(lower)) == len(lower))

    def is_narrow_text(self, row: int) -> bool:
        return self.count_names(row) < self.width and not self.number[row].any()

    def is_title(self, row: int) -> bool:
        first_cell = self.grid.texts(row)[0].strip()
        if first_cell == "#" and self.count_names(row) == 1:
            return True
        if is_remark(first_cell) or (first_cell.endswith(":") and self.count_names(row) <= 2):
            return True
        stands_apart = row + 1 < len(self.grid) and np.diff(self.grid.lines)[row] > 1
        return bool(stands_apart and self.is_narrow_text(row) and self.count_names(row) == 1)

    def could_be_names(self, row: int) -> bool:
        if not self.numeric.any():
            return True
        texts = self.grid.texts(row)
        numbers = (texts[j] for j in np.flatnonzero(self.number[row] & self.numeric))
        has_words = self.word[row, self.numeric].any()
        return bool(has_words and all(re.fullmatch(r"\s*\d+\w*\s*", text) for text in numbers))

    def is_data(self, row: int) -> bool:
        is_full = 2 * self.count_names(row) > self.width
        return bool(is_full and self.number[row].any() and not self.could_be_names(row))

    def is_units(self, row: int) -> bool:
        texts = self.grid.texts(row)
        said = [texts[j].strip() for j in np.flatnonzero(self.numeric & self.word[row])]
        is_dashes = not "".join(texts).strip("-:=+ ")
        has_units = bool(said) and all(is_unit(text) or text[0] in "([" for text in said)
        return not self.number[row].any() and (has_units or is_dashes)

    def is_commented_header(self, row: int) -> bool:
        """As `numpy.savetxt` writes it: `# x,y`."""
        is_comment = self.grid.texts(row)[0].startswith("#")
        return (
            is_comment
            and self.count_names(row) == self.width
            and ":" not in self.grid.texts(row)[0]
        )

    def has_numbered_names(self, row: int) -> bool:
        """Years, wavelengths, a frame's 0, 1, 2, or the numbers that also name the rows."""
        columns = np.flatnonzero(self.number[row]).tolist()
        if len(columns) < 2 or row + 1 == len(self.grid):
            return False
        cells = self.grid.texts(row)
        texts = [cells[j].strip() for j in columns]
        below = pl.concat(self.grid.cells[row + 1 :, columns].get_columns()).str.strip_chars()
        if _is_a_scale_above(pl.Series(texts), below):
            return True
        if not all(text.isdecimal() for text in texts):
            return False
        names = [int(text) for text in texts]
        if all(1800 <= a < b <= 2200 for a, b in pairwise(names)):
            return 2 * below.str.contains(r"^(18|19|20|21)\d\d$").sum() < len(below)
        has_corner = not self.filled[row, 0] and self.filled[row + 1 :, 0].all()
        if names in (list(range(len(names))), list(range(1, len(names) + 1))):
            always_decimal = below.str.contains(r"[.,]").all()
            return bool(has_corner or (always_decimal and names[0] == 0) or len(names) >= 5)
        return bool(has_corner and self.grid.cells[row + 1 : row + 3, 0].to_list() == texts[:2])
