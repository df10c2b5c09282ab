"""Columns of cells, which are text from a text file and may have any type from a typed one."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        wrapped = cells.alias("v").to_frame().to_struct().struct.json_encode()
        return wrapped.str.slice(len('{"v":')).str.head(-1).set(cells.is_null(), None)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    return cells.cast(pl.String)


def is_blank(cells: pl.Series) -> NDArray[np.bool_]:
    if cells.dtype != pl.String:
        return cells.is_null().to_numpy()
    # A cell that starts with a visible ASCII character is not, and comparing finds those quickly.
    blank = ((cells < "!") | (cells > "\x7f")).fill_null(True).to_numpy(writable=True)
    if blank.any():
        blank[blank] = (cells.filter(blank).str.strip_chars() == "").fill_null(True).to_numpy()
    return blank


def normalized(cells: pl.Series) -> pl.Series:
    """In Unicode's form NFKC. That is slow, so it is done once for each text that is not ASCII."""
    others = cells.filter(cells.str.len_bytes() != cells.str.len_chars()).unique()
    return cells.replace(others, others.str.normalize("NFKC")) if len(others) else cells


def by_position(columns: list[pl.Series]) -> pl.DataFrame:
    """A frame with columns named 0, 1, ..., since polars reads some names as patterns."""
    return pl.DataFrame({str(j): column for j, column in enumerate(columns)})
