"""Write a table back as it was typed, with new columns beside it."""

import gzip
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables import write_array
from shoal.tables.cells import as_text, by_position
from shoal.tables.names import distinct_names, free_name
from shoal.tables.numbers import looks_like_number
from shoal.tables.read import Sheet
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.stored_types import typed_column
from shoal.tables.table import Table
from shoal.tables.wording import counted
from shoal.tables.write_arff import write_arff
from shoal.tables.write_workbook import check_workbook, workbook_bytes

_DELIMITED = (".csv", ".tsv", ".txt")
_TEXTS = (*_DELIMITED, ".jsonl", ".ndjson", ".json", ".arff", ".mtx")
_BINARIES = (".xlsx", ".parquet", ".npy")


@dataclass(frozen=True)
class Coded:
    """A column of few distinct words, as positions in `words`. Far faster than NumPy strings."""

    codes: NDArray[np.integer[Any]]
    words: tuple[str, ...]


NewColumn = NDArray[Any] | Coded


@dataclass(frozen=True)
class OutputTable:
    old_header: list[str]  # As typed, so perhaps with blanks and repeats.
    old_columns: list[pl.Series]
    new_names: list[str]
    new_columns: list[pl.Series]
    verbatim: bool = False

    def n_guarded(self, path: str) -> int:
        """How many cells get an apostrophe in the format of `path`."""
        return self._delimited[1] if _extension(path) in _DELIMITED else 0

    def notes(self, path: str, like: Sheet) -> list[str]:
        """What the format of `path` changes."""
        if n_guarded := self.n_guarded(path):
            return [
                f"{counted(n_guarded, 'cell')} that a spreadsheet would run as a formula got a "
                "leading apostrophe. --verbatim turns that off."
            ]
        if not self._is_matrix(path, like):
            return []
        return [
            f"In {name}, " + ", ".join(f"{i} is {w}" for i, w in enumerate(cells.dtype.categories))
            for name, cells in zip(self.new_names, self.new_columns, strict=True)
            if isinstance(cells.dtype, pl.Enum)
        ]

    def check_fit(self, path: str, like: Sheet) -> None:
        """Refuse a table that the format of `path` cannot hold."""
        if _extension(path) == ".xlsx":
            check_workbook(self._names, self._columns)
        elif _extension(path) == ".mtx":
            pairs = zip(self._names, self._typed(like), strict=True)
            write_array.check_numbers({n: cells for n, cells in pairs if cells.dtype != pl.Enum})

    def write(self, file: BinaryIO, path: str, like: Sheet) -> None:
        """Write in the format that `path` names, and otherwise in the style of the input."""
        if path.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                self.write(packed, path[:-3], like)  # type: ignore[arg-type]
            return
        self.check_fit(path, like)
        match _extension(path):
            case ".xlsx":
                file.write(workbook_bytes(self.old_header + self.new_names, self._columns, like))
            case ".parquet":
                # Straight into the file, polars would report a full disk as a damaged format.
                self._frame(like).write_parquet(buffer := io.BytesIO())
                file.write(buffer.getbuffer())
            case ".jsonl" | ".ndjson":
                self._frame(like, binary_as_text=True).write_ndjson(file)
            case ".json":
                file.write(self._frame(like, binary_as_text=True).write_json().encode())
            case ".arff":
                write_arff(file, self._names, self._columns, like)
            case ".mtx":
                matrix = write_array.as_matrix(self._typed(like))
                file.write(write_array.matrix_market_bytes(matrix, like.sparse is not None))
            case ".npy" if self._is_matrix(path, like):
                np.save(file, write_array.as_matrix(self._typed(like)))
            case ".npy":
                np.save(file, write_array.as_records(self._names, self._typed(like)))
            case _:
                self._write_delimited(file, path, like)

    @cached_property
    def _names(self) -> list[str]:
        return distinct_names(self.old_header + self.new_names)

    @cached_property
    def _columns(self) -> list[pl.Series]:
        return by_position(self.old_columns + self.new_columns).get_columns()

    def _typed(self, like: Sheet) -> list[pl.Series]:
        return [typed_column(cells, like) for cells in self.old_columns] + self.new_columns

    def _frame(self, like: Sheet, binary_as_text: bool = False) -> pl.DataFrame:
        typed = self._typed(like)
        columns = (as_text(c) if binary_as_text and c.dtype == pl.Binary else c for c in typed)
        return pl.DataFrame(dict(zip(self._names, columns, strict=True)))

    def _is_matrix(self, path: str, like: Sheet) -> bool:
        """Whether the output is bare numbers. NumPy's records keep names and text instead."""
        if _extension(path) != ".npy":
            return _extension(path) == ".mtx"
        is_unnamed = all(name == f"column_{j}" for j, name in enumerate(self.old_header, 1))
        typed = (typed_column(cells, like) for cells in self.old_columns)
        has_text = any(cells.dtype == pl.String for cells in self.new_columns)
        return is_unnamed and not has_text and all(map(write_array.holds_numbers, typed))

    @cached_property
    def _delimited(self) -> tuple[list[pl.Series], int]:
        """The header and then each column, and how many cells got an apostrophe."""
        header = pl.Series(self.old_header + self.new_names, dtype=pl.String)
        columns = [
            cells if cells.dtype.is_numeric() else as_text(cells)
            for cells in (header, *self.old_columns)
        ] + self.new_columns
        if self.verbatim:
            return columns, 0
        guarded = [_guard_formulas(cells) for cells in columns]
        return [cells for cells, _ in guarded], sum(count for _, count in guarded)

    def _write_delimited(self, file: BinaryIO, path: str, like: Sheet) -> None:
        names, *columns = self._delimited[0]
        header = names.replace("", None).to_frame().transpose()
        for frame in header, by_position(columns):
            frame.write_csv(
                file,
                include_header=False,
                include_bom=like.needs_bom and frame is header and path != STANDARD_STREAM,
                separator=_separator(path, like.separator),
                decimal_comma=like.decimal.mark == ",",
            )


def check_table_format(path: str) -> None:
    is_gzipped = path.lower().endswith(".gz")
    if _extension(path) not in (_TEXTS if is_gzipped else _TEXTS + _BINARIES):
        raise ValueError(
            f"Cannot write a table as {path}. End the name in {', '.join(_BINARIES)}, or in "
            f"{', '.join(_TEXTS)} with or without .gz."
        )


def with_new_columns(
    table: Table, usable: NDArray[np.bool_], new: Mapping[str, NewColumn], verbatim: bool = False
) -> OutputTable:
    """Add columns that have a value for each usable row. The other rows stay empty."""
    table = table.stored or table
    taken = {name.casefold() for name in table.names}
    return OutputTable(
        table.header,
        table.grid.cells.get_columns(),
        [free_name(name, taken) for name in new],
        [_spread(column, usable) for column in new.values()],
        verbatim,
    )


def _extension(path: str) -> str:
    name = "standard.txt" if path == STANDARD_STREAM else path.lower().removesuffix(".gz")
    return PurePath(name).suffix


def _spread(column: NewColumn, usable: NDArray[np.bool_]) -> pl.Series:
    if isinstance(column, Coded):
        values = pl.Series(column.words, dtype=pl.Enum(column.words)).gather(column.codes)
    else:
        values = pl.Series(column.tolist() if column.dtype == object else column)
    if usable.all():
        return values
    return values.gather(pl.Series(np.cumsum(usable) - 1).set(pl.Series(~usable), None))


def _guard_formulas(cells: pl.Series) -> tuple[pl.Series, int]:
    """Put an apostrophe before each cell that a spreadsheet would run."""
    if isinstance(cells.dtype, pl.Enum) and _guard_formulas(cells.dtype.categories)[1]:
        cells = as_text(cells)
    if cells.dtype != pl.String or cells.cast(pl.Float64, strict=False).count() == cells.count():
        return cells, 0
    # Dashes and dots alone, which stand for a missing value, compute nothing.
    rows = cells.str.contains(r"^\s*(?:[=@]|[-+][-+.\s]*[^-+.\s])").arg_true()
    if len(rows):
        rows = rows.filter(~looks_like_number(cells[rows]))
    if not len(rows):
        return cells, 0
    return cells.clone().scatter(rows, "'" + cells[rows]), len(rows)


def _separator(path: str, of_input: str) -> str:
    if _extension(path) == ".tsv":
        return "\t"
    if _extension(path) == ".csv":
        # Where Excel saves CSV with semicolons, it also expects them.
        return ";" if of_input == ";" else ","
    return "\t" if of_input == " " else of_input
