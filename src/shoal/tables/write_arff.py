"""Write a table as dense ARFF."""

from collections.abc import Sequence
from typing import BinaryIO

import polars as pl

from shoal.tables.arff import ESCAPES
from shoal.tables.cells import as_text, by_position
from shoal.tables.numbers import categories
from shoal.tables.read import Sheet
from shoal.tables.stored_types import typed_column

_MOST_CATEGORIES = 100


def write_arff(
    file: BinaryIO, names: Sequence[str], columns: Sequence[pl.Series], like: Sheet
) -> None:
    kinds, cells = zip(*(_attribute(column, like) for column in columns), strict=True)
    lines = [f"@attribute {n} {k}" for n, k in zip(_quote(pl.Series(names)), kinds, strict=True)]
    file.write("\n".join(["@relation shoal", "", *lines, "", "@data", ""]).encode())
    by_position(list(cells)).write_csv(
        file, include_header=False, null_value="?", quote_style="never"
    )


def _attribute(cells: pl.Series, like: Sheet) -> tuple[str, pl.Series]:
    """The column's declaration, and its cells as ARFF has them."""
    if (j := int(cells.name)) < len(like.attributes):
        return like.attributes[j].declaration, _quote(cells.replace("?", None))
    typed = typed_column(cells, like)
    if typed.dtype.is_numeric():
        return "numeric", typed.fill_nan(None) if typed.dtype.is_float() else typed
    if typed.dtype == pl.Date:
        return "date yyyy-MM-dd", typed
    text = as_text(cells)
    text = _quote(text.set(categories(text).is_null(), None))
    distinct = text.drop_nulls().unique(maintain_order=True)
    is_nominal = 0 < len(distinct) <= min(_MOST_CATEGORIES, len(text) // 2)
    return f"{{{','.join(distinct)}}}" if is_nominal else "string", text


def _quote(text: pl.Series) -> pl.Series:
    escaped = text.str.replace_many({plain: escape for escape, plain in ESCAPES.items()})
    return text.zip_with(text.str.contains(r"^[\w.+-]+$").fill_null(True), "'" + escaped + "'")
