"""Write a table back as it was typed, with new columns beside it."""

import gzip
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.names import free_name
from shoal.tables.numbers import looks_like_number
from shoal.tables.read import Sheet
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.table import Table

_EXTENSIONS = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Coded:
    """A column of few distinct words, as positions in `words`. Far faster than NumPy strings."""

    codes: NDArray[np.integer[Any]]
    words: tuple[str, ...]


NewColumn = NDArray[Any] | Coded


@dataclass(frozen=True)
class OutputTable:
    header: pl.DataFrame  # A row of its own, since names as typed may be blank or repeated.
    body: pl.DataFrame
    new_names: list[str]
    n_guarded: int  # Cells that got an apostrophe.

    def write(self, file: BinaryIO, path: str, like: Sheet) -> None:
        """Write in the format that `path` names, and otherwise in the style of the input."""
        if path.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                self.write(packed, path[:-3], like)  # type: ignore[arg-type]
            return
        for frame in self.header, self.body:
            frame.write_csv(
                file,
                include_header=False,
                include_bom=like.needs_bom and frame is self.header and path != STANDARD_STREAM,
                separator=_separator(path, like.separator),
                decimal_comma=like.decimal.mark == ",",
            )


def check_table_format(path: str) -> None:
    if path != STANDARD_STREAM and not path.lower().removesuffix(".gz").endswith(_EXTENSIONS):
        raise ValueError(
            f"Cannot write a table as {path}. End the name in {', '.join(_EXTENSIONS)}, "
            "with or without .gz."
        )


def with_new_columns(
    table: Table, usable: NDArray[np.bool_], new: Mapping[str, NewColumn], verbatim: bool = False
) -> OutputTable:
    """Add columns that have a value for each usable row. The other rows stay empty."""
    taken = {name.casefold() for name in table.names}
    new_names = [free_name(name, taken) for name in new]
    texts = [pl.Series(table.header + new_names, dtype=pl.String), *table.grid.cells]
    n_guarded = 0
    if not verbatim:
        guarded = [_guard_formulas(cells) for cells in texts]
        texts, n_guarded = [cells for cells, _ in guarded], sum(count for _, count in guarded)
    header, *columns = texts
    columns += [_spread(column, usable) for column in new.values()]
    body = pl.DataFrame({str(j): column for j, column in enumerate(columns)})
    return OutputTable(header.replace("", None).to_frame().transpose(), body, new_names, n_guarded)


def _spread(column: NewColumn, usable: NDArray[np.bool_]) -> pl.Series:
    if isinstance(column, Coded):
        values = pl.Series(column.words, dtype=pl.Enum(column.words)).gather(column.codes)
    else:
        values = pl.Series(column)
    if usable.all():
        return values
    return values.gather(pl.Series(np.cumsum(usable) - 1).set(pl.Series(~usable), None))


def _guard_formulas(cells: pl.Series) -> tuple[pl.Series, int]:
    """Put an apostrophe before each cell that a spreadsheet would run."""
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells, 0
    # Dashes and dots alone, which stand for a missing value, compute nothing.
    rows = cells.str.contains(r"^\s*(?:[=@]|[-+][-+.\s]*[^-+.\s])").arg_true()
    if len(rows):
        rows = rows.filter(~looks_like_number(cells[rows]))
    if not len(rows):
        return cells, 0
    return cells.clone().scatter(rows, "'" + cells[rows]), len(rows)


def _separator(path: str, of_input: str) -> str:
    if path.lower().endswith(".tsv"):
        return "\t"
    if path.lower().endswith(".csv"):
        # Where Excel saves CSV with semicolons, it also expects them.
        return ";" if of_input == ";" else ","
    return "\t" if of_input == " " else of_input
