"""Tables from formats that name and type their own columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.cells import by_position
from shoal.tables.limits import check_shape
from shoal.tables.names import distinct_names
from shoal.tables.numbers import DecimalMark
from shoal.tables.source import reading_as
from shoal.tables.table import Grid, Table

PARQUET_SIGNATURE = b"PAR1\x15"  # With the byte after it, since PAR1 may also name a column.


def read_parquet(data: bytes, path: str) -> list[pl.Series]:
    with reading_as("Parquet", path, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        scan = pl.scan_parquet(data)
        check_shape(scan.select(pl.len()).collect().item(), scan.collect_schema().len())
        return scan.collect().get_columns()


def table_of_columns(
    columns: Sequence[pl.Series], decimal: DecimalMark, lines: NDArray[np.int64] | None = None
) -> Table:
    """The table in which each field of a record and each entry of a vector is a column."""
    if not columns or not len(columns[0]):
        raise ValueError("The file has no rows of data. Export it again.")
    noun = "row" if lines is None else "line"
    lines = np.arange(1, len(columns[0]) + 1) if lines is None else lines

    def table(series: list[pl.Series]) -> Table:
        header = [each.name for each in series]
        kinds = zip(distinct_names(header), map(_declared_kind, series), strict=True)
        declared = {name: kind for name, kind in kinds if kind}
        return Table(Grid(by_position(series), lines, noun), header, decimal, declared=declared)

    stored = table(list(columns))
    if not any(each.dtype.is_nested() for each in columns):
        return stored
    return replace(table([part for each in columns for part in _flatten(each)]), stored=stored)


def _flatten(cells: pl.Series) -> Iterator[pl.Series]:
    if isinstance(cells.dtype, pl.List) and cells.dtype.inner.is_numeric():
        lengths = cells.list.len().drop_nulls().unique()
        if len(lengths) == 1 and lengths[0]:
            cells = cells.list.to_array(lengths[0])
    if isinstance(cells.dtype, pl.Array) and cells.dtype.inner.is_numeric():
        check_shape(len(cells), cells.dtype.size)
        entries = [f"{cells.name}_{j + 1}" for j in range(cells.dtype.size)]
        yield from cells.arr.to_struct(entries).struct.unnest()
    elif isinstance(cells.dtype, pl.Struct) and cells.dtype.fields:
        for field in cells.struct.unnest():
            yield from _flatten(field.alias(f"{cells.name}.{field.name}"))
    else:
        yield cells


def _declared_kind(cells: pl.Series) -> str | None:
    if cells.name.startswith("__index_level_"):
        return "pandas index"
    if cells.dtype.is_temporal():
        return "date or time"
    if cells.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        return "categories"
    if cells.dtype.is_nested():
        return "lists"
    return "binary data" if cells.dtype == pl.Binary else None
