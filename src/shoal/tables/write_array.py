"""Write a table as a NumPy array or a Matrix Market file."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.cells import as_text
from shoal.tables.wording import quoted


def holds_numbers(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == pl.Boolean


def check_numbers(columns: Mapping[str, pl.Series]) -> None:
    for name, cells in columns.items():
        if not holds_numbers(cells):
            raise ValueError(
                f"A Matrix Market file holds only numbers, and {quoted(name)} is not all numbers. "
                "Write a .csv or .parquet file instead."
            )


def as_matrix(columns: Sequence[pl.Series]) -> NDArray[np.float64]:
    """One float a cell. A column of a method's words gives their positions in its list."""
    numbers = (each.to_physical() if each.dtype == pl.Enum else each for each in columns)
    return np.column_stack([each.cast(pl.Float64).to_numpy() for each in numbers])


def as_records(names: Sequence[str], columns: Sequence[pl.Series]) -> NDArray[Any]:
    fields = [_field(cells) for cells in columns]
    dtype = [(name, each.dtype, each.shape[1:]) for name, each in zip(names, fields, strict=True)]
    records = np.empty(len(fields[0]), dtype)
    for name, each in zip(names, fields, strict=True):
        records[name] = each
    return records


def matrix_market_bytes(matrix: NDArray[np.float64], is_sparse: bool) -> bytes:
    from scipy.io import mmwrite
    from scipy.sparse import coo_array

    buffer = io.BytesIO()
    mmwrite(buffer, coo_array(matrix) if is_sparse else matrix, symmetry="general")
    return buffer.getvalue()


def _field(cells: pl.Series) -> NDArray[Any]:
    # Objects would need pickle, which np.load refuses.
    if cells.dtype != pl.String and (values := cells.to_numpy()).dtype != object:
        return values
    return as_text(cells).fill_null("").to_numpy().astype(str)
