"""The cells of a file: first as a bare grid, then as a table with named columns."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.cells import as_text, is_blank
from shoal.tables.degrees import may_be_degrees, parse_degrees
from shoal.tables.limits import check_text_shape
from shoal.tables.names import distinct_names, words
from shoal.tables.numbers import DecimalMark, Numbers, parse_numbers
from shoal.tables.wording import listed, quoted

Finding = TypeVar("Finding")
_MANY_ROWS, _SAMPLE = 30_000, 500


@dataclass(frozen=True)
class Grid:
    """Rows of cells, padded to one width, with the line on which each row starts.

    Columns are named by position. They hold text, unless the format has types of its own.
    """

    cells: pl.DataFrame
    lines: NDArray[np.int64]
    noun: str = "line"  # What the numbers in `lines` count.

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> Self:
        width = max(map(len, rows), default=1) or 1
        check_text_shape(len(rows), width)
        columns = {str(j): [row[j] if j < len(row) else None for row in rows] for j in range(width)}
        return cls(pl.DataFrame(columns, schema=text_schema(width)), np.array(lines, np.int64))

    def __len__(self) -> int:
        return self.cells.height

    def rows(self, which: slice | NDArray[np.bool_]) -> "Grid":
        cells = self.cells[which] if isinstance(which, slice) else self.cells.filter(which)
        return Grid(cells, self.lines[which], self.noun)

    def columns(self, positions: Sequence[int]) -> "Grid":
        return Grid(self.cells[:, list(positions)], self.lines, self.noun)

    def texts(self, row: int) -> list[str]:
        return ["" if cell is None else str(cell) for cell in self.cells.row(row)]

    def blank_rows(self) -> NDArray[np.bool_]:
        # Column by column over the rows still in doubt, so a tidy file costs one column.
        blank = is_blank(self.cells[:, 0]).copy()
        for column in self.cells.get_columns()[1:]:
            if not blank.any():
                break
            blank[blank] = is_blank(column.filter(blank))
        return blank


def text_schema(width: int) -> dict[str, type[pl.String]]:
    return {str(j): pl.String for j in range(width)}


@dataclass(frozen=True)
class Table:
    """The data rows of a file, as typed, and what was assumed in reading them."""

    grid: Grid
    header: list[str]
    decimal: DecimalMark
    notes: tuple[str, ...] = ()
    # Columns that the file itself declares to be no measurements, each with its kind.
    declared: Mapping[str, str] = field(default_factory=dict)
    weight: str | None = None  # The column of weights that the file itself gives its rows.
    stored: "Table | None" = None  # As the file has it, if nested columns were taken apart.

    def __len__(self) -> int:
        return len(self.grid)

    @cached_property
    def names(self) -> list[str]:
        return list(self._columns)

    @cached_property
    def _columns(self) -> dict[str, pl.Series]:
        return dict(zip(distinct_names(self.header), self.grid.cells, strict=True))

    @cached_property
    def _parsed(self) -> dict[str, Numbers]:
        return {}

    def for_each(self, function: Callable[[str], Finding], names: list[str]) -> list[Finding]:
        """A finding for each of these columns. polars gives one column one thread."""
        if len(self) < _MANY_ROWS:
            return list(map(function, names))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return list(pool.map(function, names))

    def cells(self, name: str) -> pl.Series:
        """The column as text."""
        return as_text(self._columns[name])

    def is_typed_number(self, name: str) -> bool:
        return self._columns[name].dtype.is_numeric()

    def numbers(self, name: str) -> Numbers:
        if name not in self._parsed:
            self._parsed[name] = self._parse(name, self._columns[name])
        return self._parsed[name]

    def is_numeric(self, name: str) -> bool:
        """Whether the column has as many numbers as other words."""
        if len(self) >= _MANY_ROWS and name not in self._parsed and not self.is_typed_number(name):
            sample = self._parse(name, self._columns[name].sample(_SAMPLE, seed=0))
            # Were half of the filled cells numbers, a few hundred could not miss them all.
            if 2 * len(sample.strays) > _SAMPLE and np.isnan(sample.values).all():
                return False
        return self.numbers(name).is_numeric

    def _parse(self, name: str, cells: pl.Series) -> Numbers:
        numbers = parse_numbers(cells, self.decimal)
        is_unusual = len(numbers.strays) or numbers.unit
        if is_unusual and may_be_degrees(name, cells := as_text(cells)):
            degrees = parse_degrees(name, cells)
            # One wrong letter must not turn all of 33°S back into 33 of the unit °S.
            return degrees if degrees.is_numeric else numbers
        return numbers

    def values(self, name: str) -> NDArray[np.float64]:
        """The column's numbers, NaN where missing. A cell in doubt is an error."""
        numbers = self.numbers(name)
        if len(numbers.strays):
            others = len(numbers.strays) - 1
            raise ValueError(
                f"{self.describe_cell(name, numbers.strays[0])} is not a number"
                f"{' like those around it' if numbers.is_numeric else ''}"
                f"{f' (nor are {others:,} more cells)' if others else ''}. "
                "Correct or empty the cell, or leave the column out with --ignore or --columns."
            )
        if numbers.ambiguous is not None:
            raise ValueError(
                f"{self.describe_cell(name, numbers.ambiguous)} may have decimals or thousands. "
                "Give --decimal point or --decimal comma."
            )
        return numbers.values

    def describe_cell(self, name: str, row: int | np.intp) -> str:
        cell = as_text(self._columns[name].slice(int(row), 1))[0] or ""
        line = f"{self.grid.noun.capitalize()} {self.grid.lines[row]}"
        return f"{line}, column {quoted(name)}: {quoted(cell.strip())}"

    def find(self, wanted: str, option: str) -> str:
        """The column that the user means, in whatever case and spacing."""
        if wanted.strip() in self._columns:
            return wanted.strip()
        key = "".join(words(wanted))
        alike = [name for name in self.names if key and "".join(words(name)) == key]
        if len(alike) == 1:
            return alike[0]
        close = alike or get_close_matches(wanted, self.names, n=1)
        hint = f"Did you mean {' or '.join(map(quoted, close))}? " if close else ""
        raise ValueError(
            f"{option}: there is no column {quoted(wanted)}. "
            f"{hint}The columns are {listed(self.names, 30)}."
        )

    def find_all(self, wanted: str | None, option: str) -> list[str]:
        """The columns of a comma-separated list, in which a name may itself hold commas."""
        parts = wanted.split(",") if wanted else []
        found = []
        while parts:
            spans = range(min(len(parts), 8), 1, -1)
            span = next((n for n in spans if ",".join(parts[:n]).strip() in self._columns), 1)
            found.append(self.find(",".join(parts[:span]), option))
            parts = parts[span:]
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class UsableRows:
    """A table, and which of its rows a method can use."""

    table: Table
    usable: NDArray[np.bool_]
