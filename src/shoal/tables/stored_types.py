"""Types for cells that were read as text, on their way into a format that has types."""

import polars as pl

from shoal.tables.numbers import is_missing_number
from shoal.tables.read import Sheet

# As a number, each would lose something: 007, +4412345 and 20 digits of an account.
_CODE = r"^(?:-?0[0-9]|\+[0-9]{7,}$|-?[0-9]{19,}$)"
_FROM_WORKBOOK = {
    r"^\d{4}-\d\d-\d\d$": lambda cells: cells.str.to_date("%F", strict=False),
    r"^\d{4}-\d\d-\d\d \d": lambda cells: cells.str.to_datetime("%F %T%.f", strict=False),
    r"^\d\d:\d\d:\d\d": lambda cells: cells.str.to_time("%T%.f", strict=False),
    r"^(?:true|false)$": lambda cells: (cells == "true").set(~cells.is_in(["true", "false"]), None),
}


def typed_cells(cells: pl.Series, like: Sheet) -> pl.Series:
    """Each cell's number, date or truth value, and null where it has none or must stay text."""
    nothing = pl.Series(cells.name).extend_constant(None, len(cells))
    # Where a format has types, a string is one on purpose.
    if like.declared_table is not None and not like.attributes:
        return nothing
    if like.attributes and (j := int(cells.name)) < len(like.attributes):
        is_numeric = like.attributes[j].is_numeric
        return _numbers(cells.str.strip_chars()) if is_numeric else nothing
    if like.worksheet is not None:
        for pattern, convert in _FROM_WORKBOOK.items():
            if 2 * cells.str.contains(pattern).sum() > cells.count():
                return convert(cells)  # type: ignore[no-untyped-call, no-any-return]
        if cells.name in like.worksheet.text_columns:
            return nothing
    text = cells.str.strip_chars()
    if like.decimal.mark == ",":
        text = text.str.replace_many([",", "."], [".", ","])
    is_in_doubt = like.decimal.mark is None and text.str.contains(r"\.[0-9]{3}$").any()
    return nothing if is_in_doubt or text.str.contains(_CODE).any() else _numbers(text)


def typed_column(cells: pl.Series, like: Sheet) -> pl.Series:
    """The column in its own type if every cell has it or is missing, and otherwise as text."""
    if cells.dtype != pl.String:
        return cells
    typed = typed_cells(cells, like)
    is_whole = typed.count() and is_missing_number(cells.filter(typed.is_null())).all()
    return typed if is_whole else cells


def _numbers(text: pl.Series) -> pl.Series:
    whole, real = (text.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
    return whole if whole.count() == real.count() else real
